// The head of the page, which no filter changes: what was recorded, and what was not.

import { byId, element } from "./dom.js";
import { changeClass, formatChange, formatDuration, formatShare } from "./format.js";

/** @import {Profile} from "./profile.js" */

/** @param {Profile} profile */
export function showOverview(profile) {
  document.title = `${profile.title} – offcpu-rec`;
  byId("title").textContent = byId("title").title = profile.title;
  byId("origin").textContent = profile.origin;
  for (const { path, gaps } of profile.runs) {
    for (const line of gaps.split("\n").filter(Boolean)) {
      byId("warnings").append(element("p", "", profile.isDiff ? `${path}: ${line}` : line));
    }
  }
  byId("totals").append(...(profile.isDiff ? diffTiles(profile) : runTiles(profile)));
}

/**
 * One run's time, in the parts that the text report has.
 * @param {Profile} profile
 * @param {boolean} before
 */
function partsOf(profile, before) {
  const parts = { waiting: 0, running: 0, others: 0, idle: 0 };
  for (const wait of profile.waits) {
    const own = wait.state === "running" ? "running" : "waiting";
    if (wait.before === before)
      parts[wait.idle ? "idle" : wait.bystander ? "others" : own] += wait.ns;
  }
  return parts;
}

/** @param {Profile} profile */
function runTiles(profile) {
  const [{ duration, lost, cut, gaps }] = profile.runs;
  const { waiting, running, others, idle } = partsOf(profile, false);
  const all = waiting + running + others + idle;
  const run = `in a run of ${formatDuration(duration)}`;
  const cpuProfile = running > 0 && running === all;
  return [
    ...(cpuProfile ? [] : [tile("Waiting", formatDuration(waiting), run)]),
    ...(running ? [tile("Running", formatDuration(running), cpuProfile ? run : "on a CPU")] : []),
    ...(others ? [tile("Other processes", formatDuration(others), "set apart")] : []),
    ...(cpuProfile ? [] : [tile("Idle", formatDuration(idle), "set apart")]),
    tile("Lost", formatDuration(lost), gaps ? "see the warning" : "nothing is missing"),
    tile(
      "Cut stacks",
      formatDuration(cut),
      cut ? `${formatShare(cut, all)} of the time` : "all are whole",
    ),
  ];
}

/** @param {Profile} profile */
function diffTiles(profile) {
  const [first, second] = profile.runs;
  const [before, after] = [partsOf(profile, true), partsOf(profile, false)];
  const running = [before.running, after.running];
  return [
    changeTile("Waiting", [before.waiting, after.waiting]),
    changeTile("Wall time", [first.duration, second.duration]),
    ...(running.some(Boolean) ? [changeTile("Running", running)] : []),
    changeTile("Idle", [before.idle, after.idle]),
    changeTile("Lost", [first.lost, second.lost]),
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
