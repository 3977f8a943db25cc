// A canvas the size of its window onto content of any height.

import { element, hideTooltip } from "./dom.js";

/** @typedef {{x: number, y: number}} Point Relative to the window, not to the content. */

export class Surface {
  #canvas = element("canvas", "");
  #extent = element("div", "");
  #pending = false;

  /**
   * @param {HTMLElement} host
   * @param {(context: CanvasRenderingContext2D) => void} paint
   */
  constructor(host, paint) {
    this.host = host;
    this.paint = paint;
    host.append(element("div", "", this.#canvas), this.#extent);
    host.addEventListener("scroll", () => this.invalidate());
    host.addEventListener("pointerleave", hideTooltip);
    new ResizeObserver(() => this.invalidate()).observe(host);
  }

  get width() {
    return this.host.clientWidth;
  }

  get height() {
    return this.host.clientHeight;
  }

  get top() {
    return this.host.scrollTop;
  }

  /** @param {number} height */
  setContentHeight(height) {
    this.#extent.style.height = `${height}px`;
  }

  /**
   * Scrolls just enough to show this part of the content.
   * @param {number} top
   * @param {number} bottom
   */
  reveal(top, bottom) {
    this.host.scrollTop = Math.min(top, Math.max(this.top, bottom - this.height));
  }

  /**
   * @param {MouseEvent} event
   * @returns {Point}
   */
  pointOf(event) {
    const box = this.host.getBoundingClientRect();
    return { x: event.clientX - box.left, y: event.clientY - box.top };
  }

  /** @param {Record<string, () => void>} actions by the key's name */
  bindKeys(actions) {
    this.host.addEventListener("keydown", (event) => {
      if (event.altKey || event.ctrlKey || event.metaKey || !(event.key in actions)) return;
      event.preventDefault();
      hideTooltip();
      actions[event.key]();
    });
  }

  /** Paints at the next frame, once however often it is asked. */
  invalidate() {
    if (this.#pending) return;
    this.#pending = true;
    requestAnimationFrame(() => {
      this.#pending = false;
      this.#repaint();
    });
  }

  #repaint() {
    const { width, height } = this;
    const context = this.#canvas.getContext("2d");
    if (!context || !width) return;
    this.#canvas.width = Math.round(width * devicePixelRatio);
    this.#canvas.height = Math.round(height * devicePixelRatio);
    this.#canvas.style.width = `${width}px`;
    this.#canvas.style.height = `${height}px`;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.textBaseline = "middle";
    this.paint(context);
  }
}

/**
 * The text, or as much of it as fits. Like names differ at their ends, so the middle goes.
 * @param {string} text
 * @param {number} room in characters
 */
export function shorten(text, room) {
  if (text.length <= room) return text;
  const tail = Math.floor(room / 2);
  return room < 4 ? "" : `${text.slice(0, Math.floor(room) - tail - 1)}…${text.slice(-tail)}`;
}

/**
 * What tells "cc1 lvm.c" from the others of "cc1".
 * @param {string} name
 * @param {string} shared
 */
export function withoutStart(name, shared) {
  return `${name} `.startsWith(`${shared} `) ? name.slice(shared.length + 1) : name;
}
