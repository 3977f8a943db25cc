// The shown waits by thread name, reason and call site: the rows of the text report.

/** @import {Profile, Wait} from "./profile.js" */
/** @import {Tree} from "./tree.js" */

/** @typedef {{heaviest: Wait, before: number, after: number}} Site Only a diff has a `before`. */

/**
 * Where a runnable thread was stopped says nothing about why.
 * @param {Wait} wait
 */
export function siteOf({ state, stack }) {
  return state === "preempted" ? -1 : stack.site;
}

/**
 * The largest, or in a diff the most changed.
 * @param {Tree} tree
 * @param {number} count
 */
export function topSites(tree, count) {
  const { weights, profile } = tree;
  /** @type {Map<number, Site>} */
  const sites = new Map();
  for (const wait of tree.waitsUnder(tree.root)) {
    const place = wait.commLabel * (profile.labels.length + 1) + siteOf(wait) + 1;
    const key = place * profile.reasons.length + wait.rank;
    let site = sites.get(key);
    if (!site) sites.set(key, (site = { heaviest: wait, before: 0, after: 0 }));
    if (wait.before) site.before += weights[wait.index];
    else site.after += weights[wait.index];
    if (weights[wait.index] > weights[site.heaviest.index]) site.heaviest = wait;
  }
  return [...sites.values()]
    .sort((a, b) => Math.abs(b.after - b.before) - Math.abs(a.after - a.before))
    .slice(0, count);
}

/**
 * @param {Profile} profile
 * @param {Wait} wait
 */
export function siteName(profile, wait) {
  const site = profile.labels[siteOf(wait)];
  return `${wait.reason}${site ? ` in ${site.name}` : ""} (${wait.comm})`;
}
