// Which waits a view shows, and what each adds up to in it.

import { isWithin, overlapOf } from "./profile.js";
import { Search } from "./search.js";
import { itemsOf, rangeOf } from "./view.js";

/** @import {Group, Profile, Span, Thread, Wait} from "./profile.js" */
/** @import {View} from "./view.js" */

/** @typedef {"reason" | "state" | "comm"} FacetKey */
/** @typedef {{group: Group, before: number, after: number, count: number, matched: number}} Total */

/** @type {(keyof View)[]} The parts of a view that a filter reads. */
export const FILTER_KEYS = [
  "time",
  "search",
  "only",
  "idle",
  "others",
  "reason",
  "comm",
  "state",
  "within",
];

export class Filter {
  /**
   * @param {Profile} profile
   * @param {View} view
   */
  constructor(profile, view) {
    this.profile = profile;
    // What is set apart shows at once where there is nothing else.
    const ours = profile.waits.filter((wait) => !wait.bystander && !wait.onPath);
    this.bystanders = Boolean(view.others) !== (!ours.length && profile.waits.length > 0);
    this.idle = Boolean(view.idle) !== (ours.length > 0 && ours.every((wait) => wait.idle));
    /** @type {Record<FacetKey, Set<string>>} An empty set keeps all. */
    this.chosen = {
      reason: new Set(itemsOf(view.reason)),
      state: new Set(itemsOf(view.state)),
      comm: new Set(itemsOf(view.comm)),
    };
    this.range = profile.spans.length ? rangeOf(view.time) : null;
    /** @type {Thread | undefined} */
    this.within = view.within ? profile.threads[Number(view.within)] : undefined;
    this.search = view.search ? new Search(profile, view.search) : null;
    this.onlyMatches = Boolean(view.only && this.search);
    /** Whether the sums come from the timeline. */
    this.bySpans = Boolean(this.range || this.within || (this.search?.tid && profile.spans.length));
    /** Whether what `why` says of a whole step holds for what is shown of it. */
    this.isWhole =
      !this.bySpans && !this.onlyMatches && !Object.values(this.chosen).some(({ size }) => size);

    const column = () => new Float64Array(profile.waits.length);
    /** By wait, whether it is shown or not. */
    this.sums = {
      ns: column(),
      runqueue: column(),
      count: column(),
      longest: column(),
      matched: column(),
    };
    if (!this.bySpans) for (const wait of profile.waits) this.#addWait(wait);
    else
      for (const spans of [profile.spans, profile.segments])
        for (const span of spans) this.#addSpan(span);
  }

  /** @param {Wait} wait */
  #addWait(wait) {
    const { search, sums } = this;
    const { index, ns } = wait;
    if (search?.waits[index]) sums.matched[index] = ns;
    else if (search)
      for (const one of wait.objects) sums.matched[index] += search.matches(one.name) ? one.ns : 0;
    sums.ns[index] = this.onlyMatches ? sums.matched[index] : ns;
    const share = sums.ns[index] / (ns || 1);
    sums.runqueue[index] = wait.runqueue * share;
    sums.count[index] = wait.count * share;
    sums.longest[index] = Math.min(wait.longest, sums.ns[index]);
  }

  /** @param {Span} span */
  #addSpan(span) {
    const ns = this.timeOf(span);
    if (!ns) return;
    const { sums } = this;
    const { index } = span.wait;
    const length = span.end - span.begin || ns;
    const queued = overlapOf(
      { begin: span.woken, end: span.end },
      (!span.weight && this.range) || span,
    );
    sums.ns[index] += ns;
    sums.runqueue[index] += Math.max(0, queued) * (span.weight ? ns / length : 1);
    sums.count[index] += span.weight ? Math.max(1, Math.round(ns / length)) : 1;
    sums.longest[index] = Math.max(sums.longest[index], span.weight ? length : ns);
    if (this.search?.matchesSpan(span)) sums.matched[index] += ns;
  }

  /**
   * As --time has it: a wait is clipped, and a sample counts whole where it ends in the range.
   * @param {Span} span
   */
  timeOf(span) {
    const { range, within } = this;
    if (within && !isWithin(span.thread, within)) return 0;
    if (this.onlyMatches && !this.search?.matchesSpan(span)) return 0;
    if (!range) return span.weight || span.end - span.begin;
    if (span.weight) return span.end > range.begin && span.end <= range.end ? span.weight : 0;
    return Math.max(0, overlapOf(span, range));
  }

  /**
   * What a search finds is shown, idle or not.
   * @param {Wait} wait
   * @param {FacetKey} [ignored] a facet lists what choosing each of its values would show
   */
  keeps(wait, ignored) {
    const { reason, state, comm } = this.chosen;
    const found = this.sums.matched[wait.index] > 0;
    return (
      (this.idle || !wait.idle || found) &&
      (this.bystanders || !wait.bystander || found) &&
      (!reason.size || ignored === "reason" || reason.has(wait.reason)) &&
      (!state.size || ignored === "state" || state.has(wait.state)) &&
      (!comm.size || ignored === "comm" || comm.has(wait.comm))
    );
  }

  /**
   * The time of each wait that is shown, and 0 for the others.
   * @param {boolean} onPath whether of the path's parts, or of the recorded waits
   */
  weights(onPath) {
    const weights = this.sums.ns.slice();
    for (const wait of this.profile.waits)
      if (wait.onPath !== onPath || !this.keeps(wait)) weights[wait.index] = 0;
    return weights;
  }

  /**
   * Each row or step that is shown: the largest first, or in a diff the most changed.
   * @param {boolean} onPath
   */
  totals(onPath) {
    const weights = this.weights(onPath);
    const totals = this.profile.groups.map((group) => ({
      group,
      before: 0,
      after: 0,
      count: 0,
      matched: 0,
    }));
    for (const { index, group, before } of this.profile.waits) {
      totals[group.index][before ? "before" : "after"] += weights[index];
      totals[group.index].count += weights[index] && this.sums.count[index];
      totals[group.index].matched += weights[index] && this.sums.matched[index];
    }
    return totals
      .filter(({ before, after }) => before || after)
      .sort((a, b) => Math.abs(b.after - b.before) - Math.abs(a.after - a.before));
  }
}
