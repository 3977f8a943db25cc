// A ranked table: the steps of the critical path, or the rows of the text report.

import { byId, element } from "./dom.js";
import { changeClass, formatChange, formatDuration, formatShare } from "./format.js";

/** @import {App} from "./app.js" */
/** @import {Group} from "./profile.js" */

const FIRST_ROWS = 7;
const MORE_ROWS = 25;

export class RowTable {
  #wanted = FIRST_ROWS;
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
    const { filter, profile } = this.app;
    const all = filter.totals(this.onPath);
    const whole = all.reduce((sum, { after }) => sum + after, 0);
    const totals = filter.search ? all.filter(({ matched }) => matched) : all;
    const host = byId(this.id);
    const focused = [...this.#rows].find(([, row]) => row === document.activeElement)?.[0];
    // A saving is of the whole step, in the whole run.
    const hasChoice = Object.values(filter.chosen).some(({ size }) => size);
    const isWhole = !filter.bySpans && !filter.onlyMatches && !hasChoice;
    const hasSavings = isWhole && !profile.isDiff && totals.some(({ group }) => group.step?.saves);
    const name = this.onPath ? "Step of the critical path" : "Largest waits, over all threads";
    const heads = profile.isDiff
      ? ["Change", "Before", name, "After"]
      : ["Time", "Share", name, hasSavings ? "Without it" : ""];

    this.#rows.clear();
    for (const { group, before, after } of totals.slice(0, this.#wanted)) {
      const row = element("button", "row");
      const title = element("span", "what", group.title);
      const saves = hasSavings ? group.step?.saves : undefined;
      title.style.setProperty(
        "--color",
        this.app.theme.solid(profile.reasons.indexOf(group.reason)),
      );
      if (profile.isDiff) {
        row.append(
          element(
            "strong",
            changeClass(after - before),
            formatChange(after - before, formatDuration),
          ),
        );
        row.append(
          element("span", "muted", formatDuration(before)),
          title,
          element("span", "muted", formatDuration(after)),
        );
      } else {
        const mark = group.step?.duration.startsWith("~") ? "~" : "";
        row.append(
          element("strong", "", (isWhole && group.step?.duration) || mark + formatDuration(after)),
          element("span", "muted", formatShare(after, whole)),
        );
        row.append(
          title,
          element("span", "saves", saves !== undefined ? `${formatDuration(saves)} sooner` : ""),
        );
      }
      row.addEventListener("click", () => this.app.selectGroup(group));
      this.#rows.set(group, row);
    }
    const head = element("div", "row head", ...heads.map((text) => element("span", "", text)));
    host.replaceChildren(...(totals.length ? [head, ...this.#rows.values()] : []));
    if (totals.length > this.#wanted) host.append(this.#moreButton(totals.length - this.#wanted));
    if (focused) this.#rows.get(focused)?.focus();
  }

  /** @param {number} count */
  #moreButton(count) {
    const more = element("button", "link", `${count} more`);
    more.addEventListener("click", () => {
      const next = this.#wanted;
      this.#wanted += MORE_ROWS;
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
