// The buttons, the search box, and the keys that work everywhere.

import { byId } from "./dom.js";
import { formatDuration, formatRange } from "./format.js";
import { threadName } from "./profile.js";

/** @import {App} from "./app.js" */

const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
const keysDialog = /** @type {HTMLDialogElement} */ (byId("keys"));

/** @param {App} app */
export function bindControls(app) {
  /** @type {[button: string | null, key: string | null, action: () => void][]} */
  const controls = [
    ["invert", "i", () => app.toggle("invert")],
    ["all-frames", "k", () => app.toggle("frames")],
    ["path-alone", "p", () => app.toggle("path")],
    ["idle", "d", () => app.toggle("idle")],
    ["bystanders", "o", () => app.toggle("others")],
    ["sort", "s", () => app.toggle("sort")],
    ["only-matches", null, () => app.toggle("only")],
    ["range", null, () => app.set({ time: "" })],
    ["within", null, () => app.set({ within: "" })],
    ["close", null, () => app.set({ selected: "" })],
    ["theme", "t", () => app.set({ theme: app.theme.dark ? "light" : "dark" })],
    ["show-keys", "?", () => keysDialog.showModal()],
    ["reset", "Escape", () => app.reset()],
    [null, "/", () => searchBox.select()],
    [null, "f", () => byId("flame").focus()],
    [null, "e", () => byId("details").focus()],
    [null, "l", () => byId("timeline").focus()],
  ];
  for (const [id, , action] of controls) if (id) byId(id).addEventListener("click", action);
  byId("bystanders").hidden = !app.profile.waits.some((wait) => wait.bystander);
  byId("path-alone").hidden = !app.profile.segments.length;

  searchBox.addEventListener("input", () =>
    app.set({ search: searchBox.value }, Boolean(app.view.search)),
  );
  searchBox.addEventListener("keydown", ({ key }) => {
    if (key === "Enter" && app.filter.search) app.toggle("only");
  });
  document.addEventListener("keydown", (event) => {
    const typing = event.target === searchBox && event.key !== "Escape";
    if (typing || keysDialog.open || event.altKey || event.ctrlKey || event.metaKey) return;
    const control = controls.find(([, key]) => key === event.key);
    if (!control) return;
    event.preventDefault();
    if (event.target === searchBox) searchBox.blur();
    control[2]();
  });
}

/** @param {App} app */
export function updateControls({ filter, view, theme, profile, onPath }) {
  const pressed = {
    invert: view.invert,
    "all-frames": view.frames,
    "path-alone": onPath,
    idle: filter.idle,
    bystanders: filter.bystanders,
    sort: view.sort,
    "only-matches": filter.onlyMatches,
  };
  for (const [id, value] of Object.entries(pressed)) byId(id).ariaPressed = String(Boolean(value));
  const measure = onPath
    ? "The time of the critical path"
    : `The ${profile.subject} of all threads, summed`;
  byId("flame-note").textContent = profile.isDiff ? "Red grew, and blue shrank" : measure;
  byId("theme").textContent = theme.dark ? "Light" : "Dark";
  if (searchBox.value !== view.search) searchBox.value = view.search;

  const { range, within, search, sums } = filter;
  const chips = {
    range: range && `${formatRange(range)} ×`,
    within: within && `${threadName(within)} ×`,
    "only-matches": search && "Only these",
  };
  for (const [id, text] of Object.entries(chips))
    Object.assign(byId(id), { textContent: text ?? "", hidden: !text });

  let [waiting, onThePath] = [0, 0];
  for (const { index, onPath, before } of search ? profile.waits : []) {
    if (onPath && !before) onThePath += sums.matched[index];
    else if (!before) waiting += sums.matched[index];
  }
  const found = [
    waiting && `${formatDuration(waiting)} in all`,
    onThePath && `${formatDuration(onThePath)} on the path`,
  ];
  byId("matches").textContent = search ? found.filter(Boolean).join(", ") || "No match" : "";
}
