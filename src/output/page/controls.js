// The toolbar, the header's buttons, and the keys that work everywhere.

import { byId } from "./dom.js";
import { formatDuration, formatShare } from "./format.js";

/** @import {App} from "./app.js" */

const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
const keysDialog = /** @type {HTMLDialogElement} */ (byId("keys"));

/** @param {App} app */
export function bindControls(app) {
  /** @type {[button: string | null, key: string | null, action: () => void][]} */
  const controls = [
    ["invert", "i", () => app.toggleShape("inverted")],
    ["kernel", "k", () => app.toggleShape("kernel")],
    ["idle", "d", () => app.toggleFilter("idle")],
    ["bystanders", "o", () => app.toggleFilter("bystanders")],
    ["only-matches", null, () => app.toggleFilter("onlyMatches")],
    ["theme", "t", () => app.theme.set(!app.theme.dark)],
    ["show-keys", "?", () => keysDialog.showModal()],
    ["reset", "Escape", () => reset(app)],
    [null, "/", () => searchBox.select()],
    [null, "f", () => byId("flame").focus()],
    [null, "l", () => byId("timeline").focus()],
  ];
  for (const [id, , action] of controls) if (id) byId(id).addEventListener("click", action);
  byId("bystanders").hidden = !app.profile.waits.some((wait) => wait.bystander);

  searchBox.addEventListener("input", () => app.search(searchBox.value));
  searchBox.addEventListener("keydown", ({ key }) => {
    if (key === "Enter" && app.filter.matches) app.toggleFilter("onlyMatches");
  });
  document.addEventListener("keydown", (event) => {
    const typing = event.target === searchBox && event.key !== "Escape";
    if (typing || keysDialog.open || event.altKey || event.ctrlKey || event.metaKey) return;
    const control = controls.find(([, key]) => key === event.key);
    if (!control) return;
    event.preventDefault();
    control[2]();
  });
}

/** @param {App} app */
function reset(app) {
  searchBox.value = "";
  if ([searchBox, byId("reset")].some((one) => one === document.activeElement)) {
    byId("flame").focus();
  }
  app.reset();
}

/** @param {App} app */
export function updateControls({ filter, shape, theme, tree, zoomed }) {
  byId("invert").ariaPressed = String(shape.inverted);
  byId("kernel").ariaPressed = String(shape.kernel);
  byId("idle").ariaPressed = String(filter.idle);
  byId("bystanders").ariaPressed = String(filter.bystanders);
  byId("only-matches").ariaPressed = String(filter.onlyMatches);
  byId("only-matches").hidden = !filter.matches;
  byId("reset").hidden = !filter.narrowed && zoomed === tree.root;
  byId("theme").textContent = theme.dark ? "Light" : "Dark";

  const flags = filter.matches?.waits;
  const matched = flags ? tree.weights.reduce((sum, weight, i) => sum + weight * flags[i], 0) : 0;
  const found = `${formatDuration(matched)}, ${formatShare(matched, tree.root.weight)}`;
  byId("matches").textContent = !flags ? "" : matched ? found : "No match";
}
