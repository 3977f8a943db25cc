// The call tree of the shown waits. A node is a range of one array of waits, and is split into its
// children only when they are asked for: a view costs what it draws, not what the profile holds.

/** @import {Profile} from "./profile.js" */

const NO_LABEL = -1;
/** A frame takes a reason's colour where at least this much of its time has that reason. */
const DOMINANT_SHARE = 0.8;

export class TreeNode {
  /** The range of the tree's order that lies under this node. */
  begin = 0;
  end = 0;
  weight = 0;
  /** The part of the weight that is from the first run of a diff. */
  before = 0;
  /** The weight to its left in the graph. */
  offset = 0;
  depth = 0;
  /** @type {TreeNode[] | null} */
  children = null;
  /** @type {number | null} */
  rank = null;

  /**
   * @param {TreeNode | null} parent
   * @param {number} label
   */
  constructor(parent, label) {
    this.parent = parent;
    this.label = label;
    if (parent) this.depth = parent.depth + 1;
  }

  get after() {
    return this.weight - this.before;
  }

  /** @returns {number[]} the labels from under the root down to here */
  get path() {
    const labels = [];
    for (let node = /** @type {TreeNode} */ (this); node.parent; node = node.parent) {
      labels.push(node.label);
    }
    return labels.reverse();
  }
}

export class Tree {
  root = new TreeNode(null, NO_LABEL);

  /**
   * @param {Profile} profile
   * @param {Float64Array} weights by wait
   * @param {{inverted: boolean, allFrames: boolean}} shape
   */
  constructor(profile, weights, { inverted, allFrames }) {
    this.profile = profile;
    this.weights = weights;
    this.inverted = inverted;
    this.order = new Int32Array(weights.length);
    /** Scratch for #split: each wait's next label, each label's child, and the new order. */
    this.labels = new Int32Array(weights.length);
    this.childOfLabel = new Int32Array(profile.labels.length + 1).fill(-1);
    this.sorted = new Int32Array(weights.length);
    this.allFrames = allFrames;

    let count = 0;
    for (let wait = 0; wait < weights.length; wait++) if (weights[wait]) this.order[count++] = wait;
    this.root.end = count;
    this.#weigh(this.root);
  }

  /** @param {TreeNode} node */
  #weigh(node) {
    const { order, weights } = this;
    const { before } = this.profile.columns;
    let [all, earlier] = [0, 0];
    for (let i = node.begin; i < node.end; i++) {
      all += weights[order[i]];
      earlier += weights[order[i]] * before[order[i]];
    }
    node.weight = all;
    node.before = earlier;
  }

  /**
   * Notes each wait's next label in `labels`, and tells whether they are all the same. A wait's
   * path is one name or two, and its frames; or the reverse. The user's
   * frames end in the reason, since they do not show it.
   * @param {TreeNode} node
   */
  #readLabels({ begin, end, depth: step }) {
    const { order, labels, inverted, allFrames } = this;
    const { storage, columns } = this.profile;
    const { outerName, innerName, reason } = columns;
    const [start, depth] = allFrames
      ? [columns.start, columns.depth]
      : [columns.ownStart, columns.ownDepth];
    let differences = 0;
    for (let i = begin; i < end; i++) {
      const wait = order[i];
      const head = innerName[wait] < 0 ? 1 : 2;
      const length = head + depth[wait] + (allFrames && depth[wait] ? 0 : 1);
      const at = inverted ? length - 1 - step : step;
      if (step >= length) labels[i] = NO_LABEL;
      else if (at < head) labels[i] = at ? innerName[wait] : outerName[wait];
      else labels[i] = at - head < depth[wait] ? storage[start[wait] + at - head] : reason[wait];
      differences |= labels[i] ^ labels[begin];
    }
    return !differences;
  }

  /**
   * Heaviest first.
   * @param {TreeNode} node
   */
  children(node) {
    return (node.children ??= this.#split(node));
  }

  /**
   * A counting sort of the node's range. Waits that end here are under no child.
   * @param {TreeNode} node
   */
  #split(node) {
    const { order, sorted, labels, childOfLabel } = this;
    if (node.begin === node.end) return [];
    if (this.#readLabels(node)) {
      if (labels[node.begin] === NO_LABEL) return [];
      const { begin, end, weight, before, offset } = node;
      const only = new TreeNode(node, labels[begin]);
      return [Object.assign(only, { begin, end, weight, before, offset })];
    }

    /** @type {TreeNode[]} */
    const found = [];
    for (let i = node.begin; i < node.end; i++) {
      if (childOfLabel[labels[i] + 1] < 0) {
        childOfLabel[labels[i] + 1] = found.push(new TreeNode(node, labels[i])) - 1;
      }
      found[childOfLabel[labels[i] + 1]].end++;
    }
    let at = node.begin;
    for (const child of found) {
      const size = child.end;
      child.begin = child.end = at;
      at += size;
    }
    for (let i = node.begin; i < node.end; i++)
      sorted[found[childOfLabel[labels[i] + 1]].end++] = order[i];
    order.set(sorted.subarray(node.begin, node.end), node.begin);
    for (const child of found) {
      childOfLabel[child.label + 1] = -1;
      this.#weigh(child);
    }

    const children = found.filter((child) => child.label !== NO_LABEL);
    let offset = node.offset;
    for (const child of children.sort((a, b) => b.weight - a.weight || a.label - b.label)) {
      child.offset = offset;
      offset += child.weight;
    }
    return children;
  }

  /**
   * The deepest node along a path of labels that this tree has.
   * @param {number[]} path
   */
  find(path) {
    let node = this.root;
    for (const label of path) {
      const child = this.children(node).find((candidate) => candidate.label === label);
      if (!child) break;
      node = child;
    }
    return node;
  }

  /**
   * The time of the marked waits under the node.
   * @param {TreeNode} node
   * @param {Uint8Array | Float64Array | null} marks by wait
   */
  markedUnder({ begin, end }, marks) {
    let sum = 0;
    for (let i = begin; marks && i < end; i++)
      if (marks[this.order[i]]) sum += this.weights[this.order[i]];
    return sum;
  }

  /**
   * The deepest node that has all the marked waits, and their time.
   * @param {Uint8Array | null} marks
   */
  holding(marks) {
    const weight = this.markedUnder(this.root, marks);
    let node = this.root;
    for (
      let child;
      weight && (child = this.children(node).find((one) => this.markedUnder(one, marks) >= weight));
    )
      node = child;
    return { node, weight };
  }

  /**
   * By wait: 1 for those under the node.
   * @param {TreeNode} node
   */
  flagsUnder(node) {
    const flags = new Uint8Array(this.weights.length);
    for (let i = node.begin; i < node.end; i++) flags[this.order[i]] = 1;
    return flags;
  }

  /**
   * The rank of the reason for most of the node's time, or -1 where there is no such reason.
   * @param {TreeNode} node
   */
  rankOf(node) {
    if (node.rank !== null) return node.rank;
    if (node.parent?.rank != null && node.parent.weight === node.weight) {
      return (node.rank = node.parent.rank);
    }
    const { order, weights } = this;
    const { rank } = this.profile.columns;
    const sums = new Float64Array(this.profile.reasons.length);
    for (let i = node.begin; i < node.end; i++) sums[rank[order[i]]] += weights[order[i]];
    return (node.rank = sums.findIndex((sum) => sum >= DOMINANT_SHARE * node.weight));
  }

  /** @param {TreeNode} node */
  nameOf(node) {
    return node.parent ? this.profile.labels[node.label].name : "all";
  }
}
