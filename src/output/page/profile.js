// The data that page_data.c embeds, and the form in which the rest of the page reads it.

/**
 * Rows are arrays, to keep the file small. Numbers that name things index their own run's lists.
 * @typedef {[thread: number, comm: number, state: number, reason: number, idle: number,
 *   bystander: number, stack: number, ns: number, runqueue: number, count: number, longest: number,
 *   ...wakers: number[]]} WaitRow each waker is a word, a stack and a time
 * @typedef {[wait: number, begin: number, length: number, runqueue: number, weight: number,
 *   sampled: number, wakerWord?: number, wakerThread?: number, wakerStack?: number]} SpanRow
 *
 * @typedef {object} Run
 * @property {string} path
 * @property {string} gaps what is missing from it, a sentence a line
 * @property {number} duration
 * @property {number} cut
 * @property {number} lost
 * @property {number} spansDropped
 * @property {[name: string, kernel: boolean][]} frames
 * @property {number[][]} stacks each: its index, its call site or -1, how many frames it shares
 *   with the row before, then its other frames
 * @property {[comm: string, tid: number, host: string, begin: number, end: number][]} threads
 * @property {WaitRow[]} waits
 * @property {SpanRow[]} spans
 * @property {string[]} words names of threads, states and reasons
 *
 * @typedef {{title: string, origin: string, runs: Run[]}} Embedded A diff has two runs.
 */

/**
 * @typedef {{start: number, depth: number, userDepth: number, site: number}} Stack See labelsOf.
 * @typedef {{name: string, stack: Stack, ns: number}} Waker
 * @typedef {{comm: string, tid: number, host: string, begin: number, end: number, spans: Span[]}} Thread
 *
 * @typedef {object} Wait
 * @property {number} index
 * @property {Thread} thread
 * @property {string} comm
 * @property {number} commLabel
 * @property {string} state
 * @property {string} reason
 * @property {number} rank of the reason, which gives its colour
 * @property {boolean} idle
 * @property {boolean} bystander of a process that is no part of the recorded command
 * @property {boolean} before from the first run of a diff
 * @property {Stack} stack
 * @property {number} ns
 * @property {number} runqueue
 * @property {number} count
 * @property {number} longest
 * @property {Waker[]} wakers
 *
 * @typedef {object} Span
 * @property {Wait} wait
 * @property {number} begin
 * @property {number} woken
 * @property {number} end
 * @property {number} weight
 * @property {boolean} sampled stands for many short waits
 * @property {Waker} [waker]
 * @property {Thread} [wakerThread]
 *
 * @typedef {"thread" | "user" | "kernel"} LabelKind
 */

/** @type {Stack} */
const NO_STACK = { start: 0, depth: 0, userDepth: 0, site: -1 };

const FIRST_WAKER = 11;

export class Profile {
  /** @type {{name: string, kind: LabelKind}[]} All that a box of the flame graph can say. */
  labels = [];
  /** @type {Wait[]} */
  waits = [];
  /** @type {Thread[]} */
  threads = [];
  /** @type {string[]} In the order of their ranks. */
  reasons = [];
  /** @type {Map<string, number>} */
  #labelIds = new Map();
  #used = 0;

  /** @param {Embedded} embedded */
  constructor({ title, origin, runs }) {
    this.title = title;
    this.origin = origin;
    this.isDiff = runs.length > 1;
    this.runs = runs.map(({ path, gaps, duration, cut, lost, spansDropped }) => {
      return { path, gaps, duration, cut, lost, spansDropped };
    });
    let room = 0;
    for (const run of runs) for (const row of run.stacks) room += row[2] + row.length - 3;
    /** The frames of all stacks, one after another. */
    this.storage = new Int32Array(room);
    runs.forEach((run, i) => this.#addRun(run, i < runs.length - 1));
    this.#rankReasons();

    const column = (/** @type {(wait: Wait) => number} */ field) =>
      new Int32Array(this.waits.map(field));
    /** Flat copies by wait, for the loops that read every wait at every depth. */
    this.columns = {
      start: column((wait) => wait.stack.start),
      depth: column((wait) => wait.stack.depth),
      userDepth: column((wait) => wait.stack.userDepth),
      comm: column((wait) => wait.commLabel),
      rank: column((wait) => wait.rank),
      before: column((wait) => Number(wait.before)),
    };
  }

  /**
   * Root first.
   * @param {Stack} stack
   */
  labelsOf({ start, depth }) {
    return this.storage.subarray(start, start + depth);
  }

  /**
   * @param {string} name
   * @param {LabelKind} kind
   */
  #label(name, kind) {
    const key = kind[0] + name;
    let id = this.#labelIds.get(key);
    if (id === undefined) this.#labelIds.set(key, (id = this.labels.push({ name, kind }) - 1));
    return id;
  }

  /** @param {Run} run */
  #readStacks(run) {
    const ids = run.frames.map(([name, kernel]) => this.#label(name, kernel ? "kernel" : "user"));
    const inKernel = this.labels.map(({ kind }) => kind === "kernel");
    const stacks = run.stacks.map(() => NO_STACK);
    const { storage } = this;
    let start = this.#used;
    for (const row of run.stacks) {
      let end = this.#used;
      for (let i = 0; i < row[2]; i++) storage[end++] = storage[start + i];
      for (let i = 3; i < row.length; i++) storage[end++] = ids[row[i]];
      start = this.#used;
      this.#used = end;

      let userDepth = end - start;
      while (userDepth && inKernel[storage[start + userDepth - 1]]) userDepth--;
      stacks[row[0]] = {
        start,
        depth: end - start,
        userDepth,
        site: row[1] < 0 ? -1 : ids[row[1]],
      };
    }
    return stacks;
  }

  /**
   * @param {Run} run
   * @param {boolean} before
   */
  #addRun(run, before) {
    const stacks = this.#readStacks(run);
    const first = this.waits.length;
    /** @type {Thread[]} */
    const threads = run.threads.map(([comm, tid, host, begin, end]) => ({
      comm,
      tid,
      host,
      begin,
      end,
      spans: [],
    }));
    this.threads = this.threads.concat(threads);

    // Rows are read by position: destructuring this many takes several times as long.
    const { words } = run;
    const commLabels = words.map(() => -1);
    for (const row of run.waits) {
      if (commLabels[row[1]] < 0) commLabels[row[1]] = this.#label(words[row[1]], "thread");
      /** @type {Wait} */
      const wait = {
        index: this.waits.length,
        thread: threads[row[0]],
        comm: words[row[1]],
        commLabel: commLabels[row[1]],
        state: words[row[2]],
        reason: words[row[3]],
        rank: 0,
        idle: row[4] === 1,
        bystander: row[5] === 1,
        before,
        stack: stacks[row[6]],
        ns: row[7],
        runqueue: row[8],
        count: row[9],
        longest: row[10],
        wakers: new Array((row.length - FIRST_WAKER) / 3),
      };
      for (let i = 0, at = FIRST_WAKER; at < row.length; at += 3) {
        wait.wakers[i++] = { name: words[row[at]], stack: stacks[row[at + 1]], ns: row[at + 2] };
      }
      this.waits.push(wait);
    }
    for (const row of run.spans) {
      const wait = this.waits[first + row[0]];
      wait.thread.spans.push(readSpan(row, wait, words, threads, stacks));
    }
  }

  /** Reasons with time that is not idle come first, and get the most distinct colours. */
  #rankReasons() {
    const busy = sumBy(
      this.waits,
      (wait) => wait.reason,
      (wait) => (wait.idle || wait.bystander ? 0 : wait.ns),
    );
    this.reasons = busy.map(([reason]) => reason);
    for (const wait of this.waits) wait.rank = this.reasons.indexOf(wait.reason);
  }
}

/**
 * @param {SpanRow} row
 * @param {Wait} wait
 * @param {string[]} words
 * @param {Thread[]} threads
 * @param {Stack[]} stacks
 * @returns {Span}
 */
function readSpan(row, wait, words, threads, stacks) {
  const end = row[1] + row[2];
  const wakerThread = row[7] ?? -1;
  const wakerStack = row[8] ?? -1;
  const stack = wakerStack < 0 ? NO_STACK : stacks[wakerStack];
  return {
    wait,
    begin: row[1],
    woken: end - row[3],
    end,
    weight: row[4],
    sampled: row[5] === 1,
    waker: row[6] === undefined ? undefined : { name: words[row[6]], stack, ns: row[2] - row[3] },
    wakerThread: wakerThread < 0 ? undefined : threads[wakerThread],
  };
}

/**
 * Totals by key, largest first.
 * @template Item, Key
 * @param {Iterable<Item>} items
 * @param {(item: Item) => Key} keyOf
 * @param {(item: Item) => number} amountOf
 */
export function sumBy(items, keyOf, amountOf) {
  /** @type {Map<Key, {total: number}>} */
  const sums = new Map();
  let lastKey, sum;
  for (const item of items) {
    const key = keyOf(item);
    if (!sum || key !== lastKey) sum = sums.get((lastKey = key));
    if (!sum) sums.set(key, (sum = { total: 0 }));
    sum.total += amountOf(item);
  }
  /** @type {[Key, number][]} */
  const totals = Array.from(sums, ([key, { total }]) => [key, total]);
  return totals.sort((a, b) => b[1] - a[1]);
}

/** @param {Thread} thread */
export function threadName({ comm, tid, host }) {
  return `${comm} ${tid}${host && ` on ${host}`}`;
}
