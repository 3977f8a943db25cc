// The lists of reasons, states and threads: each is a legend, a breakdown and a filter.

import { byId, element, shareCells } from "./dom.js";
import { formatChange, formatCount, formatDuration } from "./format.js";
import { reasonWords, sumBy } from "./profile.js";
import { withItem } from "./view.js";

/** @import {App} from "./app.js" */
/** @import {FacetKey} from "./filter.js" */
/** @import {Wait} from "./profile.js" */

const FACET_ROWS = 5;
const MOST_FACET_ROWS = 200;
/** @type {Record<FacetKey, (wait: Wait) => string>} */
const FIELDS = {
  reason: (wait) => wait.reason,
  state: (wait) => wait.state,
  comm: (wait) => wait.comm,
};

export class Facet {
  #expanded = false;
  #list = element("div", "");
  #more = element("button", "link");
  /** @type {Map<string, HTMLButtonElement>} Kept, so that one with the focus can get it back. */
  #buttons = new Map();

  /**
   * @param {App} app
   * @param {FacetKey} key
   * @param {string} title
   */
  constructor(app, key, title) {
    this.app = app;
    this.key = key;
    const section = element("section", "", element("h3", "", title), this.#list, this.#more);
    section.id = `facet-${key}`;
    byId("facets").append(section);
    this.#more.addEventListener("click", () => {
      this.#expanded = !this.#expanded;
      this.update();
    });
  }

  update() {
    const { key } = this;
    const { profile, filter, theme } = this.app;
    const chosen = filter.chosen[key];
    const totals = sumBy(profile.waits, FIELDS[key], (wait) =>
      wait.onPath === this.app.onPath && filter.keeps(wait, key)
        ? filter.sums.ns[wait.index] * (wait.before ? -1 : 1)
        : 0,
    ).filter(([value, total]) => total || chosen.has(value));
    totals.sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));

    const whole = totals.reduce((sum, [, total]) => sum + Math.abs(total), 0) || 1;
    const isShort = totals.length <= FACET_ROWS + 1;
    const most = this.#expanded || isShort ? MOST_FACET_ROWS : FACET_ROWS;
    const listed = totals.filter(([one], i) => i < most || chosen.has(one));
    const focused = document.activeElement;
    this.#list.replaceChildren();
    for (const [name, total] of listed) {
      const button = this.#buttonFor(name);
      const row = {
        name: key === "reason" ? reasonWords(name) : name,
        share: Math.abs(total) / whole,
        figure: formatDuration(total),
        color: "",
      };
      if (profile.isDiff) {
        row.figure = formatChange(total, formatDuration);
        row.color = total > 0 ? "var(--grew)" : "var(--shrank)";
      } else if (key === "reason") {
        row.color = theme.solid(profile.reasons.indexOf(name));
      }
      button.replaceChildren(...shareCells(row));
      button.ariaPressed = String(chosen.has(name));
      this.#list.append(button);
      if (button === focused) button.focus();
    }
    this.#more.hidden = isShort;
    this.#more.textContent = this.#expanded
      ? "Fewer"
      : `${formatCount(totals.length - FACET_ROWS)} more`;
  }

  /** @param {string} value */
  #buttonFor(value) {
    let button = this.#buttons.get(value);
    if (!button) {
      this.#buttons.set(value, (button = element("button", "share")));
      button.addEventListener("click", () => {
        const { key, app } = this;
        app.set({ [key]: withItem(app.view[key], value, !app.filter.chosen[key].has(value)) });
      });
    }
    return button;
  }
}
