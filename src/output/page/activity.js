// What some threads were doing in each pixel of the timeline.

import { QUEUED, RUNNING } from "./profile.js";

/** @import {App} from "./app.js" */
/** @import {Range, Span, Thread} from "./profile.js" */

/** What a pixel shows, where that is not the rank of a reason. */
export const NOTHING = -2;
export const SET_APART = -1;

/** Time that is shown wins over time that is set apart, if it has this much of a pixel. */
const NOTICED_SHARE = 0.15;

export class Activity {
  /** @type {Float32Array[]} By rank. Until they are summed, each holds changes from pixel to pixel. */
  #shares = [];
  /** @type {Float32Array[]} The same for what the search and the selection have found. */
  #found = [];

  /**
   * @param {App} app
   * @param {Range} range
   * @param {number} width in pixels
   */
  constructor(app, range, width) {
    this.app = app;
    this.range = range;
    this.width = Math.max(1, Math.floor(width));
    this.scale = this.width / (range.end - range.begin);
    this.alive = this.#column();
    this.running = this.#shares[app.profile.reasons.indexOf(RUNNING)] = this.#column();
    this.queued = this.#shares[app.profile.reasons.indexOf(QUEUED)] = this.#column();
  }

  #column() {
    return new Float32Array(this.width + 2);
  }

  /**
   * @param {Float32Array} changes
   * @param {number} time
   * @param {number} amount
   */
  #step(changes, time, amount) {
    const x = Math.max(0, Math.min(this.width, (time - this.range.begin) * this.scale));
    const pixel = Math.floor(x);
    changes[pixel] += amount * (1 - (x - pixel));
    changes[pixel + 1] += amount * (x - pixel);
  }

  /**
   * @param {Float32Array} changes
   * @param {number} begin
   * @param {number} end
   * @param {number} [amount]
   */
  #cover(changes, begin, end, amount = 1) {
    this.#step(changes, begin, amount);
    this.#step(changes, end, -amount);
  }

  /** @param {Thread} thread */
  add(thread) {
    const { filter, marks, onPath } = this.app;
    const { range, running } = this;
    if (thread.end < range.begin || thread.begin > range.end) return;
    this.#cover(this.alive, thread.begin, thread.end);
    if (thread.followed) {
      const gaps = gapsOf(thread);
      // Samples stand for short waits only on average, so not all of a gap was running time.
      const room = gaps.reduce((sum, { begin, end }) => sum + end - begin, 0);
      const share = thread.ran < 0 ? 1 : Math.min(1, thread.ran / room);
      for (const { begin, end } of gaps) this.#cover(running, begin, end, share);
    }
    for (const span of thread.spans) {
      const { wait, end, weight } = span;
      const stretch = weight ? weight / (end - span.begin || weight) : 1;
      const begin = drawnBegin(span);
      const woken = Math.max(begin, end - (end - span.woken) * stretch);
      if (end < range.begin || begin > range.end) continue;
      if (wait.reason === RUNNING) {
        if (!thread.followed) this.#cover(running, begin, end);
      } else {
        if (woken < end) this.#cover(this.queued, woken, end);
        if (filter.keeps(wait))
          this.#cover((this.#shares[wait.rank] ??= this.#column()), begin, woken);
      }
      if (marks && !onPath ? marks[wait.index] : filter.search?.matchesSpan(span)) {
        this.#cover((this.#found[wait.rank] ??= this.#column()), begin, end);
      }
    }
  }

  /** Turns the changes into the number of threads in each pixel. */
  sum() {
    for (const column of [this.alive, ...this.#shares, ...this.#found]) {
      if (column) for (let x = 1; x < column.length; x++) column[x] += column[x - 1];
    }
    return this;
  }

  /**
   * Runs of pixels that show the same.
   * @returns {{x: number, width: number, rank: number, found: boolean}[]}
   */
  bars() {
    /** @type {ReturnType<Activity["bars"]>} */
    const bars = [];
    for (let x = 0; x < this.width; x++) {
      const alive = Math.min(1, this.alive[x]);
      const foundRank = largestAt(this.#found, x, 1e-3);
      const found = foundRank !== SET_APART;
      const rank = found
        ? foundRank
        : alive < 1e-3
          ? NOTHING
          : largestAt(this.#shares, x, NOTICED_SHARE * alive);
      const last = bars.at(-1);
      if (last?.rank === rank && last.found === found) last.width++;
      else bars.push({ x, width: 1, rank, found });
    }
    return bars.filter(({ rank }) => rank !== NOTHING);
  }
}

/**
 * @param {Float32Array[]} columns
 * @param {number} x
 * @param {number} least
 */
function largestAt(columns, x, least) {
  let best = SET_APART;
  columns.forEach((column, rank) => {
    if (column[x] > least) [best, least] = [rank, column[x]];
  });
  return best;
}

/**
 * A sample stands for the time before it.
 * @param {Span} span
 */
function drawnBegin({ thread, begin, end, weight }) {
  return Math.max(thread.begin, weight ? end - weight : begin);
}

/**
 * The parts of its life that no wait covers.
 * @param {Thread} thread
 */
function gapsOf({ spans, begin, end }) {
  /** @type {Range[]} */
  const gaps = [];
  for (const span of spans.toReversed()) {
    if (span.wait.reason === RUNNING) continue;
    if (span.end < end) gaps.push({ begin: span.end, end });
    end = Math.min(end, drawnBegin(span));
  }
  if (begin < end) gaps.push({ begin, end });
  return gaps;
}
