// The side panel: the figures, wakers and stack of the selected frame or wait.

import { byId, element, shareCells } from "./dom.js";
import { changeClass, formatChange, formatCount, formatDuration, formatShare } from "./format.js";
import { sumBy, threadName } from "./profile.js";
import { siteName, topSites } from "./sites.js";

/** @import {App} from "./app.js" */
/** @import {Profile, Span, Stack, Wait, Waker} from "./profile.js" */
/** @import {TreeNode} from "./tree.js" */

const LISTED_WAKERS = 6;
const LISTED_SITES = 8;

/** @param {App} app */
export function showDetails(app) {
  const parts = app.span ? spanDetails(app.profile, app.span) : nodeDetails(app, app.selected);
  byId("details").replaceChildren(...parts);
}

/**
 * @param {Profile} profile
 * @param {Span} span
 */
function spanDetails(profile, { wait, begin, woken, end, weight, sampled, waker }) {
  /** @type {[string, string][]} */
  const facts = [
    ["State", wait.state + (wait.idle ? ", idle" : "")],
    ["Began at", formatDuration(begin, 1e3)],
    ["Waiting for a CPU", formatDuration(end - woken)],
  ];
  if (sampled) facts.push(["A sample; it stands for", formatDuration(weight)]);
  return [
    element("h2", "", threadName(wait.thread)),
    headline(formatDuration(end - begin), wait.reason),
    factList(facts),
    ...wakerSection(profile, waker ? [waker] : [], true),
    element("h3", "", "Stack"),
    stackList(profile, wait.stack),
  ];
}

/**
 * @param {App} app
 * @param {TreeNode} node
 */
function nodeDetails(app, node) {
  const { profile, tree, filter } = app;
  const title = element("h2", "", node.parent ? tree.nameOf(node) : "All that is shown");
  const all = tree.waitsUnder(node);
  if (!all.length) return [title, element("p", "muted", "There are no such waits.")];

  // A diff describes the later run, unless the waits are gone from it.
  const waits = profile.isDiff ? all.filter((wait) => wait.before === !node.after) : all;
  const heaviest = waits.reduce((a, b) => (tree.weights[b.index] > tree.weights[a.index] ? b : a));
  /** @param {Wait} wait */
  const shareOf = (wait) => tree.weights[wait.index] / wait.ns;
  const facts = waitFacts(waits, shareOf, Boolean(filter.range));
  const stack = [
    element("h3", "", waits.length > 1 ? "Heaviest stack" : "Stack"),
    stackList(profile, heaviest.stack),
  ];
  const change = node.after - node.before;
  if (profile.isDiff) {
    facts.unshift(["Before", formatDuration(node.before)], ["After", formatDuration(node.after)]);
  }
  return [
    title,
    profile.isDiff
      ? headline(formatChange(change, formatDuration), "", changeClass(change))
      : headline(formatDuration(node.weight), formatShare(node.weight, tree.root.weight)),
    factList(facts),
    ...(node.parent || profile.isDiff ? [] : siteSection(app)),
    ...wakerSection(profile, mergeWakers(waits, shareOf), node.parent !== null),
    ...(node.parent ? stack : []),
  ];
}

/** @param {App} app */
function siteSection(app) {
  const { profile, tree, theme } = app;
  const rows = topSites(tree, LISTED_SITES).map(({ heaviest, after }) => {
    const cells = shareCells({
      name: siteName(profile, heaviest),
      figure: formatDuration(after),
      share: after / tree.root.weight,
      color: theme.solid(heaviest.rank),
    });
    const button = element("button", "share", ...cells);
    button.addEventListener("click", () => app.showSite(heaviest));
    return button;
  });
  return [element("h3", "", "Largest"), element("div", "sites", ...rows)];
}

/**
 * @param {Wait[]} waits
 * @param {(wait: Wait) => number} shareOf how much of a wait is within the range
 * @param {boolean} ranged
 * @returns {[string, string][]}
 */
function waitFacts(waits, shareOf, ranged) {
  const threads = new Set();
  let [count, longest, runqueue] = [0, 0, 0];
  for (const wait of waits) {
    threads.add(wait.thread);
    if (wait.state === "running") continue;
    count += wait.count;
    longest = Math.max(longest, wait.longest);
    runqueue += wait.runqueue * shareOf(wait);
  }
  if (!count) return [["Threads", formatCount(threads.size)]];
  const suffix = ranged ? ", at any time" : "";
  return [
    [`Waits${suffix}`, formatCount(count)],
    [`Longest${suffix}`, formatDuration(longest)],
    ["Threads", formatCount(threads.size)],
    ["Waiting for a CPU", formatDuration(runqueue)],
  ];
}

/**
 * One for each name, with the stack that ended the most waiting.
 * @param {Wait[]} waits
 * @param {(wait: Wait) => number} shareOf
 * @returns {Waker[]}
 */
function mergeWakers(waits, shareOf) {
  /** @type {Map<Stack, Waker[]>} */
  const byStack = new Map();
  /** @type {Waker | undefined} Neighbours mostly have the same waker. */
  let sum;
  for (const wait of waits) {
    for (const { name, stack, ns } of wait.wakers) {
      if (sum?.name !== name || sum.stack !== stack) {
        const sums = byStack.get(stack) ?? [];
        sum = sums.find((one) => one.name === name);
        if (!sum) byStack.set(stack, [...sums, (sum = { name, stack, ns: 0 })]);
      }
      sum.ns += ns * shareOf(wait);
    }
  }
  const all = [...byStack.values()].flat().sort((a, b) => b.ns - a.ns);
  const totals = sumBy(
    all,
    (one) => one.name,
    (one) => one.ns,
  );
  return totals.slice(0, LISTED_WAKERS).map(([name, ns]) => {
    const own = all.filter((one) => one.name === name);
    return { name, ns, stack: (own.find((one) => one.stack.depth) ?? own[0]).stack };
  });
}

/**
 * @param {Profile} profile
 * @param {Waker[]} wakers largest first
 * @param {boolean} open whether the first one's stack shows at once
 */
function wakerSection(profile, wakers, open) {
  const whole = wakers.reduce((sum, waker) => sum + waker.ns, 0) || 1;
  const rows = wakers.map(({ name, ns, stack }, i) => {
    const row = { name, figure: formatDuration(ns), share: ns / whole, color: "var(--accent)" };
    const summary = element("summary", "share", ...shareCells(row));
    const details = element("details", "", summary, stackList(profile, stack));
    details.open = open && i === 0;
    return details;
  });
  if (!rows.length) return [];
  return [element("h3", "", "Woken by"), element("div", "wakers", ...rows)];
}

/**
 * @param {string} figure
 * @param {string} note
 * @param {string} [className]
 */
function headline(figure, note, className = "") {
  return element("p", "muted", element("span", `figure ${className}`, figure), note);
}

/** @param {[string, string][]} facts */
function factList(facts) {
  const cells = facts.flatMap(([name, value]) => [
    element("dt", "", name),
    element("dd", "", value),
  ]);
  return element("dl", "facts", ...cells);
}

/**
 * Root first, as in the flame graph.
 * @param {Profile} profile
 * @param {Stack} stack
 */
function stackList(profile, stack) {
  const list = element("ol", "stack");
  for (const label of profile.labelsOf(stack)) {
    const { name, kind } = profile.labels[label];
    const item = element("li", `name ${label === stack.site ? "site" : kind}`, name);
    item.title = name;
    list.append(item);
  }
  if (!stack.depth) list.append(element("li", "muted", "No stack was taken"));
  return list;
}
