// The timeline: a row for each thread, a bar for each wait, an arrow from the selected one's waker.

import { byId, hideTooltip, showTooltip, speak } from "./dom.js";
import { formatCountOf, formatDuration } from "./format.js";
import { sumBy, threadName } from "./profile.js";
import { shorten, Surface } from "./surface.js";

/** @import {App} from "./app.js" */
/** @import {Span, Thread} from "./profile.js" */
/** @import {Point} from "./surface.js" */

const TRACK = 20;
const AXIS = 24;
const NAMES_WIDTH = 156;
const RIGHT_MARGIN = 10;
/** In pixels: how far a press must move to be a drag, and how near a bar a click must be. */
const REACH = 4;
const SHORTEST_RANGE_NS = 1000;

export class Timeline {
  /** @type {Thread[]} */
  #rows = [];
  /** @type {{from: number, to: number} | null} */
  #drag = null;

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.threads = app.profile.threads.filter((thread) => thread.spans.length);
    this.whole = { begin: Infinity, end: 0 };
    for (const { spans } of this.threads) {
      this.whole.begin = Math.min(this.whole.begin, spans[0].begin);
      this.whole.end = Math.max(this.whole.end, spans[spans.length - 1].end, spans[0].begin + 1);
    }
    if (this.whole.begin < this.whole.end / 20) this.whole.begin = 0;
    byId("timeline-card").hidden = !this.threads.length;

    this.surface = new Surface(byId("timeline"), (context) => this.#paint(context));
    const { host } = this.surface;
    host.addEventListener("pointerdown", (event) => this.#press(event));
    host.addEventListener("pointermove", (event) => this.#move(event));
    host.addEventListener("pointerup", (event) => this.#release(event));
    host.addEventListener("pointercancel", () => (this.#drag = null));
    this.surface.bindKeys({
      ArrowUp: () => this.#stepThread(-1),
      ArrowDown: () => this.#stepThread(1),
      ArrowLeft: () => this.#stepSpan(-1),
      ArrowRight: () => this.#stepSpan(1),
      Enter: () => app.span && this.#zoomAround(app.span),
      Backspace: () => app.setRange(null),
      " ": () => app.span && app.toggleThread(app.span.wait.thread),
    });
  }

  /** After a change of the filter. */
  update() {
    const { filter, profile } = this.app;
    const { comm } = filter.chosen;
    this.#rows = this.threads.filter((thread) => {
      if (filter.thread) return thread === filter.thread;
      if (thread.spans[0].wait.bystander && !filter.bystanders) return false;
      return !comm.size || thread.spans.some((span) => comm.has(span.wait.comm));
    });
    this.#sortRows();
    const { spansDropped } = profile.runs[0];
    byId("timeline-note").textContent = spansDropped
      ? `Without the ${formatCountOf(spansDropped, "shortest wait")}: a range only zooms`
      : filter.range
        ? `Only ${formatDuration(filter.range.end - filter.range.begin)} of the recording`
        : "Click a wait for its waker, or drag over a range";
    this.surface.setContentHeight(AXIS + this.#rows.length * TRACK + 6);
    this.surface.invalidate();
  }

  /** Threads with shown waits first; those of one name together, in the order of their start. */
  #sortRows() {
    const { profile, filter } = this.app;
    const shown = new Map(
      sumBy(
        profile.waits,
        (wait) => wait.thread,
        (wait) => (filter.keeps(wait) ? wait.ns : 0),
      ),
    );
    const names = sumBy(
      this.#rows,
      (thread) => thread.comm,
      (thread) => shown.get(thread) ?? 0,
    );
    const places = new Map(names.map(([comm], place) => [comm, place]));
    /** @param {Thread} thread */
    const placeOf = (thread) =>
      (places.get(thread.comm) ?? 0) + (shown.get(thread) ? 0 : places.size);
    this.#rows.sort((a, b) => placeOf(a) - placeOf(b));
  }

  get #range() {
    return this.app.filter.range ?? this.whole;
  }

  /** Pixels to a nanosecond. */
  get #scale() {
    const { begin, end } = this.#range;
    return (this.surface.width - NAMES_WIDTH - RIGHT_MARGIN) / (end - begin);
  }

  /** @param {number} x */
  #timeAt(x) {
    const { begin, end } = this.#range;
    return Math.min(end, Math.max(begin, begin + (x - NAMES_WIDTH) / this.#scale));
  }

  /** Gives the place of a time, held within the tracks. */
  #projection() {
    const { begin, end } = this.#range;
    const scale = this.#scale;
    return (/** @type {number} */ time) =>
      NAMES_WIDTH + (Math.min(end, Math.max(begin, time)) - begin) * scale;
  }

  /** @param {number} row */
  #topOf(row) {
    return AXIS + row * TRACK - this.surface.top;
  }

  /** @param {CanvasRenderingContext2D} context */
  #paint(context) {
    const { css } = this.app.theme;
    context.font = `11px ${css.mono}`;
    const first = Math.floor(this.surface.top / TRACK);
    const last = Math.min(this.#rows.length, first + this.surface.height / TRACK);
    const { selected, span, tree } = this.app;
    const marked = selected.parent && !span ? tree.flagsUnder(selected) : null;
    for (let row = first; row < last; row++) this.#paintRow(context, row, marked);
    if (span) this.#paintSelection(context, span);
    this.#paintAxis(context);
    if (this.#drag) {
      context.globalAlpha = 0.2;
      context.fillStyle = css.accent;
      context.fillRect(this.#drag.from, 0, this.#drag.to - this.#drag.from, this.surface.height);
    }
  }

  /** @param {CanvasRenderingContext2D} context */
  #paintAxis(context) {
    const { css } = this.app.theme;
    const { begin, end } = this.#range;
    const xOf = this.#projection();
    const least = 100 / Math.abs(this.#scale);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);

    context.fillStyle = css.card;
    context.fillRect(0, 0, this.surface.width, AXIS);
    context.fillStyle = css.muted;
    context.fillText(formatCountOf(this.#rows.length, "thread"), 12, AXIS / 2);
    for (let time = Math.ceil(begin / step) * step; time <= end; time += step) {
      const text = formatDuration(time, step);
      const x = Math.round(xOf(time));
      context.fillRect(x, 7, 1, AXIS - 10);
      if (x + 4 + context.measureText(text).width < this.surface.width) {
        context.fillText(text, x + 4, AXIS / 2);
      }
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} row
   * @param {Uint8Array | null} marked the waits under the selected frame; the others are grey
   */
  #paintRow(context, row, marked) {
    const { theme, filter, profile } = this.app;
    const thread = this.#rows[row];
    const y = this.#topOf(row);
    const { begin, end } = this.#range;
    const xOf = this.#projection();
    const colors = profile.reasons.map((_, rank) => theme.solid(rank));

    context.fillStyle = thread === filter.thread ? theme.css.accent : theme.css.text;
    context.fillText(shorten(thread.comm, 13), 12, y + TRACK / 2, 90);
    context.fillStyle = theme.css.muted;
    context.textAlign = "right";
    context.fillText(String(thread.tid), NAMES_WIDTH - 8, y + TRACK / 2);
    context.textAlign = "left";

    // The thread's life. Where no bar covers it, it ran.
    context.fillStyle = theme.css.muted;
    context.globalAlpha = 0.4;
    context.fillRect(xOf(thread.begin), y + TRACK / 2, xOf(thread.end) - xOf(thread.begin), 1);
    context.globalAlpha = 1;

    // Colour goes over grey.
    for (const inColor of [false, true]) {
      let painted = 0;
      for (const span of thread.spans) {
        if (span.end < begin || span.begin > end) continue;
        const left = xOf(span.begin);
        const right = Math.max(xOf(span.end), left + 1);
        if (right < painted + 0.5) continue; // its pixel is done
        if (inColor !== (marked ? marked[span.wait.index] === 1 : filter.keeps(span.wait)))
          continue;
        painted = right;

        const inset = span.sampled ? 6 : 3;
        const gap = right - left > 4 ? 1 : 0;
        context.fillStyle = inColor ? colors[span.wait.rank] : theme.css.line;
        context.fillRect(left, y + inset, right - left - gap, TRACK - 2 * inset);
      }
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Span} span
   */
  #paintSelection(context, span) {
    const xOf = this.#projection();
    const row = this.#rows.indexOf(span.wait.thread);
    if (row < 0) return;
    const y = this.#topOf(row);
    context.strokeStyle = context.fillStyle = this.app.theme.css.text;
    context.lineWidth = 1.5;
    context.strokeRect(xOf(span.begin), y + 2, xOf(span.end) - xOf(span.begin), TRACK - 4);

    const wakerRow = span.wakerThread ? this.#rows.indexOf(span.wakerThread) : -1;
    if (wakerRow < 0 || wakerRow === row) return;
    const x = xOf(span.woken);
    const from = this.#topOf(wakerRow) + TRACK / 2;
    const heading = Math.sign(row - wakerRow);
    const to = y + TRACK / 2 - heading * 2;
    context.beginPath();
    context.arc(x, from, 3, 0, 2 * Math.PI);
    context.rect(x - 0.75, from, 1.5, to - from - heading * 6);
    context.fill();
    context.beginPath();
    context.moveTo(x, to);
    context.lineTo(x - 5, to - heading * 8);
    context.lineTo(x + 5, to - heading * 8);
    context.fill();
  }

  /** @param {Point} point */
  #threadAt({ y }) {
    return y < AXIS ? undefined : this.#rows[Math.floor((y - this.#topOf(0)) / TRACK)];
  }

  /** @param {Point} point */
  #spanAt(point) {
    const thread = this.#threadAt(point);
    if (!thread || point.x < NAMES_WIDTH) return undefined;
    const time = this.#timeAt(point.x);
    const span = nearestSpan(thread, time);
    return distanceTo(span, time) * this.#scale <= REACH ? span : undefined;
  }

  /** @param {PointerEvent} event */
  #press(event) {
    const { x } = this.surface.pointOf(event);
    if (event.button || x >= this.surface.width) return; // the scroll bar
    this.#drag = { from: x, to: x };
    this.surface.host.setPointerCapture(event.pointerId);
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const point = this.surface.pointOf(event);
    if (this.#drag) {
      this.#drag.to = point.x;
      this.surface.invalidate();
      return hideTooltip();
    }
    const span = this.#spanAt(point);
    const named = point.x < NAMES_WIDTH && this.#threadAt(point);
    this.surface.host.style.cursor = span || named ? "pointer" : "";
    if (span) showTooltip(event, describeSpan(span));
    else if (named) showTooltip(event, [threadName(named), "Click to keep only this thread"]);
    else hideTooltip();
  }

  /** @param {PointerEvent} event */
  #release(event) {
    if (!this.#drag) return;
    const point = this.surface.pointOf(event);
    const { from } = this.#drag;
    const thread = this.#threadAt(point);
    const span = this.#spanAt(point);
    this.#drag = null;
    this.surface.invalidate();
    if (Math.abs(point.x - from) > REACH) {
      const [begin, end] = [from, point.x].map((x) => this.#timeAt(x)).sort((a, b) => a - b);
      if (end - begin >= SHORTEST_RANGE_NS) this.app.setRange({ begin, end });
    } else if (span) {
      this.app.selectSpan(span);
    } else if (thread && point.x < NAMES_WIDTH) {
      this.app.toggleThread(thread);
    }
  }

  /** @param {Span} span */
  #zoomAround({ begin, end }) {
    const margin = Math.max((end - begin) / 4, SHORTEST_RANGE_NS);
    this.app.setRange({ begin: Math.max(0, begin - margin), end: end + margin });
  }

  /** @param {number} direction */
  #stepThread(direction) {
    const { span } = this.app;
    const thread = this.#rows[span ? this.#rows.indexOf(span.wait.thread) + direction : 0];
    if (thread) this.#moveTo(nearestSpan(thread, span?.end ?? this.#range.begin));
  }

  /** @param {number} direction */
  #stepSpan(direction) {
    const { span } = this.app;
    if (!span) return this.#stepThread(0);
    const { spans } = span.wait.thread;
    this.#moveTo(spans[spans.indexOf(span) + direction] ?? span);
  }

  /** @param {Span} span */
  #moveTo(span) {
    const { begin, end } = this.#range;
    const top = this.#rows.indexOf(span.wait.thread) * TRACK;
    if (span.end < begin || span.begin > end) this.#zoomAround(span);
    this.app.selectSpan(span);
    this.surface.reveal(top, top + AXIS + TRACK);
    speak(describeSpan(span));
  }
}

/**
 * @param {Span} span
 * @param {number} time
 */
function distanceTo({ begin, end }, time) {
  return Math.max(0, begin - time, time - end);
}

/**
 * @param {Thread} thread which has spans
 * @param {number} time
 */
function nearestSpan({ spans }, time) {
  return spans.reduce((best, one) => (distanceTo(one, time) < distanceTo(best, time) ? one : best));
}

/** @param {Span} span */
function describeSpan({ wait, begin, end, waker }) {
  const woken = waker ? `, woken by ${waker.name}` : "";
  return [threadName(wait.thread), `${formatDuration(end - begin)}, ${wait.reason}${woken}`];
}
