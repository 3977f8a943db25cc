// The table under a differential flame graph: the call sites that changed most.

import { byId, element } from "./dom.js";
import { changeClass, formatChange, formatDuration } from "./format.js";

/** @import {App} from "./app.js" */
/** @import {Wait} from "./profile.js" */

const LISTED_CHANGES = 30;

/** @typedef {{heaviest: Wait, before: number, after: number}} Change */

/** @param {App} app */
export function showChanges(app) {
  /** @type {Map<string, Change>} */
  const changes = new Map();
  for (const wait of app.tree.waitsUnder(app.tree.root)) {
    const key = `${wait.commLabel} ${wait.rank} ${wait.stack.site}`;
    const change = changes.get(key) ?? { heaviest: wait, before: 0, after: 0 };
    change[wait.before ? "before" : "after"] += wait.ns;
    if (wait.ns > change.heaviest.ns) change.heaviest = wait;
    changes.set(key, change);
  }
  const rows = [...changes.values()]
    .sort((a, b) => Math.abs(b.after - b.before) - Math.abs(a.after - a.before))
    .slice(0, LISTED_CHANGES)
    .map((change) => changeRow(app, change));
  const heads = ["Change", "Before", "After", "Wait"].map((name) => element("th", "", name));
  byId("changes").replaceChildren(element("table", "", element("tr", "", ...heads), ...rows));
  byId("changes-card").hidden = false;
}

/**
 * @param {App} app
 * @param {Change} change
 */
function changeRow(app, { heaviest, before, after }) {
  const site = app.profile.labels[heaviest.stack.site];
  const name = `${heaviest.reason}${site ? ` in ${site.name}` : ""} (${heaviest.comm})`;
  const link = element("button", "link name", name);
  link.addEventListener("click", () => app.showSite(heaviest));
  return element(
    "tr",
    "",
    element("td", changeClass(after - before), formatChange(after - before, formatDuration)),
    element("td", "", formatDuration(before)),
    element("td", "", formatDuration(after)),
    element("td", "", link),
  );
}
