// A ranked table: the steps of the critical path, or the rows of the text report.

import { byId, element } from "./dom.js";
import {
  changeClass,
  formatChange,
  formatCount,
  formatDuration,
  formatRange,
  formatShare,
} from "./format.js";

/** @import {App} from "./app.js" */
/** @import {Total} from "./filter.js" */
/** @import {Group} from "./profile.js" */

/** At first there are the rows that have a hundredth of the time, within these bounds. */
const FEWEST_ROWS = 3;
const FIRST_ROWS = 7;
const MORE_ROWS = 25;

export class RowTable {
  #added = 0;
  /** @type {Map<Group, HTMLElement>} */
  #rows = new Map();

  /**
   * @param {App} app
   * @param {string} id
   * @param {boolean} onPath
   */
  constructor(app, id, onPath) {
    this.app = app;
    this.id = id;
    this.onPath = onPath;
  }

  update() {
    const { filter, profile, theme } = this.app;
    const all = filter.totals(this.onPath);
    const totals = filter.search ? all.filter(({ matched }) => matched) : all;
    const whole = all.reduce((sum, { after }) => sum + after, 0);
    const host = byId(this.id);
    const focused = [...this.#rows].find(([, row]) => row === document.activeElement)?.[0];
    const size = (/** @type {Total} */ { before, after }) => Math.abs(after - before);
    const least = totals.reduce((sum, total) => sum + size(total), 0) / 100;
    const telling = totals.slice(0, FIRST_ROWS).filter((total) => size(total) >= least).length;
    const wanted = Math.max(FEWEST_ROWS, telling) + this.#added;
    // The last row takes no more room than a button for it would.
    const listed = totals.slice(0, totals.length > wanted + 1 ? wanted : undefined);

    this.#rows.clear();
    for (const total of listed) {
      const { group } = total;
      const title = element("span", "what", group.title);
      title.style.setProperty("--color", theme.solid(profile.reasons.indexOf(group.reason)));
      const row = element("button", "row", ...this.#figures(total, whole), title);
      if (filter.isWhole && group.step?.saves) row.append(savingCell(group.step.saves));
      row.addEventListener("click", () => this.app.selectGroup(group));
      this.#rows.set(group, row);
    }
    const heads = this.#heads(filter.isWhole && listed.some(({ group }) => group.step?.saves));
    const head = element("div", "row head", ...heads);
    host.classList.toggle("changes", profile.isDiff);
    host.replaceChildren(...(totals.length ? [head, ...this.#rows.values()] : []));
    if (totals.length > listed.length) host.append(this.#moreButton(totals.length - listed.length));
    if (focused) this.#rows.get(focused)?.focus();
  }

  /** @param {boolean} hasSavings */
  #heads(hasSavings) {
    const { filter, profile } = this.app;
    const [first, ...others] = profile.isDiff
      ? ["Change", "Before", "After"]
      : ["Time", this.onPath ? "Share" : "Count"];
    const name = this.onPath
      ? "Step of the critical path"
      : `Largest ${profile.isDiff ? "changes" : profile.subject}, over all threads`;
    return [
      element("span", "", first),
      ...others.map((text) => element("span", "minor", text)),
      element("span", "what", filter.range ? `${name}, ${formatRange(filter.range)}` : name),
      ...(hasSavings ? [element("span", "saves", "Without it")] : []),
    ];
  }

  /**
   * @param {Total} total
   * @param {number} whole
   */
  #figures({ group: { step }, before, after, count }, whole) {
    const { profile } = this.app;
    if (profile.isDiff) {
      const change = after - before;
      return [
        element("strong", changeClass(change), formatChange(change, formatDuration)),
        ...[before, after].map((ns) => element("span", "minor", ns ? formatDuration(ns) : "–")),
      ];
    }
    return [
      element("strong", "", (step?.mark ?? "") + formatDuration(after)),
      element("span", "minor", step ? formatShare(after, whole) : formatCount(count)),
    ];
  }

  /** @param {number} count */
  #moreButton(count) {
    const more = element("button", "link", `${formatCount(count)} more`);
    more.addEventListener("click", () => {
      const next = this.#rows.size;
      this.#added += MORE_ROWS;
      this.update();
      this.showSelection();
      [...this.#rows.values()][next]?.focus();
    });
    return more;
  }

  showSelection() {
    for (const [group, row] of this.#rows)
      row.ariaPressed = String(group === this.app.selected.group);
  }
}

/** @param {string} words such as "1.20 s sooner (1.00 s to 1.30 s)" */
function savingCell(words) {
  const [saving, bounds] = words.split(/(?= \()/);
  return element("span", "saves", saving, ...(bounds ? [element("small", "muted", bounds)] : []));
}
