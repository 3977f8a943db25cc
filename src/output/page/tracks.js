// Paints the timeline: its axis, the CPUs in use, the commands, and the critical path through them.

import { Activity, SET_APART } from "./activity.js";
import { formatDuration } from "./format.js";
import { shorten, withoutStart } from "./surface.js";

/** @import {App} from "./app.js" */
/** @import {Lane, Outline} from "./outline.js" */
/** @import {Range, Span} from "./profile.js" */
/** @import {Surface} from "./surface.js" */

export const TRACK = 20;
const AXIS = 22;
const CPU_TRACK = 34;
const INDENT = 10;
const RIGHT_MARGIN = 8;

/** Made anew for each view and width. */
export class Tracks {
  /** @type {Map<Lane, ReturnType<Activity["bars"]>>} */
  #bars = new Map();
  /** @type {Activity | undefined} */
  #cpus;

  /**
   * @param {App} app
   * @param {Outline} outline
   * @param {Surface} surface
   */
  constructor(app, outline, surface) {
    const { profile, filter } = app;
    this.app = app;
    this.outline = outline;
    this.surface = surface;
    this.width = surface.width;
    const end = profile.threads.reduce((last, thread) => Math.max(last, thread.end), 1);
    /** @type {Range} */
    this.range = filter.range ?? { begin: 0, end };
    this.left = Math.round(Math.min(300, 0.38 * this.width));
    this.room = Math.max(1, this.width - this.left - RIGHT_MARGIN);
    /** Pixels to a nanosecond. */
    this.scale = this.room / (this.range.end - this.range.begin);
    this.hasCpus = profile.run.runsBetweenWaits;
    /** The height of what stays in view above the lanes. */
    this.head = AXIS + (profile.phases.length ? TRACK : 0) + (this.hasCpus ? CPU_TRACK : 0);
  }

  /** @param {number} time */
  xOf(time) {
    return this.left + Math.max(0, Math.min(this.room, (time - this.range.begin) * this.scale));
  }

  /** @param {number} x */
  timeAt(x) {
    return this.range.begin + Math.max(0, Math.min(this.room, x - this.left)) / this.scale;
  }

  /** @param {number} lane */
  topOf(lane) {
    return this.head + lane * TRACK - this.surface.top;
  }

  /** @param {CanvasRenderingContext2D} context */
  paint(context) {
    const { surface, outline } = this;
    const { css } = this.app.theme;
    context.font = `11px ${css.mono}`;
    const first = Math.floor(surface.top / TRACK);
    const last = Math.min(outline.lanes.length, first + surface.height / TRACK);
    for (let lane = first; lane < last; lane++) {
      this.#paintName(context, outline.lanes[lane], this.topOf(lane));
      this.#paintLane(context, outline.lanes[lane], this.topOf(lane));
    }
    this.#paintPath(context);
    this.#paintSelection(context);
    context.fillStyle = css.card;
    context.fillRect(0, 0, this.width, this.head);
    this.#paintAxis(context);
    this.#paintPhases(context);
    if (this.hasCpus) this.#paintCpus(context);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {string} text
   * @param {number} x
   * @param {number} top of its row
   * @param {number} room in pixels
   */
  #write(context, text, x, top, room) {
    context.fillText(shorten(text, room / context.measureText("m").width), x, top + TRACK / 2);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Lane} lane
   * @param {number} top
   */
  #paintName(context, { branch, open, foldable, first }, top) {
    if (!first) return;
    const { css } = this.app.theme;
    const x = 8 + Math.min(branch.depth * INDENT, this.left / 3);
    const length = this.left > 200 ? formatDuration(branch.length) : "";
    const lengthWidth = context.measureText(length).width + 8;
    context.fillStyle = css.muted;
    if (foldable) context.fillText(open ? "▾" : "▸", x, top + TRACK / 2);
    context.fillText(length, this.left - lengthWidth, top + TRACK / 2);
    context.fillStyle =
      !branch.packed && branch.members[0] === this.app.selected.thread ? css.accent : css.text;
    this.#write(context, branch.label, x + 12, top, this.left - x - 16 - lengthWidth);
  }

  /**
   * A folded row shows all that is below it.
   * @param {Lane} lane
   */
  #barsOf(lane) {
    let bars = this.#bars.get(lane);
    if (bars) return bars;
    const { preorder } = this.app.profile;
    const activity = new Activity(this.app, this.range, this.room);
    for (const { from, to } of lane.threads) {
      for (let at = from; at < (lane.open ? from + 1 : to); at++) {
        if (this.outline.shown[preorder[at].index]) activity.add(preorder[at]);
      }
    }
    this.#bars.set(lane, (bars = activity.sum().bars()));
    return bars;
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Lane} lane
   * @param {number} top
   */
  #paintLane(context, lane, top) {
    const { theme, marks, onPath, filter } = this.app;
    const picks = Boolean((marks && !onPath) || filter.search);
    for (const { x, width, rank, found } of this.#barsOf(lane)) {
      context.globalAlpha = picks && !found ? 0.4 : 1;
      context.fillStyle =
        rank === SET_APART ? theme.css.line : found ? theme.solid(rank) : theme.frame(rank, false);
      context.fillRect(this.left + x, top + 2, width, TRACK - 5);
    }
    context.globalAlpha = 1;
    for (const { begin, until, label, group } of lane.branch.packed ? lane.threads : []) {
      const [x, width] = [this.xOf(begin), this.xOf(until) - this.xOf(begin)];
      if (width < 4) continue;
      context.fillStyle = theme.css.card;
      context.fillRect(x, top + 2, 1, TRACK - 5);
      context.fillStyle = theme.css.text;
      if (width > 40) this.#write(context, withoutStart(label, group), x + 4, top - 1, width - 6);
    }
  }

  /** @param {CanvasRenderingContext2D} context */
  #paintPath(context) {
    const { profile, theme } = this.app;
    let lastX = -1;
    context.beginPath();
    for (const { thread, begin, end } of profile.segments) {
      const lane = this.outline.laneOf[thread.index];
      const [from, to] = [this.xOf(begin), this.xOf(end)];
      // What is too short to see would only scribble over the rest.
      if (lane < 0 || to - Math.max(from, lastX) <= 0 || (to - from < 1.5 && to - lastX < 8))
        continue;
      const y = Math.max(-1, Math.min(this.surface.height + 1, this.topOf(lane) + TRACK - 2));
      if (lastX < 0 || from - lastX > 10) context.moveTo(from, y);
      else context.lineTo(lastX, y);
      context.lineTo((lastX = to), y);
    }
    context.strokeStyle = theme.css.path;
    context.lineWidth = 1.5;
    context.stroke();
  }

  /** @param {CanvasRenderingContext2D} context */
  #paintSelection(context) {
    const { selected, marks, profile, theme } = this.app;
    const { span, thread } = selected;
    /** @type {Pick<Span, "thread" | "begin" | "end">[]} */
    const boxes = marks ? profile.segments.filter(({ wait }) => marks[wait.index]) : [];
    if (span) boxes.push(span);
    if (thread) boxes.push({ thread, begin: thread.begin, end: thread.until });
    // Boxes that touch are one.
    /** @type {{lane: number, from: number, to: number}[]} */
    const joined = [];
    for (const box of boxes) {
      const [lane, from, to] = [
        this.outline.laneOf[box.thread.index],
        this.xOf(box.begin),
        this.xOf(box.end),
      ];
      const last = joined.at(-1);
      if (last?.lane === lane && from - last.to < 3) last.to = to;
      else if (lane >= 0 && to > from) joined.push({ lane, from, to });
    }
    context.strokeStyle = context.fillStyle = theme.css.text;
    context.lineWidth = 1.5;
    for (const { lane, from, to } of joined)
      context.strokeRect(from, this.topOf(lane) + 1.5, to - from, TRACK - 4);
    if (span?.waker) this.#paintArrow(context, span, this.outline.laneOf[span.waker.index]);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Span} span
   * @param {number} wakerLane
   */
  #paintArrow(context, span, wakerLane) {
    const lane = this.outline.laneOf[span.thread.index];
    if (lane < 0 || wakerLane < 0 || wakerLane === lane) return;
    const x = this.xOf(span.woken);
    const from = this.topOf(wakerLane) + TRACK / 2;
    const heading = Math.sign(lane - wakerLane);
    const to = this.topOf(lane) + TRACK / 2 - heading * 2;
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

  /** @param {CanvasRenderingContext2D} context */
  #paintAxis(context) {
    const { begin, end } = this.range;
    const least = 80 / this.scale;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    context.fillStyle = this.app.theme.css.muted;
    for (
      let i = 0, time;
      (time = (Math.ceil(begin / step) + i) * step) <= end && i < this.room;
      i++
    ) {
      const text = formatDuration(time, step);
      const x = Math.round(this.xOf(time));
      context.fillRect(x, 6, 1, AXIS - 9);
      if (x + 4 + context.measureText(text).width < this.width)
        context.fillText(text, x + 4, AXIS / 2 + 1);
    }
  }

  /** @param {CanvasRenderingContext2D} context */
  #paintPhases(context) {
    const { profile, theme } = this.app;
    if (profile.phases.length) context.fillText("Phases", 20, AXIS + TRACK / 2);
    for (const { name, begin, end } of profile.phases) {
      const [x, width] = [this.xOf(begin), this.xOf(end) - this.xOf(begin)];
      if (width < 2) continue;
      context.fillStyle = theme.css.wash;
      context.fillRect(x, AXIS + 1, width - 1, TRACK - 3);
      context.fillStyle = theme.css.text;
      this.#write(context, name, x + 4, AXIS, width - 6);
    }
  }

  /**
   * The command's threads that ran, and above them those that waited for a CPU.
   * @param {CanvasRenderingContext2D} context
   */
  #paintCpus(context) {
    const { profile, theme, filter } = this.app;
    if (!this.#cpus) {
      this.#cpus = new Activity(this.app, this.range, this.room);
      for (const thread of profile.threads)
        if (!thread.bystander || filter.bystanders) this.#cpus.add(thread);
      this.#cpus.sum();
    }
    const { running, queued, width } = this.#cpus;
    const { cpus } = profile.run;
    const most = running.reduce((a, b) => Math.max(a, b), 1);
    const height = CPU_TRACK - 6;
    const unit = height / (1.5 * Math.min(cpus || most, 2 * most));
    const base = this.head - 4;
    const [ran, waited] = [theme.solid(0), theme.frame(1, false)];
    for (let x = 0; x < width; x++) {
      const low = Math.min(height, unit * Math.max(0, Math.min(cpus || Infinity, running[x])));
      context.fillStyle = waited;
      context.fillRect(this.left + x, base - low, 1, -Math.min(height - low, unit * queued[x]));
      context.fillStyle = ran;
      context.fillRect(this.left + x, base, 1, -low);
    }
    context.fillStyle = theme.css.muted;
    this.#write(
      context,
      cpus ? `CPUs in use, of ${cpus}` : "CPUs in use",
      20,
      base - TRACK - 2,
      this.left - 24,
    );
    context.globalAlpha = 0.5;
    if (cpus && cpus * unit <= height) context.fillRect(this.left, base - cpus * unit, width, 1);
    context.globalAlpha = 1;
  }
}
