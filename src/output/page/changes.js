// The table under a differential flame graph: the call sites that changed most.

import { byId, element } from "./dom.js";
import { changeClass, formatChange, formatDuration } from "./format.js";
import { siteName, topSites } from "./sites.js";

/** @import {App} from "./app.js" */
/** @import {Site} from "./sites.js" */

const LISTED_CHANGES = 30;

/** @param {App} app */
export function showChanges(app) {
  const rows = topSites(app.tree, LISTED_CHANGES).map((site) => changeRow(app, site));
  const heads = ["Change", "Before", "After", "Wait"].map((name) => element("th", "", name));
  byId("changes").replaceChildren(element("table", "", element("tr", "", ...heads), ...rows));
  byId("changes-card").hidden = false;
}

/**
 * @param {App} app
 * @param {Site} site
 */
function changeRow(app, { heaviest, before, after }) {
  const link = element("button", "link name", siteName(app.profile, heaviest));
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
