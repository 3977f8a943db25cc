// The flame graph: the root at the top, and the heaviest child on the left.

import { byId, hideTooltip, showTooltip, speak } from "./dom.js";
import { formatChange, formatDuration, formatShare } from "./format.js";
import { reasonWords } from "./profile.js";
import { shorten, Surface, withoutStart } from "./surface.js";

/** @import {App} from "./app.js" */
/** @import {Point} from "./surface.js" */
/** @import {TreeNode} from "./tree.js" */

const FLAME_ROW = 19;
const FLAME_MARGIN = 8;
/** Boxes narrower than this, in pixels, are drawn together as one. */
const NARROWEST_BOX = 1.5;

/** @typedef {{node: TreeNode, x: number, width: number, crowd: boolean}} Box */

export class Flame {
  /** @type {Box[][]} By depth. A crowd stands for its node and the narrower siblings after it. */
  #rows = [];
  #laidOutWidth = 0;

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.surface = new Surface(byId("flame"), (context) => this.#paint(context));
    const { host } = this.surface;
    host.addEventListener("pointermove", (event) => this.#hover(event));
    host.addEventListener("click", (event) => {
      const box = this.#boxAt(this.surface.pointOf(event));
      hideTooltip();
      if (box) app.selectNode(box.node, true);
    });
    this.surface.bindKeys({
      ArrowUp: () => this.#moveTo(this.#current.parent),
      ArrowDown: () => this.#moveTo(app.tree.children(this.#current)[0]),
      ArrowLeft: () => this.#moveSideways(-1),
      ArrowRight: () => this.#moveSideways(1),
      Home: () => this.#moveTo(app.tree.root),
      Enter: () => app.selectNode(this.#current, true),
      Backspace: () => app.selectNode(app.zoomed.parent ?? app.zoomed, true),
    });
  }

  get #current() {
    return this.app.selected.node ?? this.app.zoomed;
  }

  /** After a change of the tree or the zoom. */
  layOut() {
    const { tree, zoomed } = this.app;
    this.#laidOutWidth = this.surface.width;
    const full = this.surface.width - 2 * FLAME_MARGIN;
    const scale = this.#scale;
    this.#rows = [];
    for (let node = /** @type {TreeNode | null} */ (zoomed); node?.weight; node = node.parent) {
      this.#rows[node.depth] = [{ node, x: FLAME_MARGIN, width: full, crowd: false }];
    }
    for (let depth = zoomed.depth; depth < this.#rows.length; depth++) {
      const row = [];
      for (const parent of this.#rows[depth].filter((box) => !box.crowd)) {
        const children = tree.children(parent.node);
        for (const node of children) {
          const x = FLAME_MARGIN + (node.offset - zoomed.offset) * scale;
          if (node.weight * scale >= NARROWEST_BOX) {
            row.push({ node, x, width: node.weight * scale, crowd: false });
            continue;
          }
          const last = children[children.length - 1];
          const width = (last.offset + last.weight - node.offset) * scale;
          row.push({ node, x, width, crowd: true });
          break;
        }
      }
      if (row.length) this.#rows.push(row);
    }
    this.surface.setContentHeight(Math.max(3, this.#rows.length) * FLAME_ROW + 2 * FLAME_MARGIN);
    this.surface.invalidate();
  }

  /** @param {CanvasRenderingContext2D} context */
  #paint(context) {
    const { surface } = this;
    const { css } = this.app.theme;
    if (surface.width !== this.#laidOutWidth) this.layOut();
    if (!this.#rows.length) {
      context.font = `13px ${css.sans}`;
      context.fillStyle = css.muted;
      context.textAlign = "center";
      const why = this.app.profile.waits.length ? "in this view" : "to show";
      context.fillText(`No waits ${why}`, surface.width / 2, surface.height / 2);
      return;
    }
    context.font = `11px ${css.mono}`;
    const letter = context.measureText("m").width;
    this.#rows.forEach((row, depth) => {
      const y = FLAME_MARGIN + depth * FLAME_ROW - surface.top;
      if (y < -FLAME_ROW || y > surface.height) return;
      for (const box of row) this.#paintBox(context, box, y, letter);
    });
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Box} box
   * @param {number} y
   * @param {number} letter the width of one
   */
  #paintBox(context, { node, x, width, crowd }, y, letter) {
    const { tree, theme, filter, zoomed, selected, marks } = this.app;
    const matched = !crowd && filter.search?.labels[node.label] === 1;
    const picked =
      selected.group && !(selected.group.step && this.app.profile.isDiff)
        ? marks
        : filter.search && filter.sums.matched;
    const faded =
      !matched && (picked ? !tree.markedUnder(node, picked) : node.depth < zoomed.depth);
    context.globalAlpha = faded ? 0.45 : 1;
    context.fillStyle = matched ? theme.css.accent : crowd ? theme.css.line : this.#colorOf(node);
    context.beginPath();
    context.roundRect(x, y, width > 3 ? width - 1 : width, FLAME_ROW - 1, width > 8 ? 3 : 0);
    context.fill();
    if (node === selected.node && !crowd) {
      context.strokeStyle = theme.css.text;
      context.lineWidth = 1.5;
      context.stroke();
    }
    if (width < 4 * letter) return;

    const room = (width - 9) / letter;
    const whole = crowd ? "many narrow frames" : tree.nameOf(node);
    const brief =
      whole.length > room && node.parent && withoutStart(whole, tree.nameOf(node.parent));
    const name = shorten(brief || whole, room);
    context.globalAlpha = faded ? 0.7 : 1;
    context.fillStyle = matched ? theme.css.card : crowd ? theme.css.muted : theme.css.text;
    context.fillText(name, x + 5, y + FLAME_ROW / 2, width - 8);

    // The figure is worth repeating only where it differs from the row above.
    const figure = crowd || node.weight === node.parent?.weight ? "" : this.#figureOf(node);
    if (figure && name.length + figure.length + 2 <= room) {
      context.globalAlpha = 0.75;
      context.fillText(figure, x + width - 6 - figure.length * letter, y + FLAME_ROW / 2);
    }
  }

  /** @param {TreeNode} node */
  #colorOf(node) {
    const { tree, theme, profile } = this.app;
    if (profile.isDiff) {
      return theme.change((node.after - node.before) / Math.max(node.after, node.before));
    }
    return theme.frame(tree.rankOf(node), profile.labels[node.label]?.kind === "kernel");
  }

  /** @param {TreeNode} node */
  #figureOf(node) {
    if (!this.app.profile.isDiff) return formatDuration(node.weight);
    return formatChange(node.after - node.before, formatDuration);
  }

  /** @param {TreeNode} node */
  #describe(node) {
    const { tree, profile } = this.app;
    const context = profile.isDiff
      ? `from ${formatDuration(node.before)} to ${formatDuration(node.after)}`
      : `${formatShare(node.weight, tree.root.weight)}, ` +
        reasonWords(profile.reasons[tree.rankOf(node)] ?? "several reasons");
    return [tree.nameOf(node), `${this.#figureOf(node)}, ${context}`];
  }

  /** @param {Point} point */
  #boxAt({ x, y }) {
    const row = this.#rows[Math.floor((y + this.surface.top - FLAME_MARGIN) / FLAME_ROW)];
    const box = row?.find((candidate) => x >= candidate.x && x < candidate.x + candidate.width);
    if (!box?.crowd || !box.node.parent) return box;

    const offset = box.node.offset + (x - box.x) / this.#scale;
    const node = this.app.tree.children(box.node.parent).findLast((one) => one.offset <= offset);
    return { ...box, node: node ?? box.node };
  }

  /** Pixels to a nanosecond. */
  get #scale() {
    return (this.surface.width - 2 * FLAME_MARGIN) / this.app.zoomed.weight;
  }

  /** @param {MouseEvent} event */
  #hover(event) {
    const box = this.#boxAt(this.surface.pointOf(event));
    this.surface.host.style.cursor = box ? "pointer" : "";
    if (box) showTooltip(event, this.#describe(box.node));
    else hideTooltip();
  }

  /** @param {number} direction */
  #moveSideways(direction) {
    const selected = this.#current;
    const nodes = (this.#rows[selected.depth] ?? []).map((box) => box.node);
    this.#moveTo(nodes[nodes.indexOf(selected) + direction]);
  }

  /** @param {TreeNode | null | undefined} node */
  #moveTo(node) {
    if (!node) return;
    const drawn = this.#rows[node.depth]?.some((box) => box.node === node && !box.crowd);
    this.app.selectNode(node, !drawn);
    this.reveal(node);
    speak(this.#describe(node));
  }

  /** @param {TreeNode} node */
  reveal(node) {
    const top = node.depth * FLAME_ROW;
    this.surface.reveal(top, top + 2 * FLAME_ROW + FLAME_MARGIN);
  }
}
