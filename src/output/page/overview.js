// What was recorded and what was not, and the totals that the text report has.

import { byId, element } from "./dom.js";
import { changeClass, formatChange, formatDuration } from "./format.js";
import { RUNNING } from "./profile.js";

/** @import {App} from "./app.js" */
/** @import {Profile} from "./profile.js" */

/** @param {Profile} profile */
export function showHeader(profile) {
  document.title = `${profile.title} – offcpu-rec`;
  byId("title").textContent = byId("title").title = profile.title;
  byId("origin").textContent = profile.origin;
  for (const { path, gaps } of profile.runs) {
    for (const line of gaps.split("\n").filter(Boolean)) {
      byId("warnings").append(element("p", "", profile.isDiff ? `${path}: ${line}` : line));
    }
  }
}

/** @param {App} app */
export function showTotals({ profile, filter }) {
  const names = ["Waiting", "Of that, for a CPU", "Running", "Other processes", "Idle"];
  const [before, after] = [names.map(() => 0), names.map(() => 0)];
  for (const wait of profile.waits) {
    if (wait.onPath) continue;
    const sums = wait.before ? before : after;
    const part = wait.idle ? 4 : wait.reason === RUNNING ? 2 : wait.bystander ? 3 : 0;
    sums[part] += filter.sums.ns[wait.index];
    if (!part) sums[1] += filter.sums.runqueue[wait.index];
  }
  // Without samples of it, running time is known only for the run as a whole.
  if (!before[2] && !after[2] && !filter.bySpans && !filter.onlyMatches) {
    before[2] = profile.isDiff ? profile.runs[0].running : 0;
    after[2] = profile.run.running;
  }
  const tiles = names.flatMap((name, i) => {
    if (!before[i] && !after[i]) return [];
    const change = after[i] - before[i];
    const figure = profile.isDiff
      ? element("dd", changeClass(change), formatChange(change, formatDuration))
      : element("dd", "", formatDuration(after[i]));
    return [element("div", "", element("dt", "", name), figure)];
  });
  byId("totals").replaceChildren(...tiles);
}
