// The timeline's answers to the pointer and the keys. outline.js has its rows; tracks.js paints.

import { byId, element, hideTooltip, showTooltip, speak } from "./dom.js";
import { formatDuration } from "./format.js";
import { Outline, selectedThread } from "./outline.js";
import { overlapOf, reasonWords, threadName } from "./profile.js";
import { Surface } from "./surface.js";
import { TRACK, Tracks } from "./tracks.js";
import { timeOf, withItem } from "./view.js";

/** @import {App} from "./app.js" */
/** @import {Lane} from "./outline.js" */
/** @import {Range, Span, Thread} from "./profile.js" */
/** @import {Point} from "./surface.js" */

/** In pixels: how far a press must move to be a drag, and how near a bar a click must be. */
const REACH = 4;
const SHORTEST_RANGE_NS = 2000;
const LEGEND_REASONS = 8;

export class Timeline {
  /** @type {{from: number, to: number} | null} */
  #drag = null;
  /** @type {Tracks | null} */
  #tracks = null;
  /** The lane that the keys are in. */
  #cursor = -1;

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    byId("timeline-card").hidden = !app.profile.spans.length;
    this.surface = new Surface(byId("timeline"), (context) => this.#paint(context));
    const { host } = this.surface;
    host.addEventListener("pointerdown", (event) => this.#press(event));
    host.addEventListener("pointermove", (event) => this.#move(event));
    host.addEventListener("pointerup", (event) => this.#release(event));
    host.addEventListener("pointercancel", () => this.#endDrag());
    this.surface.bindKeys({
      ArrowUp: () => this.#stepLane(-1),
      ArrowDown: () => this.#stepLane(1),
      ArrowLeft: () => this.#stepAlong(-1),
      ArrowRight: () => this.#stepAlong(1),
      Enter: () => this.#zoomToSelection(),
      Backspace: () => app.set({ time: "" }),
      " ": () => this.#fold(this.tracks.outline.lanes[this.#cursor]),
    });
  }

  get tracks() {
    if (this.#tracks?.width !== this.surface.width) {
      this.#tracks = new Tracks(
        this.app,
        this.#tracks?.outline ?? new Outline(this.app),
        this.surface,
      );
    }
    return this.#tracks;
  }

  /** @param {boolean} hasNewSelection */
  update(hasNewSelection) {
    const { filter, profile } = this.app;
    this.#tracks = null;
    const { outline, head } = this.tracks;
    this.surface.setContentHeight(head + outline.lanes.length * TRACK + 6);
    const wanted = selectedThread(this.app);
    if (hasNewSelection) this.#cursor = wanted ? outline.laneOf[wanted.index] : -1;
    if (hasNewSelection && this.#cursor >= 0) this.#reveal();

    const missing = profile.run.notOnTimeline;
    const help = filter.range
      ? `As with report --time ${timeOf(filter.range)}`
      : "Drag over a range, or click a command or a wait";
    byId("timeline-note").textContent = missing
      ? `It lacks the shortest waits, ${formatDuration(missing)} in all, and so do a range's totals`
      : help;
    this.#showLegend();
    this.surface.invalidate();
  }

  #showLegend() {
    const { profile, theme, filter } = this.app;
    const ranks = new Set([0, 1]);
    for (const wait of profile.waits)
      if (filter.sums.ns[wait.index] && filter.keeps(wait)) ranks.add(wait.rank);
    const listed = [...ranks].sort((a, b) => a - b).slice(0, LEGEND_REASONS);
    const keys = listed.map((rank) => [
      reasonWords(profile.reasons[rank]),
      theme.frame(rank, false),
    ]);
    keys.push(
      ["idle or hidden", theme.css.line],
      ...(profile.hasPath ? [["critical path", theme.css.path]] : []),
    );
    const items = keys.map(([name, color]) => {
      const item = element("span", "key", name);
      item.style.setProperty("--color", color);
      return item;
    });
    byId("legend").replaceChildren(...items);
  }

  /** @param {Range} range */
  zoomTo({ begin, end }) {
    const { span, thread } = this.app.selected;
    const life = thread && { begin: thread.begin, end: thread.until };
    const range = { begin, end: Math.max(end, begin + SHORTEST_RANGE_NS) };
    const isOutside = overlapOf(span ?? life ?? range, range) <= 0;
    this.#cursor = -1;
    this.app.set({ time: timeOf(range), ...(isOutside && { selected: "" }) });
  }

  #zoomToSelection() {
    const { span, thread } = this.app.selected;
    const range = span ?? (thread && { begin: thread.begin, end: thread.until });
    if (!range) return;
    const margin = (range.end - range.begin) / 10;
    this.zoomTo({ begin: range.begin - margin, end: range.end + margin });
  }

  /** @param {CanvasRenderingContext2D} context */
  #paint(context) {
    const { css } = this.app.theme;
    if (this.#cursor >= 0) {
      context.fillStyle = css.wash;
      context.fillRect(0, this.tracks.topOf(this.#cursor), this.surface.width, TRACK);
    }
    this.tracks.paint(context);
    if (!this.#drag) return;
    context.globalAlpha = 0.2;
    context.fillStyle = css.accent;
    context.fillRect(this.#drag.from, 0, this.#drag.to - this.#drag.from, this.surface.height);
  }

  /**
   * @param {Point} point
   * @returns {{lane?: Lane, thread?: Thread, span?: Span}}
   */
  #hit({ x, y }) {
    const { tracks } = this;
    const lane =
      y < tracks.head ? undefined : tracks.outline.lanes[Math.floor((y - tracks.topOf(0)) / TRACK)];
    if (!lane || x < tracks.left)
      return { lane, thread: lane?.branch.packed ? undefined : lane?.threads[0] };
    const time = tracks.timeAt(x);
    const reach = REACH / tracks.scale;
    const thread = nearest(
      lane.threads,
      ({ begin, until }) => Math.max(0, begin - time, time - until),
      reach,
    );
    const showsOwnWaits = !lane.branch.packed && (lane.open || !lane.foldable);
    const span = nearest(
      thread && showsOwnWaits ? thread.spans : [],
      ({ begin, end }) => Math.max(0, begin - time, time - end),
      reach,
    );
    return { thread, span };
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
    const { lane, thread, span } = this.#hit(point);
    this.surface.host.style.cursor = lane || thread ? "pointer" : "";
    if (span) showTooltip(event, describeSpan(span));
    else if (thread) showTooltip(event, describeThread(thread));
    else hideTooltip();
  }

  #endDrag() {
    this.#drag = null;
    this.surface.invalidate();
  }

  /** @param {PointerEvent} event */
  #release(event) {
    if (!this.#drag) return;
    const point = this.surface.pointOf(event);
    const { from } = this.#drag;
    const { lane, thread, span } = this.#hit(point);
    this.#endDrag();
    if (Math.abs(point.x - from) > REACH) {
      const [begin, end] = [from, point.x].map((x) => this.tracks.timeAt(x)).sort((a, b) => a - b);
      if (end > begin) this.zoomTo({ begin, end });
    } else if (lane?.foldable) {
      this.#fold(lane, thread);
    } else if (thread) {
      this.app.set({ selected: span ? `span.${span.index}` : `thread.${thread.index}` });
    }
  }

  /**
   * @param {Lane | undefined} lane
   * @param {Thread} [thread] to select as well
   */
  #fold(lane, thread) {
    if (!lane?.foldable) return;
    const { view } = this.app;
    const { key, label } = lane.branch;
    this.app.set({
      open: withItem(view.open, key, !lane.open),
      closed: withItem(view.closed, key, lane.open),
      ...(thread && { selected: `thread.${thread.index}` }),
    });
    this.#cursor = this.tracks.outline.lanes.findIndex(({ branch }) => branch.key === key);
    speak([label, lane.open ? "closed" : "open"]);
  }

  /**
   * What the keys step through in a lane: its waits or its commands, within the range.
   * @param {Lane} lane
   * @returns {(Span | Thread)[]}
   */
  #stopsIn({ branch, threads }) {
    if (branch.packed) return threads;
    const spans = threads[0].spans.filter((span) => overlapOf(span, this.tracks.range) > 0);
    return spans.length ? spans : threads;
  }

  /** @param {number} direction */
  #stepLane(direction) {
    const { outline, range } = this.tracks;
    const next = Math.max(0, this.#cursor + direction);
    if (next >= outline.lanes.length) return;
    const lane = outline.lanes[next];
    const time = (this.app.selected.span ?? this.app.selected.thread)?.begin ?? range.begin;
    const stop = nearest(
      this.#stopsIn(lane),
      ({ begin, end }) => Math.max(0, begin - time, time - end),
      Infinity,
    );
    // The rows that the last selection opened stay as they are under the keys.
    const opened = outline.lanes.filter(({ open }) => open).map(({ branch }) => branch.key);
    this.app.set(
      { open: opened.reduce((list, key) => withItem(list, key, true), this.app.view.open) },
      true,
    );
    if (stop) this.#moveTo(stop);
    else speak([lane.branch.label]);
    this.#cursor = next;
    this.#reveal();
  }

  /** @param {number} direction */
  #stepAlong(direction) {
    const lane = this.tracks.outline.lanes[this.#cursor];
    if (!lane) return this.#stepLane(1);
    const stops = this.#stopsIn(lane);
    const at = stops.findIndex(
      (stop) => stop === this.app.selected.span || stop === this.app.selected.thread,
    );
    const stop = stops[at + direction];
    if (stop) this.#moveTo(stop);
  }

  /** @param {Span | Thread} stop */
  #moveTo(stop) {
    this.app.set({ selected: `${"wait" in stop ? "span" : "thread"}.${stop.index}` }, true);
    speak("wait" in stop ? describeSpan(stop) : describeThread(stop));
  }

  #reveal() {
    const top = this.#cursor * TRACK;
    this.surface.reveal(top, top + this.tracks.head + 2 * TRACK);
    this.surface.invalidate();
  }
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => number} distanceTo
 * @param {number} reach
 */
function nearest(items, distanceTo, reach) {
  let best;
  for (const item of items) if (distanceTo(item) < reach) [best, reach] = [item, distanceTo(item)];
  return best;
}

/** @param {Thread} thread */
function describeThread(thread) {
  return [threadName(thread), formatDuration(thread.until - thread.begin)];
}

/** @param {Span} span */
function describeSpan({ wait, thread, begin, end, object, wakerName }) {
  const what = `${reasonWords(wait.reason)}${object && ` on ${object}`}${wakerName && `, woken by ${wakerName}`}`;
  return [threadName(thread), `${formatDuration(end - begin)}, ${what}`];
}
