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
   * @param {{inverted: boolean, kernel: boolean}} shape
   */
  constructor(profile, weights, { inverted, kernel }) {
    this.profile = profile;
    this.weights = weights;
    this.inverted = inverted;
    this.kernel = kernel;
    this.order = new Int32Array(weights.length);
    /** Scratch for #split: each wait's child, each label's child, and the new order. */
    this.childOfWait = new Int32Array(weights.length);
    this.childOfLabel = new Int32Array(profile.labels.length + 1).fill(-1);
    this.sorted = new Int32Array(weights.length);
    /** By wait, and flat, since #split reads them for every wait at every depth. */
    this.depths = new Int32Array(weights.length);
    this.befores = new Float64Array(weights.length);

    for (const { index, stack, before } of profile.waits) {
      if (!weights[index]) continue;
      this.depths[index] = kernel ? stack.labels.length : stack.userDepth;
      this.befores[index] = before ? weights[index] : 0;
      this.order[this.root.end++] = index;
      this.root.weight += weights[index];
      this.root.before += this.befores[index];
    }
  }

  /**
   * A wait's path is its thread's name and then its frames, or the reverse.
   * @param {number} index of the wait
   * @param {number} step along the path
   */
  #labelAt(index, step) {
    const depth = this.depths[index];
    if (step > depth) return NO_LABEL;
    const at = this.inverted ? depth - step : step;
    const wait = this.profile.waits[index];
    return at ? wait.stack.labels[at - 1] : wait.commLabel;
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
    const { order, sorted, childOfWait, childOfLabel, weights, befores } = this;
    /** @type {TreeNode[]} */
    const found = [];
    for (let i = node.begin; i < node.end; i++) {
      const wait = order[i];
      const label = this.#labelAt(wait, node.depth);
      if (childOfLabel[label + 1] < 0) {
        childOfLabel[label + 1] = found.push(new TreeNode(node, label)) - 1;
      }
      const child = found[(childOfWait[i] = childOfLabel[label + 1])];
      child.weight += weights[wait];
      child.before += befores[wait];
      child.end++;
    }

    let at = node.begin;
    for (const child of found) {
      childOfLabel[child.label + 1] = -1;
      const size = child.end;
      child.begin = child.end = at;
      at += size;
    }
    for (let i = node.begin; i < node.end; i++) sorted[found[childOfWait[i]].end++] = order[i];
    for (let i = node.begin; i < node.end; i++) order[i] = sorted[i];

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

  /** @param {TreeNode} node */
  waitsUnder(node) {
    const waits = [];
    for (let i = node.begin; i < node.end; i++) waits.push(this.profile.waits[this.order[i]]);
    return waits;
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
    const sums = this.profile.reasons.map(() => 0);
    for (let i = node.begin; i < node.end; i++) {
      sums[this.profile.waits[this.order[i]].rank] += this.weights[this.order[i]];
    }
    return (node.rank = sums.findIndex((sum) => sum >= DOMINANT_SHARE * node.weight));
  }

  /** @param {TreeNode} node */
  nameOf(node) {
    return node.parent ? this.profile.labels[node.label].name : "all";
  }
}
