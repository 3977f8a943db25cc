// The page's state, and every way to change it. The views read it and call back.

import { showChanges } from "./changes.js";
import { bindControls, updateControls } from "./controls.js";
import { showDetails } from "./details.js";
import { byId } from "./dom.js";
import { Facet } from "./facets.js";
import { Filter } from "./filter.js";
import { Flame } from "./flame.js";
import { showOverview } from "./overview.js";
import { Profile } from "./profile.js";
import { siteOf } from "./sites.js";
import { Theme } from "./theme.js";
import { Timeline } from "./timeline.js";
import { Tree } from "./tree.js";

/** @import {FacetKey} from "./filter.js" */
/** @import {Span, Thread, Wait} from "./profile.js" */
/** @import {TreeNode} from "./tree.js" */

export class App {
  shape = { inverted: false, kernel: true };
  /** @type {Span | null} While there is one, the side panel shows it and not the frame. */
  span = null;

  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.theme = new Theme(() => this.#rebuild());
    this.filter = new Filter(profile);
    this.tree = new Tree(profile, this.filter.weights(), this.shape);
    /** @type {TreeNode} */
    this.zoomed = this.tree.root;
    /** @type {TreeNode} */
    this.selected = this.tree.root;

    this.flame = new Flame(this);
    this.timeline = new Timeline(this);
    this.facets = [
      new Facet(this, "reason", "Reason"),
      new Facet(this, "comm", "Thread"),
      new Facet(this, "state", "State"),
    ];
    showOverview(profile);
    bindControls(this);
    this.#showFilter();
    this.#showAll();
  }

  /** @param {TreeNode} node */
  select(node) {
    this.selected = node;
    this.span = null;
    this.#showSelection();
  }

  /** @param {Span} span */
  selectSpan(span) {
    this.span = span;
    this.#showSelection();
  }

  /** @param {TreeNode} node */
  zoomTo(node) {
    this.zoomed = node;
    this.flame.layOut();
    this.select(node);
    updateControls(this);
  }

  /**
   * Zooms to the function that a wait is in.
   * @param {Wait} wait
   */
  showSite(wait) {
    const labels = this.profile.labelsOf(wait.stack);
    if (this.shape.inverted) this.toggleShape("inverted");
    const frames = labels.subarray(0, labels.lastIndexOf(siteOf(wait)) + 1);
    this.zoomTo(this.tree.find([wait.commLabel, ...frames]));
    this.flame.reveal(this.zoomed);
    this.flame.surface.host.focus();
  }

  /** @param {string} query */
  search(query) {
    const filtering = this.filter.onlyMatches;
    this.filter.search(query);
    if (filtering) return this.#rebuild();
    updateControls(this);
    this.flame.surface.invalidate();
  }

  /** @param {keyof App["shape"]} key */
  toggleShape(key) {
    this.shape[key] = !this.shape[key];
    if (this.shape.inverted || key === "inverted") this.zoomed = this.selected = this.tree.root;
    this.#reshape(this.tree.weights);
  }

  /** @param {"idle" | "bystanders" | "onlyMatches"} key */
  toggleFilter(key) {
    this.filter[key] = !this.filter[key];
    this.#rebuild();
  }

  /**
   * @param {FacetKey} key
   * @param {string} value
   */
  toggleChoice(key, value) {
    const chosen = this.filter.chosen[key];
    if (!chosen.delete(value)) chosen.add(value);
    this.span = null;
    this.#rebuild();
  }

  /** @param {Thread} thread */
  toggleThread(thread) {
    this.filter.thread = this.filter.thread === thread ? null : thread;
    this.#rebuild();
  }

  /** @param {Filter["range"]} range */
  setRange(range) {
    this.filter.setRange(range);
    this.#rebuild();
  }

  reset() {
    this.filter.clear();
    this.zoomed = this.selected = this.tree.root;
    this.span = null;
    this.#rebuild();
  }

  #rebuild() {
    this.#showFilter();
    this.#reshape(this.filter.weights());
  }

  #showFilter() {
    for (const facet of this.facets) facet.update();
    this.timeline.update();
  }

  /**
   * The zoom and the selection stay, as far as the new tree has them.
   * @param {Float64Array} weights
   */
  #reshape(weights) {
    this.tree = new Tree(this.profile, weights, this.shape);
    this.zoomed = this.tree.find(this.zoomed.path);
    this.selected = this.tree.find(this.selected.path);
    this.#showAll();
  }

  #showAll() {
    updateControls(this);
    if (this.profile.isDiff) showChanges(this);
    this.flame.layOut();
    this.#showSelection();
  }

  #showSelection() {
    showDetails(this);
    this.flame.surface.invalidate();
    this.timeline.surface.invalidate();
  }
}

new App(new Profile(JSON.parse(byId("data").textContent ?? "")));
