// The data that page_data.c embeds, and the form in which the rest of the page reads it.

/**
 * Rows are arrays, to keep the file small. Numbers that name things index their own run's lists.
 * @typedef {[name: string, stack: number, ns: number]} WakerRow
 * @typedef {[thread: number, comm: string, state: string, reason: string, idle: boolean,
 *   bystander: boolean, stack: number, ns: number, runqueue: number, count: number, longest: number,
 *   wakers: WakerRow[]]} WaitRow
 * @typedef {[wait: number, begin: number, length: number, runqueue: number, weight: number,
 *   sampled: boolean, wakerName?: string, wakerThread?: number, wakerStack?: number]} SpanRow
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
 *
 * @typedef {{title: string, origin: string, runs: Run[]}} Embedded A diff has two runs.
 */

/**
 * @typedef {{labels: Int32Array, userDepth: number, site: number}} Stack Root first.
 * @typedef {{name: string, stack: Stack, ns: number}} Waker
 * @typedef {{comm: string, tid: number, host: string, begin: number, end: number, spans: Span[],
 *   busy: number}} Thread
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
const NO_STACK = { labels: new Int32Array(), userDepth: 0, site: -1 };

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

  /** @param {Embedded} embedded */
  constructor({ title, origin, runs }) {
    this.title = title;
    this.origin = origin;
    this.isDiff = runs.length > 1;
    this.runs = runs.map(({ path, gaps, duration, cut, lost, spansDropped }) => {
      return { path, gaps, duration, cut, lost, spansDropped };
    });
    runs.forEach((run, i) => this.#addRun(run, i < runs.length - 1));
    this.#rankReasons();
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
    const storage = new Int32Array(run.stacks.reduce((sum, row) => sum + row[2] + row.length, 0));
    const stacks = run.stacks.map(() => NO_STACK);
    let previous = 0;
    let used = 0;
    for (const row of run.stacks) {
      const [index, site, shared] = row;
      storage.copyWithin(used, previous, previous + shared);
      previous = used;
      used += shared;
      for (let i = 3; i < row.length; i++) storage[used++] = ids[row[i]];

      const labels = storage.subarray(previous, used);
      let userDepth = labels.length;
      while (userDepth && this.labels[labels[userDepth - 1]].kind === "kernel") userDepth--;
      stacks[index] = { labels, userDepth, site: ids[site] ?? -1 };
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
      busy: 0,
    }));
    this.threads = this.threads.concat(threads);

    for (const row of run.waits) {
      const [thread, comm, state, reason, idle, bystander, stack, ...figures] = row;
      const [ns, runqueue, count, longest, wakers] = figures;
      if (!idle && !bystander) threads[thread].busy += ns;
      this.waits.push({
        index: this.waits.length,
        thread: threads[thread],
        commLabel: this.#label(comm, "thread"),
        stack: stacks[stack],
        wakers: wakers.map(([name, at, time]) => ({ name, stack: stacks[at], ns: time })),
        comm,
        state,
        reason,
        rank: 0,
        idle,
        bystander,
        before,
        ns,
        runqueue,
        count,
        longest,
      });
    }

    for (const [index, begin, length, runqueue, weight, sampled, name, by, at] of run.spans) {
      const wait = this.waits[first + index];
      const end = begin + length;
      /** @type {Span} */
      const span = { wait, begin, woken: end - runqueue, end, weight, sampled };
      if (name !== undefined) {
        span.waker = { name, stack: stacks[at ?? -1] ?? NO_STACK, ns: length - runqueue };
        span.wakerThread = threads[by ?? -1];
      }
      wait.thread.spans.push(span);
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
 * Totals by key, largest first.
 * @template Item, Key
 * @param {Iterable<Item>} items
 * @param {(item: Item) => Key} keyOf
 * @param {(item: Item) => number} amountOf
 */
export function sumBy(items, keyOf, amountOf) {
  /** @type {Map<Key, {total: number}>} */
  const sums = new Map();
  for (const item of items) {
    const key = keyOf(item);
    const sum = sums.get(key);
    if (sum) sum.total += amountOf(item);
    else sums.set(key, { total: amountOf(item) });
  }
  /** @type {[Key, number][]} */
  const totals = Array.from(sums, ([key, { total }]) => [key, total]);
  return totals.sort((a, b) => b[1] - a[1]);
}

/** @param {Thread} thread */
export function threadName({ comm, tid, host }) {
  return `${comm} ${tid}${host && ` on ${host}`}`;
}
