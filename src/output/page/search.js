// Finds what --match finds.

/** @import {Profile, Span, Stack, Wait} from "./profile.js" */

export class Search {
  /** @type {Map<string, boolean>} */
  #answers = new Map();

  /**
   * Names are full of brackets and stars, so a pattern that finds nothing is tried as plain text.
   * @param {Profile} profile
   * @param {string} query
   */
  constructor(profile, query) {
    const names = [
      ...profile.words,
      ...profile.labels.filter(({ kind }) => kind !== "reason").map(({ name }) => name),
    ];
    const pattern = compilePattern(query);
    const text = query.toLowerCase();
    const isPattern = pattern && names.some((name) => pattern.test(name));
    /** @type {(name: string) => boolean} */
    this.test = isPattern
      ? (name) => pattern.test(name)
      : (name) => name.toLowerCase().includes(text);
    this.tid = /^\d+$/.test(query) ? Number(query) : NaN;
    /** Flags, by index. */
    this.labels = Uint8Array.from(profile.labels, ({ name }) => Number(this.matches(name)));

    /** @type {Map<Stack, boolean>} */
    const stacks = new Map();
    /** @param {Wait} wait */
    const matchesWait = ({ comm, reason, label, test, phase, call, stack }) => {
      if (!stacks.has(stack)) {
        const frames = profile.labelsOf(stack, true);
        stacks.set(stack, this.matches(stack.source) || frames.some((id) => this.labels[id]));
      }
      return (
        stacks.get(stack) ||
        [comm, reason, label, test, phase, call].some((name) => this.matches(name))
      );
    };
    /** The same for the waits that match as a whole. Of others, an object or a thread may. */
    this.waits = Uint8Array.from(profile.waits, (wait) => Number(matchesWait(wait)));
  }

  /** @param {string} name */
  matches(name) {
    let answer = this.#answers.get(name);
    if (answer === undefined) this.#answers.set(name, (answer = name !== "" && this.test(name)));
    return answer;
  }

  /** @param {Span} span */
  matchesSpan({ wait, object, thread }) {
    return this.waits[wait.index] === 1 || this.matches(object) || thread.tid === this.tid;
  }
}

/** @param {string} query */
function compilePattern(query) {
  try {
    return new RegExp(query);
  } catch {
    return null; // half typed
  }
}
