// All that the reader has chosen. It is kept in the address, so a view is a link and Back works.

/** Each is text, and "" is how the page opens. */
export const FIRST_VIEW = {
  /** "FROM,TO" in seconds, as --time takes them. */
  time: "",
  search: "",
  only: "",
  idle: "",
  others: "",
  /** The chosen values of each list, with "|" between them. */
  reason: "",
  comm: "",
  state: "",
  /** The thread to which, with all below it, everything is narrowed. */
  within: "",
  /** "group.N", "span.N", "thread.N", or "frame" and a path of labels. */
  selected: "",
  zoom: "",
  path: "",
  frames: "",
  invert: "",
  sort: "",
  /** The rows of the timeline that were opened or closed by hand. */
  open: "",
  closed: "",
  theme: "",
};

/** @typedef {typeof FIRST_VIEW} View */

/** @returns {View} */
export function readView() {
  const given = new URLSearchParams(location.hash.slice(1));
  const view = { ...FIRST_VIEW };
  for (const key of /** @type {(keyof View)[]} */ (Object.keys(view)))
    view[key] = given.get(key) ?? "";
  return view;
}

/**
 * @param {View} view
 * @param {boolean} replace whether Back skips the view before it
 */
export function writeView(view, replace) {
  const hash = new URLSearchParams(Object.entries(view).filter(([, value]) => value)).toString();
  if (hash === location.hash.slice(1)) return;
  try {
    history[replace ? "replaceState" : "pushState"](null, "", `#${hash}`);
  } catch {
    // A sandboxed frame has no address of its own to change.
  }
}

/** @param {string} list */
export function itemsOf(list) {
  return list ? list.split("|").map((item) => item.replaceAll("\n", "|")) : [];
}

/**
 * No name holds a line end, so that stands in for a bar.
 * @param {string} list
 * @param {string} item
 * @param {boolean} wanted
 */
export function withItem(list, item, wanted) {
  const items = [...itemsOf(list).filter((one) => one !== item), ...(wanted ? [item] : [])];
  return items.map((one) => one.replaceAll("|", "\n")).join("|");
}

/** @param {string} time */
export function rangeOf(time) {
  const [begin, end] = time.split(",").map((seconds) => Math.round(Number(seconds) * 1e6) * 1e3);
  return begin >= 0 && end > begin && end < Infinity ? { begin, end } : null;
}

/** @param {{begin: number, end: number}} range */
export function timeOf({ begin, end }) {
  return [Math.max(0, begin), end].map((ns) => Number((ns / 1e9).toFixed(6))).join();
}
