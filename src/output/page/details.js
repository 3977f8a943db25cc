// The side panel: the selected step, row, frame, wait or command.

import { byId, element, shareCells } from "./dom.js";
import { changeClass, formatChange, formatCount, formatDuration } from "./format.js";
import { overlapOf, reasonWords, RUNNING, sumBy, threadName } from "./profile.js";

/** @import {App} from "./app.js" */
/** @import {Group, Span, Stack, Step, Thread, Wait} from "./profile.js" */

/** @typedef {[name: string, value: string][]} Facts Those without a value are left out. */

const LISTED = 5;

/** @param {App} app */
export function showDetails(app) {
  const { span, thread, group, node } = app.selected;
  const { marks, tree } = app;
  const body = byId("details-body");
  const hadFocus = body.contains(document.activeElement);
  const isMarked = (/** @type {Wait} */ wait) => marks?.[wait.index] === 1;
  let parts;
  if (span) parts = spanDetails(app, span);
  else if (thread) parts = threadDetails(app, thread);
  else if (group) parts = groupDetails(app, group);
  else if (node) parts = sumDetails(app, { title: tree.nameOf(node) }, tree.weights, isMarked);
  else parts = largestDetails(app);
  body.replaceChildren(...parts);
  byId("details").classList.toggle("chosen", Boolean(span || thread || group || node));
  if (hadFocus) byId("details").focus();
}

/**
 * Until something is chosen.
 * @param {App} app
 */
function largestDetails(app) {
  const { filter, profile } = app;
  const group = filter
    .totals(profile.hasPath)
    .find(({ matched }) => matched || !filter.search)?.group;
  if (!group) return [element("p", "muted", "There are no such waits.")];
  const title = `The largest ${profile.isDiff ? "change" : group.step ? "step" : "row"}`;
  return [element("p", "muted", title), ...groupDetails(app, group)];
}

/**
 * @param {App} app
 * @param {Group} group
 */
function groupDetails(app, group) {
  const weights = app.filter.weights(Boolean(group.step));
  return sumDetails(app, group, weights, (wait) => wait.group === group);
}

/**
 * @param {App} app
 * @param {{title: string, step?: Step}} subject
 * @param {Float64Array} weights
 * @param {(wait: Wait) => boolean} isPart
 */
function sumDetails(app, { title, step }, weights, isPart) {
  const { profile, filter } = app;
  const all = profile.waits.filter((wait) => weights[wait.index] && isPart(wait));
  const heading = element("h2", "", title);
  if (!all.length) return [heading, element("p", "muted", "There are no such waits.")];

  const [before, after] = [true, false].map((side) =>
    all.reduce((sum, wait) => sum + (wait.before === side ? weights[wait.index] : 0), 0),
  );
  // A diff describes the later run, unless the waits are gone from it.
  const waits = profile.isDiff ? all.filter((wait) => wait.before === !after) : all;
  const facts = waitFacts(app, waits);
  if (profile.isDiff)
    facts.unshift(["Before", formatDuration(before)], ["After", formatDuration(after)]);
  const figure = profile.isDiff
    ? headline(formatChange(after - before, formatDuration), "", changeClass(after - before))
    : headline((step?.mark ?? "") + formatDuration(after), filter.range ? "in this range" : "");

  // A changed step has one example of its parts, which says nothing of the others.
  if (profile.isDiff && step) return [heading, figure, factList(facts)];

  const heaviest = waits.reduce((a, b) => (weights[b.index] > weights[a.index] ? b : a));
  const spans = (heaviest.onPath ? profile.segments : profile.spans).filter(
    (span) => weights[span.wait.index] && isPart(span.wait) && filter.timeOf(span),
  );
  // Where a thread was preempted says nothing of why.
  const stack = heaviest.state === "preempted" ? undefined : heaviest.stack;
  facts.push(["Line", stack?.source ?? ""], ["Call", heaviest.call]);
  const lists = breakdowns(app, waits, weights, spans).flatMap(([name, totals]) => {
    if (totals.length > 1) return shareSection(name, totals);
    facts.push([name, totals[0]?.[0]]);
    return [];
  });
  return [
    heading,
    figure,
    factList(facts),
    ...(step ? stepSection(app, step) : []),
    ...(heaviest.onPath || heaviest.reason === RUNNING ? [] : longestSection(app, spans)),
    ...lists,
    ...(stack ? stackSection(app, waits.length > 1 ? "Heaviest stack" : "Stack", stack) : []),
  ];
}

/**
 * @param {App} app
 * @param {Step} step
 */
function stepSection(app, { details, chain }) {
  const { range, isWhole } = app.filter;
  const links = chain.flatMap(({ words, thread, end }) => {
    const span = thread?.spans.find((one) => one.end === end);
    if (span && range && overlapOf(span, range) <= 0) return [];
    return element("li", "", span ? linkTo(app, words, `span.${span.index}`) : words);
  });
  const remarks = element("ul", "told", ...details.map((line) => element("li", "", line)));
  return [
    ...(details.length ? [section(isWhole ? "" : "In the whole run", remarks)] : []),
    ...(links.length ? [section("What waited for it", element("ol", "chain", ...links))] : []),
  ];
}

/**
 * @param {App} app
 * @param {Wait[]} waits
 * @returns {Facts}
 */
function waitFacts({ filter: { sums } }, waits) {
  let [count, longest, runqueue] = [0, 0, 0];
  for (const { index, reason, onPath } of waits) {
    if (reason === RUNNING || onPath) continue;
    count += sums.count[index];
    longest = Math.max(longest, sums.longest[index]);
    runqueue += sums.runqueue[index];
  }
  if (!count) return [];
  return [
    ["Waits", formatCount(count)],
    ["Longest", count > 1 ? formatDuration(longest) : ""],
    ["Waiting for a CPU", runqueue ? formatDuration(runqueue) : ""],
  ];
}

/**
 * @param {App} app
 * @param {Wait[]} waits
 * @param {Float64Array} weights
 * @param {Span[]} spans
 * @returns {[title: string, totals: [name: string, ns: number][]][]}
 */
function breakdowns({ filter }, waits, weights, spans) {
  const byWait = (/** @type {"label" | "test" | "phase"} */ key) =>
    sumBy(
      waits,
      (wait) => wait[key],
      (wait) => weights[wait.index],
    );
  const byName = (/** @type {{name: string, ns: number}[]} */ parts) =>
    sumBy(
      parts,
      ({ name }) => name,
      ({ ns }) => ns,
    );
  const blocked = (/** @type {Span} */ span) =>
    Math.min(
      filter.timeOf(span),
      span.weight ||
        Math.max(0, overlapOf({ begin: span.begin, end: span.woken }, filter.range ?? span)),
    );
  const fromSpans = filter.bySpans || (filter.onlyMatches && spans.length > 0);
  const objects = fromSpans
    ? sumBy(
        spans,
        (span) => span.object,
        (span) => filter.timeOf(span),
      )
    : byName(waits.flatMap((wait) => wait.objects));
  const wakers = fromSpans
    ? sumBy(spans, (span) => span.wakerName, blocked)
    : byName(waits.flatMap((wait) => wait.wakers));
  return [
    ["Command", byWait("label")],
    ["Object", objects],
    ["Test", byWait("test")],
    ["Phase", byWait("phase")],
    ["Woken by", wakers],
  ];
}

/**
 * @param {string} title
 * @param {[name: string, ns: number][]} totals
 */
function shareSection(title, totals) {
  const named = totals.filter(([name, ns]) => name && ns);
  const whole = totals.reduce((sum, [, ns]) => sum + ns, 0);
  if (!named.length) return [];
  const rows = named.slice(0, LISTED).map(([name, ns]) => {
    return element(
      "div",
      "share",
      ...shareCells({
        name,
        figure: formatDuration(ns),
        share: ns / whole,
        color: "var(--accent)",
      }),
    );
  });
  if (named.length > LISTED)
    rows.push(element("div", "muted", `and ${formatCount(named.length - LISTED)} more`));
  return [section(title, ...rows)];
}

/**
 * @param {App} app
 * @param {Span[]} spans
 */
function longestSection(app, spans) {
  if (!spans.length) return [];
  const length = (/** @type {Span} */ span) => overlapOf(span, app.filter.range ?? span);
  const span = spans.reduce((a, b) => (length(b) > length(a) ? b : a));
  const words = `${formatDuration(length(span))} in ${threadName(span.thread)}`;
  return [
    section("The longest", linkTo(app, words, `span.${span.index}`), ...wakerSection(app, span)),
  ];
}

/**
 * Who ended the wait, which for a lock is who held it, and what that thread did meanwhile.
 * @param {App} app
 * @param {Span} span
 */
function wakerSection(app, { waker, wakerName, wakerStack, begin, woken }) {
  if (!waker) return wakerName ? [element("p", "", `Ended by ${wakerName}`)] : [];
  const during = { begin: Math.max(begin, waker.begin), end: woken };
  const spans = waker.spans.filter(
    (span) => overlapOf(span, during) > 0 && span.wait.reason !== RUNNING,
  );
  const timeOf = (/** @type {Span} */ span) => span.weight || overlapOf(span, during);
  const totals = sumBy(spans, (span) => span.wait.group, timeOf);
  const items = totals.slice(0, 3).map(([group, ns]) => {
    const longest = spans
      .filter(({ wait }) => wait.group === group)
      .reduce((a, b) => (timeOf(b) > timeOf(a) ? b : a));
    return {
      ns,
      node: linkTo(app, `${formatDuration(ns)} ${group.title}`, `span.${longest.index}`),
    };
  });
  const ran = totals.reduce((rest, [, ns]) => rest - ns, during.end - during.begin);
  if (waker.followed && ran > 0)
    items.push({ ns: ran, node: element("span", "", `${formatDuration(ran)} running`) });
  const list = items.sort((a, b) => b.ns - a.ns).map(({ node }) => element("li", "", node));
  const told = element(
    "div",
    "waker",
    element("p", "", "Ended by ", linkTo(app, threadName(waker), `thread.${waker.index}`)),
  );
  if (list.length)
    told.append(element("p", "muted", "which meanwhile spent"), element("ul", "told", ...list));
  if (wakerStack.depth)
    told.append(element("p", "muted", "and woke it from"), stackList(app, wakerStack));
  return [told];
}

/**
 * @param {App} app
 * @param {Span} span
 */
function spanDetails(app, span) {
  const { wait, thread, begin, woken, end, weight, object } = span;
  return [
    element("h2", "", linkTo(app, threadName(thread), `thread.${thread.index}`)),
    headline(formatDuration(end - begin), reasonWords(wait.reason) + (wait.idle ? ", idle" : "")),
    factList([
      ["Object", object],
      ["Line", wait.stack.source],
      ["Call", wait.call],
      ["Test", wait.test],
      ["Phase", wait.phase],
      ["State", wait.state],
      ["Began at", formatDuration(begin, 1e3)],
      ["Ended at", formatDuration(end, 1e3)],
      ["Waiting for a CPU", formatDuration(end - woken)],
      ["A sample; it stands for", weight ? formatDuration(weight) : ""],
    ]),
    ...wakerSection(app, span),
    ...stackSection(app, "Stack", wait.stack),
  ];
}

/**
 * @param {App} app
 * @param {Thread} thread
 */
function threadDetails(app, thread) {
  const { filter } = app;
  const narrow = element("button", "", "Show only this, and what it started");
  narrow.addEventListener("click", () => app.set({ within: String(thread.index) }));
  const waits = sumBy(
    thread.spans,
    (span) => span.wait.group.title,
    (span) => filter.timeOf(span),
  );
  const { parent } = thread;
  return [
    element("h2", "", threadName(thread)),
    headline(formatDuration(thread.until - thread.begin), ""),
    factList([
      ["Began at", formatDuration(thread.begin, 1e3)],
      ["Ended", thread.ending],
      ["Directory", thread.directory],
    ]),
    ...(parent
      ? [
          element(
            "p",
            "",
            thread.first ? "Started by " : "A thread of ",
            linkTo(app, threadName(parent), `thread.${parent.index}`),
          ),
        ]
      : []),
    ...shareSection("Its waits", waits),
    element("p", "hint", narrow),
  ];
}

/**
 * @param {App} app
 * @param {string} words
 * @param {string} selected
 * @returns {HTMLElement}
 */
function linkTo(app, words, selected) {
  const link = element("button", "link", words);
  link.addEventListener("click", () => app.set({ selected, closed: "" }));
  return link;
}

/**
 * @param {string} figure
 * @param {string} note
 * @param {string} [className]
 */
function headline(figure, note, className = "") {
  return element("p", "muted", element("span", `figure ${className}`, figure), note);
}

/**
 * @param {string} title
 * @param {...Node} parts
 */
function section(title, ...parts) {
  return element("section", "", ...(title ? [element("h3", "", title)] : []), ...parts);
}

/** @param {Facts} facts */
function factList(facts) {
  const cells = facts.flatMap(([name, value]) =>
    value ? [element("dt", "", name), element("dd", "", value)] : [],
  );
  return element("dl", "facts", ...cells);
}

/**
 * @param {App} app
 * @param {string} title
 * @param {Stack} stack
 */
function stackSection(app, title, stack) {
  return stack.depth ? [section(title, stackList(app, stack))] : [];
}

/**
 * Root first, as in the flame graph.
 * @param {App} app
 * @param {Stack} stack
 */
function stackList({ profile, view }, stack) {
  const site = profile.labelsOf(stack, false).at(-1);
  const list = element("ol", "stack");
  for (const label of profile.labelsOf(stack, Boolean(view.frames) || !stack.ownDepth)) {
    const { name, kind } = profile.labels[label];
    list.append(element("li", label === site ? "site" : kind, name));
  }
  if (stack.source) list.append(element("li", "muted", stack.source));
  return list;
}
