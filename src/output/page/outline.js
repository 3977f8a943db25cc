// The rows of the timeline: commands as a tree that folds, with like commands packed into lanes.

import { isWithin, overlapOf } from "./profile.js";
import { itemsOf } from "./view.js";

/** @import {App} from "./app.js" */
/** @import {Thread} from "./profile.js" */

/**
 * @typedef {object} Branch One thread or command; or a pack of like ones.
 * @property {string} key
 * @property {string} label
 * @property {Thread[]} members
 * @property {boolean} packed
 * @property {number} length
 * @property {number} depth
 * @property {Branch[]} [children] once they were asked for
 *
 * @typedef {{branch: Branch, open: boolean, foldable: boolean, threads: Thread[], first: boolean}} Lane
 */

/** More children than this are packed by their group. */
const LOOSE_CHILDREN = 6;
const MAX_PACKED_LANES = 8;
/** The longest commands are opened until there are about this many rows. */
const OPENED_ROWS = 16;

/** What is shorter than this part of the timeline shares one row, whatever it is. */
const SLIGHT_PART = 200;
const SLIGHT = "short ones";

export class Outline {
  /** @type {Lane[]} */
  lanes = [];
  /** @type {Set<string>} */
  #open = new Set();

  /** @param {App} app */
  constructor(app) {
    const { profile, view } = app;
    const { begin, end } = app.filter.range ?? { begin: 0, end: profile.run.duration };
    this.slightNs = (end - begin) / SLIGHT_PART;
    this.byLength = Boolean(view.sort);
    this.shown = shownThreads(app);
    /** By thread: the lane that has it, or has it folded in; else -1. */
    this.laneOf = new Int32Array(profile.threads.length).fill(-1);

    const tops = profile.threads.filter(
      ({ index, parent }) => this.shown[index] && !(parent && this.shown[parent.index]),
    );
    const roots = this.#branches(tops, "", 0);
    this.#openLongest(roots);
    for (const key of itemsOf(view.open)) this.#open.add(key);
    const closed = new Set(itemsOf(view.closed));
    const wanted = selectedThread(app);

    for (const pending = roots.toReversed(); pending.length;) {
      const branch = /** @type {Branch} */ (pending.pop());
      const hides = wanted && branch.members.some((one) => one !== wanted && isWithin(wanted, one));
      const foldable =
        branch.packed || branch.members[0].children.some(({ index }) => this.shown[index]);
      const open =
        foldable && !closed.has(branch.key) && Boolean(hides || this.#open.has(branch.key));
      const packs =
        branch.packed && !open ? pack(branch.members) : [branch.packed ? [] : branch.members];
      packs.forEach((threads, i) => {
        for (const { index } of threads) this.laneOf[index] = this.lanes.length;
        this.lanes.push({ branch, open, foldable, threads, first: !i });
      });
      if (open) for (const child of this.#childrenOf(branch).toReversed()) pending.push(child);
    }
    for (const { index, parent } of profile.preorder) {
      if (this.laneOf[index] < 0 && parent && this.shown[index])
        this.laneOf[index] = this.laneOf[parent.index];
    }
  }

  /**
   * @param {Thread[]} threads
   * @param {string | null} packKey null where they are not to be packed
   * @param {number} depth
   * @returns {Branch[]}
   */
  #branches(threads, packKey, depth) {
    /** @type {Map<string | number, Thread[]>} */
    const groups = new Map();
    const packs = packKey !== null && threads.length > LOOSE_CHILDREN;
    const isSlight = (/** @type {Thread} */ { begin, until }) => until - begin < this.slightNs;
    const hasMore = new Set(
      threads.filter((thread) => !isSlight(thread)).map(({ group }) => group),
    );
    for (const thread of threads) {
      const slight =
        packKey !== null &&
        hasMore.size > 0 &&
        isSlight(thread) &&
        !(packs && hasMore.has(thread.group));
      const key = slight ? SLIGHT : packs ? thread.group : thread.index;
      const members = groups.get(key);
      if (members) members.push(thread);
      else groups.set(key, [thread]);
    }
    const branches = Array.from(groups, ([group, members]) => {
      const [{ index, label, first, tid }] = members.sort((a, b) => a.begin - b.begin);
      const packed = members.length > 1;
      const length = members.reduce((sum, { begin, until }) => sum + until - begin, 0);
      const key = packed ? `${packKey}/${group}` : String(index);
      return {
        key,
        label: packed
          ? `${members.length} ${group === SLIGHT ? "" : "× "}${group}`
          : first
            ? label
            : `${label} ${tid}`,
        members,
        packed,
        length,
        depth,
      };
    });
    return branches.sort((a, b) =>
      this.byLength ? b.length - a.length : a.members[0].begin - b.members[0].begin,
    );
  }

  /** @param {Branch} branch */
  #childrenOf(branch) {
    const { packed, members, key, depth } = branch;
    const below = packed ? members : members[0].children.filter(({ index }) => this.shown[index]);
    return (branch.children ??= this.#branches(below, packed ? null : key, depth + 1));
  }

  /** @param {Branch[]} roots */
  #openLongest(roots) {
    let rows = roots.length;
    const least = roots.reduce((most, { length }) => Math.max(most, length), 0) / 50;
    for (const pending = roots.filter(({ packed }) => !packed); pending.length;) {
      const branch = /** @type {Branch} */ (pending.sort((a, b) => a.length - b.length).pop());
      if (branch.length < least || (rows >= OPENED_ROWS && branch.depth)) break;
      const children = this.#childrenOf(branch);
      if (rows + children.length > OPENED_ROWS && branch.depth) continue;
      if (branch.depth || roots.length < OPENED_ROWS) this.#open.add(branch.key);
      rows += children.length;
      for (const child of children) if (!child.packed) pending.push(child);
    }
  }
}

/**
 * The thread that the timeline must not hide in a folded row.
 * @param {App} app
 */
export function selectedThread({ selected: { thread, span, group }, marks, profile, filter }) {
  if (!group) return thread ?? span?.thread;
  if (group.step && !filter.bySpans) return group.step.thread;
  const spans = (group.step ? profile.segments : profile.spans).filter(
    ({ wait }) => marks?.[wait.index],
  );
  const longest = spans.reduce((a, b) => (filter.timeOf(b) > filter.timeOf(a) ? b : a), spans[0]);
  return longest?.thread;
}

/**
 * By thread: those that the range, the search and the filters leave, and those above them.
 * @param {App} app
 */
function shownThreads({ profile, filter }) {
  const { range, within, search, chosen } = filter;
  const shown = new Uint8Array(profile.threads.length);
  const hasChoice = chosen.comm.size || chosen.reason.size || chosen.state.size;
  for (const thread of profile.preorder.toReversed()) {
    const { index, parent, spans } = thread;
    const found =
      search &&
      (search.matches(thread.label) ||
        thread.tid === search.tid ||
        spans.some((span) => search.matchesSpan(span) && filter.timeOf(span)));
    const isOutside =
      (within && !isWithin(thread, within)) || (thread.bystander && !filter.bystanders && !found);
    const isWanted =
      (thread.followed || spans.length) &&
      (!range || overlapOf({ begin: thread.begin, end: thread.until }, range) > 0) &&
      (!search || found) &&
      (!hasChoice || spans.some(({ wait }) => filter.keeps(wait)));
    shown[index] = Number(!isOutside && Boolean(shown[index] || isWanted));
    if (parent && shown[index]) shown[parent.index] = 1;
  }
  return shown;
}

/**
 * Into as few lanes as keep them apart; with too many at once, some share.
 * @param {Thread[]} threads in the order of their start
 */
function pack(threads) {
  /** @type {Thread[][]} */
  const lanes = [];
  /** @type {number[]} */
  const ends = [];
  for (const thread of threads) {
    let lane = ends.findIndex((end) => end <= thread.begin);
    if (lane < 0 && lanes.length < MAX_PACKED_LANES) lane = lanes.push([]) - 1;
    else if (lane < 0)
      lane = lanes.reduce((least, one, i) => (one.length < lanes[least].length ? i : least), 0);
    lanes[lane].push(thread);
    ends[lane] = Math.max(ends[lane] ?? 0, thread.until);
  }
  return lanes;
}
