// The head of the page, which no filter changes: what was recorded, and what was not.

import { byId, element } from "./dom.js";
import { changeClass, formatChange, formatDuration, formatShare } from "./format.js";

/** @import {Profile, Wait} from "./profile.js" */

/** @param {Profile} profile */
export function showOverview(profile) {
  document.title = `${profile.title} – offcpu-rec`;
  byId("title").textContent = byId("title").title = profile.title;
  byId("origin").textContent = profile.origin;
  for (const warning of profile.runs.flatMap((run) => run.warnings)) {
    byId("warnings").append(element("p", "", warning));
  }
  byId("totals").append(...(profile.isDiff ? diffTiles(profile) : runTiles(profile)));
}

/**
 * @param {Profile} profile
 * @param {(wait: Wait) => boolean} counts
 */
function totalOf(profile, counts) {
  return profile.waits.reduce((sum, wait) => (counts(wait) ? sum + wait.ns : sum), 0);
}

/** @param {Profile} profile */
function runTiles(profile) {
  const [{ duration, lost, cut }] = profile.runs;
  const running = totalOf(profile, (wait) => wait.state === "running");
  const idle = totalOf(profile, (wait) => wait.idle);
  const offCpu = totalOf(profile, () => true) - running;
  return [
    tile("Waiting", formatDuration(offCpu - idle), `in a run of ${formatDuration(duration)}`),
    ...(running ? [tile("Running", formatDuration(running), "on a CPU")] : []),
    tile("Idle", formatDuration(idle), "set apart"),
    tile("Lost", formatDuration(lost), lost ? "not recorded" : "every wait is counted"),
    tile("Cut stacks", formatDuration(cut), `${formatShare(cut, offCpu + running)} of the time`),
  ];
}

/** @param {Profile} profile */
function diffTiles(profile) {
  const [first, second] = profile.runs;
  /** @param {boolean} idle */
  const bothRuns = (idle) =>
    [true, false].map((before) => totalOf(profile, (w) => w.idle === idle && w.before === before));
  return [
    changeTile("Waiting", bothRuns(false)),
    changeTile("Wall time", [first.duration, second.duration]),
    changeTile("Idle", bothRuns(true)),
    changeTile("Lost", [first.lost, second.lost]),
    changeTile("Cut stacks", [first.cut, second.cut]),
  ];
}

/**
 * @param {string} name
 * @param {number[]} figures
 */
function changeTile(name, [before, after]) {
  const note = `${formatDuration(before)} → ${formatDuration(after)}`;
  return tile(
    name,
    formatChange(after - before, formatDuration),
    note,
    changeClass(after - before),
  );
}

/**
 * @param {string} name
 * @param {string} figure
 * @param {string} note
 * @param {string} [className]
 */
function tile(name, figure, note, className = "") {
  const value = element(
    "dd",
    "",
    element("strong", className, figure),
    element("span", "muted", note),
  );
  return element("div", "card", element("dt", "", name), value);
}
