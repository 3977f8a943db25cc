// Which waits are shown, and how much each weighs.

/** @import {Profile, Thread, Wait} from "./profile.js" */

/** @typedef {"reason" | "state" | "comm"} FacetKey */

export class Filter {
  idle = false;
  bystanders = false;
  onlyMatches = false;
  /** @type {Record<FacetKey, Set<string>>} An empty set keeps all. */
  chosen = { reason: new Set(), state: new Set(), comm: new Set() };
  /** @type {Thread | null} */
  thread = null;
  /** @type {{begin: number, end: number} | null} */
  range = null;
  /** @type {{labels: Uint8Array, waits: Uint8Array} | null} Flags, by index. */
  matches = null;

  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    // What is set apart shows at once where there is nothing else.
    const ours = profile.waits.filter((wait) => !wait.bystander);
    this.bystanders = !ours.length && profile.waits.length > 0;
    this.idle = ours.length > 0 && ours.every((wait) => wait.idle);
    /** Each wait's time within the range, whether it is shown or not. */
    this.times = this.#timesInRange();
  }

  get narrowed() {
    const chosen = Object.values(this.chosen).some((values) => values.size);
    return chosen || Boolean(this.thread || this.range || this.matches);
  }

  clear() {
    for (const values of Object.values(this.chosen)) values.clear();
    this.thread = null;
    this.search("");
    this.setRange(null);
  }

  /** @param {Filter["range"]} range */
  setRange(range) {
    this.range = range;
    this.times = this.#timesInRange();
  }

  /** A timeline that lacks its shortest waits would give false totals: its range only zooms. */
  #timesInRange() {
    const { waits, threads, runs } = this.profile;
    const times = new Float64Array(waits.length);
    if (!this.range || runs[0].spansDropped) {
      for (const wait of waits) times[wait.index] = wait.ns;
      return times;
    }
    for (const thread of threads) {
      for (const { wait, begin, end, weight } of thread.spans) {
        const overlap = Math.min(end, this.range.end) - Math.max(begin, this.range.begin);
        if (overlap > 0) times[wait.index] += (weight * overlap) / (end - begin);
      }
    }
    return times;
  }

  /**
   * Names are full of brackets and stars, so the query is a regular expression only where it
   * finds nothing as plain text.
   * @param {string} query
   */
  search(query) {
    if (!query) {
      this.matches = null;
      this.onlyMatches = false;
      return;
    }
    const text = query.toLowerCase();
    const names = this.profile.labels.map(({ name }) => name.toLowerCase());
    let found = names.map((name) => name.includes(text));
    if (!found.includes(true)) {
      const pattern = compilePattern(query);
      found = names.map((name) => pattern?.test(name) ?? false);
    }
    const labels = Uint8Array.from(found, Number);
    const { storage, columns } = this.profile;
    const { start, depth, comm } = columns;
    const waits = new Uint8Array(comm.length);
    for (let wait = 0; wait < waits.length; wait++) {
      let match = labels[comm[wait]];
      for (let i = 0; !match && i < depth[wait]; i++) match = labels[storage[start[wait] + i]];
      waits[wait] = match;
    }
    this.matches = { labels, waits };
  }

  /**
   * @param {Wait} wait
   * @param {FacetKey} [ignored] a facet lists what choosing each of its values would show
   */
  keeps(wait, ignored) {
    const { reason, state, comm } = this.chosen;
    return (
      (this.idle || !wait.idle) &&
      (this.bystanders || !wait.bystander) &&
      (!this.thread || wait.thread === this.thread) &&
      (!this.onlyMatches || this.matches?.waits[wait.index] === 1) &&
      (!reason.size || ignored === "reason" || reason.has(wait.reason)) &&
      (!state.size || ignored === "state" || state.has(wait.state)) &&
      (!comm.size || ignored === "comm" || comm.has(wait.comm))
    );
  }

  /** The time of each wait that is shown, and 0 for the others. */
  weights() {
    const weights = this.times.slice();
    for (const wait of this.profile.waits) if (!this.keeps(wait)) weights[wait.index] = 0;
    return weights;
  }
}

/** @param {string} query */
function compilePattern(query) {
  try {
    return new RegExp(query, "i");
  } catch {
    return null; // half typed
  }
}
