// The data that page_data.c and page_answer.c embed, and the form in which the page reads it.

/**
 * Long lists are flat runs of numbers, to keep the file small; their readers below give the order.
 * A name is its place in `words`.
 * @typedef {object} Run
 * @property {string} path
 * @property {string} gaps what is missing from it, a sentence a line
 * @property {number} duration
 * @property {string} [totals] the line that the text report has; not in a diff
 * @property {number} running the time that its threads had a CPU; 0 where that is not known
 * @property {number} cpus that it may use, or 0
 * @property {[name: string, kernel: boolean][]} frames
 * @property {number[][]} stacks each: its index, its line, how many frames it shares with the one
 *   before, then its other frames, doubled and plus 1 if they are the user's
 * @property {number[]} rows
 * @property {number[]} waits
 * @property {number[]} threads
 * @property {number[]} spans
 * @property {number} notOnTimeline the time of the waits that have no span
 * @property {boolean} runsBetweenWaits
 * @property {[name: number, begin: number, end: number][]} phases
 * @property {EmbeddedAnswer} [answer]
 * @property {string} [noAnswer]
 *
 * @typedef {object} EmbeddedAnswer A diff has only the parts that are not optional.
 * @property {number} [begin]
 * @property {number} wall
 * @property {[kind: string, text: string, duration: string][]} lines as `why` or `diff` prints them
 * @property {EmbeddedStep[]} [steps] one for each of the first lines that are rows
 * @property {number[]} parts of the path, in the form of waits
 * @property {[step: number, ns: number, queued: number, words: number][]} [episodes]
 * @property {number[]} [segments]
 *
 * @typedef {{short: string, thread: number, chain?: number[][], saves: string}} EmbeddedStep
 *
 * @typedef {{title: string, origin: string, runs: Run[], words: string[]}} Embedded A diff has two.
 */

/**
 * @typedef {{start: number, depth: number, ownStart: number, ownDepth: number, source: string}} Stack
 * @typedef {{name: string, stack: Stack, ns: number}} Waker
 * @typedef {{begin: number, end: number}} Range
 *
 * @typedef {object} Group A row of the text report, or a step of `why`.
 * @property {number} index
 * @property {string} title
 * @property {string} reason
 * @property {Step} [step]
 *
 * @typedef {object} Step
 * @property {string} short
 * @property {string} mark "~" where sampling leaves its time in doubt
 * @property {string[]} details
 * @property {string} saves as `why` gives it, or ""
 * @property {Thread} [thread] of its longest stretch
 * @property {{words: string, thread: Thread, end: number}[]} chain
 *
 * @typedef {object} Thread The first of a process stands for it, and the others are its children.
 * @property {number} index
 * @property {string} label
 * @property {string} group what like commands, or a pool's threads, share
 * @property {number} tid
 * @property {number} begin
 * @property {number} end
 * @property {number} until the end of its process
 * @property {boolean} first
 * @property {boolean} bystander
 * @property {boolean} followed so that it ran wherever it did not wait
 * @property {number} ran its time on a CPU, or -1 where that was not counted
 * @property {string} ending
 * @property {string} directory
 * @property {string} host
 * @property {Thread | null} parent
 * @property {Thread[]} children
 * @property {number} from its place in `preorder`
 * @property {number} to the place after all that are below it
 * @property {Span[]} spans
 *
 * @typedef {object} Wait
 * @property {number} index
 * @property {string} comm
 * @property {string} label
 * @property {string} test
 * @property {string} phase
 * @property {string} call
 * @property {string} state
 * @property {string} reason
 * @property {number} rank of the reason, which gives its colour
 * @property {boolean} idle
 * @property {boolean} bystander of a process that is no part of the recorded command
 * @property {boolean} before from the first run of a diff
 * @property {boolean} onPath a part of the critical path, and no recorded wait
 * @property {Stack} stack
 * @property {Group} group
 * @property {number} ns
 * @property {number} runqueue
 * @property {number} count
 * @property {number} longest
 * @property {{name: string, ns: number}[]} objects
 * @property {Waker[]} wakers
 *
 * @typedef {object} Span
 * @property {number} index
 * @property {Wait} wait
 * @property {Thread} thread
 * @property {number} begin
 * @property {number} woken
 * @property {number} end
 * @property {number} weight of a sample that stands for more than itself; else 0
 * @property {string} object
 * @property {string} wakerName
 * @property {Thread | undefined} waker
 * @property {Stack} wakerStack
 *
 * @typedef {"thread" | "user" | "kernel" | "reason"} LabelKind
 */

/** @type {Stack} */
const NO_STACK = { start: 0, depth: 0, ownStart: 0, ownDepth: 0, source: "" };
/** @type {never[]} Most waits have no objects, and many no wakers. */
const NONE = [];
const SLIGHT_COMMAND_PART = 500;
/** These two have the same colours on every page. */
export const RUNNING = "cpu";
export const QUEUED = "run queue";

class Numbers {
  #at = 0;

  /**
   * @param {number[]} list
   * @param {string[]} words
   */
  constructor(list, words) {
    this.list = list;
    this.words = words;
  }

  get more() {
    return this.#at < this.list.length;
  }

  next() {
    return this.list[this.#at++];
  }

  word() {
    return this.words[this.list[this.#at++]];
  }
}

export class Profile {
  /** @type {{name: string, kind: LabelKind}[]} All that a box of the flame graph can say. */
  labels = [];
  /** @type {Wait[]} */
  waits = [];
  /** @type {Group[]} */
  groups = [];
  /** @type {Thread[]} */
  threads = [];
  /** @type {Thread[]} Each before its children. */
  preorder = [];
  /** @type {Span[]} */
  spans = [];
  /** @type {Span[]} The critical path, in order. */
  segments = [];
  /** @type {{group: Group, ns: number, queued: number, words: string}[]} */
  episodes = [];
  /** @type {string[]} In the order of their ranks. */
  reasons = [];
  /** @type {Record<LabelKind, Map<string, number>>} */
  #labelIds = { thread: new Map(), user: new Map(), kernel: new Map(), reason: new Map() };
  /** @type {Map<string, Group>} Those of the first run of a diff. */
  #groupsByKey = new Map();
  /** @type {{name: string, place: string}[]} Both runs of a diff number them alike. */
  #rows = [];
  #used = 0;

  /** @param {Embedded} embedded */
  constructor({ title, origin, runs, words }) {
    this.title = title;
    this.origin = origin;
    this.words = words;
    this.runs = runs;
    this.run = runs[runs.length - 1];
    this.isDiff = runs.length > 1;
    this.hasPath = runs.every((run) => run.answer);
    this.phases = this.run.phases.map(([name, begin, end]) => ({ name: words[name], begin, end }));
    let room = 0;
    for (const run of runs) for (const row of run.stacks) room += row[2] + row.length - 3;
    /** The frames of all stacks, one after another: all of each, and then the user's again. */
    this.storage = new Int32Array(2 * room);
    // A row that both runs have takes the later one's reason.
    for (const run of runs) this.#addRun(run, run !== this.run);
    this.#rankReasons();
    /** What the rows and the flame graph add up. */
    this.subject = this.waits.some(({ reason, onPath }) => reason === RUNNING && !onPath)
      ? "waits and running time"
      : "waits";

    const column = (/** @type {(wait: Wait) => number} */ field) => {
      const values = new Int32Array(this.waits.length);
      for (const wait of this.waits) values[wait.index] = field(wait);
      return values;
    };
    const reasonLabels = this.reasons.map((reason) => this.#label(reasonWords(reason), "reason"));
    const namesOf = this.#namer();
    /** Flat copies by wait, for the loops that read every wait at every depth. */
    this.columns = {
      start: column(({ stack }) => stack.start),
      depth: column(({ stack }) => stack.depth),
      ownStart: column(({ stack }) => stack.ownStart),
      // Where a thread was preempted says nothing of why.
      ownDepth: column(({ stack, state }) => (state === "preempted" ? 0 : stack.ownDepth)),
      outerName: column((wait) => this.#label(namesOf(wait)[0], "thread")),
      innerName: column((wait) => {
        const [, name] = namesOf(wait);
        return name ? this.#label(name, "thread") : -1;
      }),
      reason: column(({ rank }) => reasonLabels[rank]),
      rank: column(({ rank }) => rank),
      before: column(({ before }) => Number(before)),
    };
  }

  /**
   * Root first.
   * @param {Stack} stack
   * @param {boolean} all or only the user's
   */
  labelsOf({ start, depth, ownStart, ownDepth }, all) {
    return this.storage.subarray(all ? start : ownStart, all ? start + depth : ownStart + ownDepth);
  }

  /**
   * @param {string} name
   * @param {LabelKind} kind
   */
  #label(name, kind) {
    let id = this.#labelIds[kind].get(name);
    if (id === undefined)
      this.#labelIds[kind].set(name, (id = this.labels.push({ name, kind }) - 1));
    return id;
  }

  /**
   * @param {string} key
   * @param {Omit<Group, "index">} fields
   */
  #group(key, fields) {
    const known = this.#groupsByKey.get(key);
    if (known) return Object.assign(known, fields);
    const group = { index: this.groups.length, ...fields };
    this.groups.push(group);
    if (this.isDiff) this.#groupsByKey.set(key, group);
    return group;
  }

  /**
   * @param {Run} run
   * @param {boolean} before
   */
  #addRun(run, before) {
    const stacks = this.#readStacks(run);
    for (const numbers = new Numbers(run.rows, this.words); numbers.more;) {
      this.#rows.push({ name: numbers.word(), place: numbers.word() });
    }
    /** @type {Group[]} */
    const groups = [];
    const waits = this.#readWaits(run.waits, stacks, before, false, (number, reason) => {
      const { name, place } = this.#rows[number];
      const title = `${reasonWords(reason)}${place && ` in ${place}`}, ${name}`;
      return (groups[number] ??= this.#group(`row ${number}`, { title, reason }));
    });
    this.#readThreads(run);
    this.#readSpans(run, waits, stacks);
    if (run.answer && this.hasPath) this.#readAnswer(run.answer, stacks, before);
  }

  /** @param {Run} run */
  #readStacks(run) {
    const ids = run.frames.map(([name, kernel]) => this.#label(name, kernel ? "kernel" : "user"));
    const stacks = run.stacks.map(() => NO_STACK);
    const { storage } = this;
    /** @type {number[]} */
    const frames = [];
    for (const row of run.stacks) {
      frames.length = row[2];
      for (let i = 3; i < row.length; i++) frames.push(row[i]);
      const start = this.#used;
      for (const frame of frames) storage[this.#used++] = ids[frame >> 1];
      const ownStart = this.#used;
      for (const frame of frames) if (frame & 1) storage[this.#used++] = ids[frame >> 1];
      const ownDepth = this.#used - ownStart;
      stacks[row[0]] = {
        start,
        depth: frames.length,
        ownStart,
        ownDepth,
        source: this.words[row[1]],
      };
    }
    return stacks;
  }

  /**
   * @param {number[]} list
   * @param {Stack[]} stacks
   * @param {boolean} before
   * @param {boolean} onPath
   * @param {(number: number, reason: string) => Group} groupOf
   */
  #readWaits(list, stacks, before, onPath, groupOf) {
    const first = this.waits.length;
    for (const n = new Numbers(list, this.words); n.more;) {
      const comm = n.word(),
        label = n.word(),
        test = n.word(),
        phase = n.word(),
        call = n.word();
      const state = n.word(),
        reason = n.word(),
        flags = n.next();
      const stack = stacks[n.next()] ?? NO_STACK,
        group = groupOf(n.next(), reason);
      const ns = n.next(),
        runqueue = n.next(),
        count = n.next(),
        longest = ns - n.next();
      const objects = several(n.next(), () => ({ name: n.word(), ns: n.next() }));
      const wakers = several(n.next(), () => ({
        name: n.word(),
        stack: stacks[n.next()],
        ns: n.next(),
      }));
      const idle = Boolean(flags & 1),
        bystander = Boolean(flags & 2),
        index = this.waits.length;
      // prettier-ignore
      this.waits.push({
        index, comm, label, test, phase, call, state, reason, rank: 0, idle, bystander, before,
        onPath, stack, group, ns, runqueue, count, longest, objects, wakers,
      });
    }
    return this.waits.slice(first);
  }

  /** @param {Run} run */
  #readThreads(run) {
    const { threads, preorder } = this;
    const parents = [];
    for (const n = new Numbers(run.threads, this.words); n.more;) {
      const label = n.word(),
        group = n.word(),
        tid = n.next();
      parents.push(n.next());
      const begin = n.next(),
        end = begin + n.next(),
        until = end + n.next(),
        flags = n.next(),
        ran = n.next();
      // prettier-ignore
      threads.push({
        index: threads.length, label, group, tid, begin, end, until, first: Boolean(flags & 1),
        bystander: Boolean(flags & 2), ran, followed: run.runsBetweenWaits && ran >= 0,
        ending: n.word(), directory: n.word(), host: n.word(), parent: null, children: [],
        from: 0, to: 0, spans: [],
      });
    }
    parents.forEach((parent, i) =>
      (threads[i].parent = threads[parent] ?? null)?.children.push(threads[i]),
    );
    for (const pending = threads.filter(({ parent }) => !parent); pending.length;) {
      const thread = /** @type {Thread} */ (pending.pop());
      thread.to = preorder.push(thread);
      thread.from = thread.to - 1;
      for (const child of thread.children) pending.push(child);
    }
    for (const { parent, to } of preorder.toReversed())
      if (parent) parent.to = Math.max(parent.to, to);
  }

  /**
   * @param {Run} run
   * @param {Wait[]} waits
   * @param {Stack[]} stacks
   */
  #readSpans(run, waits, stacks) {
    const { threads, spans } = this;
    for (const n = new Numbers(run.spans, this.words); n.more;) {
      const wait = waits[n.next()],
        thread = threads[n.next()],
        begin = n.next(),
        end = begin + n.next();
      // prettier-ignore
      const span = {
        index: spans.length, wait, thread, begin, end, woken: end - n.next(), weight: n.next(),
        object: n.word(), wakerName: n.word(), waker: threads[n.next()],
        wakerStack: stacks[n.next()] ?? NO_STACK,
      };
      spans.push(span);
      thread.spans.push(span);
      thread.followed = run.runsBetweenWaits;
    }
  }

  /**
   * @param {EmbeddedAnswer} answer
   * @param {Stack[]} stacks
   * @param {boolean} before
   */
  #readAnswer(answer, stacks, before) {
    const { threads, words } = this;
    /** @type {{title: string, duration: string, details: string[]}[]} */
    const told = [];
    for (const [kind, text, duration] of answer.lines) {
      if (kind === "row") told.push({ title: text, duration, details: [] });
      if (kind === "detail") told.at(-1)?.details.push(text);
    }
    /** @type {Group[]} */
    const groups = [];
    /** @type {(number: number, reason: string) => Group} */
    const groupOf = (number, reason) => {
      if (groups[number]) return groups[number];
      const rest = { title: "in many smaller steps", duration: "", details: [] };
      const isRest = answer.steps && !answer.steps[number];
      const { title, duration, details } = isRest ? rest : told[number];
      const { short = "", thread = -1, saves = "", chain = [] } = answer.steps?.[number] ?? {};
      const links = chain.map(([text, who, end]) => ({
        words: words[text],
        thread: threads[who],
        end,
      }));
      const mark = duration.startsWith("~") ? "~" : "";
      const step = { short, mark, details, saves, thread: threads[thread], chain: links };
      return (groups[number] = this.#group(`step ${number}`, {
        title,
        reason: isRest ? "" : reason,
        step,
      }));
    };
    const parts = this.#readWaits(answer.parts, stacks, before, true, groupOf);
    for (const [number, ns, queued, text] of answer.episodes ?? []) {
      this.episodes.push({ group: groupOf(number, ""), ns, queued, words: words[text] });
    }

    let end = answer.begin ?? 0;
    for (const n = new Numbers(answer.segments ?? [], words); n.more;) {
      const wait = parts[n.next()],
        thread = threads[n.next()],
        begin = end;
      end += n.next();
      // prettier-ignore
      this.segments.push({
        index: -1, wait, thread, begin, end, woken: wait.runqueue ? begin : end, weight: 0,
        object: wait.objects[0]?.name ?? "", wakerName: "", waker: undefined, wakerStack: NO_STACK,
      });
    }
  }

  /**
   * The names above a wait's frames: a program and then its command, or a command and then its
   * thread. Commands too small for a box of their own share one, so that their frames still add up.
   */
  #namer() {
    const totalsBy = (/** @type {"comm" | "label"} */ key) =>
      new Map(
        sumBy(
          this.waits,
          (wait) => wait[key],
          (wait) => wait.ns,
        ),
      );
    const [byComm, byLabel] = [totalsBy("comm"), totalsBy("label")];
    return (/** @type {Wait} */ { comm, label }) => {
      if (!label || label === comm) return [comm];
      if (!label.startsWith(comm)) return [label, comm];
      const isSlight = (byLabel.get(label) ?? 0) < (byComm.get(comm) ?? 0) / SLIGHT_COMMAND_PART;
      return [comm, isSlight ? "[smaller commands]" : label];
    };
  }

  /** Reasons with time that is not idle come first, and get the most distinct colours. */
  #rankReasons() {
    const busy = sumBy(
      this.waits,
      (wait) => wait.reason,
      (wait) => (wait.idle || wait.bystander ? 0 : wait.ns),
    );
    this.reasons = [...new Set([RUNNING, QUEUED, ...busy.map(([reason]) => reason)])];
    for (const wait of this.waits) wait.rank = this.reasons.indexOf(wait.reason);
  }
}

/**
 * @template Item
 * @param {number} count
 * @param {() => Item} read
 * @returns {Item[]}
 */
function several(count, read) {
  if (!count) return NONE;
  const items = new Array(count);
  for (let i = 0; i < count; i++) items[i] = read();
  return items;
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

/** @param {string} reason */
export function reasonWords(reason) {
  return reason === RUNNING ? "running" : reason;
}

/** @param {Thread} thread */
export function threadName({ label, tid, host, first }) {
  return `${label} (${first ? "pid" : "thread"} ${tid}${host && ` on ${host}`})`;
}

/**
 * @param {Thread} thread
 * @param {Thread} top
 */
export function isWithin(thread, top) {
  return thread.from >= top.from && thread.from < top.to;
}

/**
 * @param {Range} one
 * @param {Range} other
 */
export function overlapOf(one, other) {
  return Math.min(one.end, other.end) - Math.max(one.begin, other.begin);
}
