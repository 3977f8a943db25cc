// Turns a view into the page. Every part of the page reads this, and asks it for another view.

import { showAnswer, showSteps } from "./answer.js";
import { bindControls, updateControls } from "./controls.js";
import { showDetails } from "./details.js";
import { byId } from "./dom.js";
import { Facet } from "./facets.js";
import { Filter, FILTER_KEYS } from "./filter.js";
import { Flame } from "./flame.js";
import { showHeader, showTotals } from "./overview.js";
import { Profile } from "./profile.js";
import { RowTable } from "./row_table.js";
import { Theme } from "./theme.js";
import { Timeline } from "./timeline.js";
import { Tree } from "./tree.js";
import { FIRST_VIEW, readView, writeView } from "./view.js";

/** @import {Group, Span, Thread} from "./profile.js" */
/** @import {TreeNode} from "./tree.js" */
/** @import {View} from "./view.js" */

/** @typedef {{group?: Group, span?: Span, thread?: Thread, node?: TreeNode}} Selected One at most. */

/** A step or a row with less of the flame graph than this would be hard to find in it. */
const VISIBLE_SHARE = 0.05;

export class App {
  view = readView();
  /** @type {Selected} */
  selected = {};
  /** @type {Uint8Array | null} By wait: those of the selected step, row or frame. */
  marks = null;

  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.theme = new Theme(() => this.#show(() => true));
    this.filter = new Filter(profile, this.view);
    this.tree = this.#makeTree();
    /** @type {TreeNode} */
    this.zoomed = this.tree.root;
    this.flame = new Flame(this);
    this.timeline = new Timeline(this);
    this.steps = new RowTable(this, "steps", true);
    this.largest = new RowTable(this, "largest", false);
    this.facets = [
      new Facet(this, "reason", "Reason"),
      new Facet(this, "comm", "Thread"),
      new Facet(this, "state", "State"),
    ];
    showHeader(profile);
    showAnswer(this);
    bindControls(this);
    addEventListener("popstate", () => this.#take(readView()));
    this.#show(() => true);
  }

  get onPath() {
    return Boolean(this.view.path) && this.profile.segments.length > 0;
  }

  /**
   * @param {Partial<View>} changes
   * @param {boolean} [minor] as a letter or an arrow key is: Back does not stop at each
   */
  set(changes, minor = false) {
    const view = { ...this.view, ...changes };
    writeView(view, minor);
    this.#take(view);
  }

  /** @param {keyof View} key */
  toggle(key) {
    const reshapes = key === "invert" || key === "frames" || key === "path";
    const selected = reshapes && this.selected.node ? "" : this.view.selected;
    this.set({ [key]: this.view[key] ? "" : "1", selected, ...(reshapes && { zoom: "" }) });
  }

  reset() {
    this.set({ ...FIRST_VIEW, theme: this.view.theme });
  }

  /** @param {Group} group */
  selectGroup(group) {
    this.set({
      selected: `group.${group.index}`,
      path: group.step && !this.profile.isDiff ? "1" : "",
      zoom: "",
      closed: "",
    });
    const { node, weight } = this.tree.holding(this.marks);
    // On a narrow screen the details have come up, perhaps over the row.
    document.activeElement?.closest(".row")?.scrollIntoView({ block: "nearest" });
    if (weight && weight < VISIBLE_SHARE * this.tree.root.weight)
      this.set({ zoom: node.path.join(".") }, true);
  }

  /**
   * @param {TreeNode} node
   * @param {boolean} zoom
   */
  selectNode(node, zoom) {
    const selected = node.parent ? ["frame", ...node.path].join(".") : "";
    this.set({ selected, ...(zoom && { zoom: node.path.join(".") }) }, !zoom);
  }

  /** @param {View} view */
  #take(view) {
    const old = this.view;
    /** @param {(keyof View)[]} keys */
    const changed = (keys) => keys.some((key) => view[key] !== old[key]);
    this.view = view;
    if (changed(FILTER_KEYS)) this.filter = new Filter(this.profile, view);
    if (changed([...FILTER_KEYS, "path", "frames", "invert"])) this.tree = this.#makeTree();
    this.#show(changed);
  }

  #makeTree() {
    const shape = { inverted: Boolean(this.view.invert), allFrames: Boolean(this.view.frames) };
    return new Tree(this.profile, this.filter.weights(this.onPath), shape);
  }

  #findSelected() {
    const { profile, tree } = this;
    const [kind, ...numbers] = this.view.selected.split(".");
    const first = Number(numbers[0]);
    const node = kind === "frame" ? tree.find(numbers.map(Number)) : undefined;
    const group = kind === "group" ? profile.groups[first] : undefined;
    this.selected = {
      group,
      node: node?.parent ? node : undefined,
      span: kind === "span" ? profile.spans[first] : undefined,
      thread: kind === "thread" ? profile.threads[first] : undefined,
    };
    this.marks = node?.parent ? tree.flagsUnder(node) : null;
    if (group) this.marks = Uint8Array.from(profile.waits, (wait) => Number(wait.group === group));
    this.zoomed = tree.find(this.view.zoom ? this.view.zoom.split(".").map(Number) : []);
  }

  /** @param {(keys: (keyof View)[]) => boolean} changed */
  #show(changed) {
    this.theme.choose(this.view.theme);
    this.#findSelected();
    if (changed([...FILTER_KEYS, "path", "theme"])) {
      showTotals(this);
      for (const part of [...this.facets, this.steps, this.largest]) part.update();
    }
    showSteps(this);
    for (const table of [this.steps, this.largest]) table.showSelection();
    updateControls(this);
    this.timeline.update(changed(["selected"]));
    this.flame.layOut();
    showDetails(this);
  }
}

new App(new Profile(JSON.parse(byId("data").textContent ?? "")));
