// The first screen: what `why` says, and the run as one bar.

import { byId, element, hideTooltip, showTooltip } from "./dom.js";
import { formatDuration } from "./format.js";
import { QUEUED } from "./profile.js";

/** @import {App} from "./app.js" */

/** @param {App} app */
export function showAnswer(app) {
  const { profile } = app;
  const { answer, noAnswer } = profile.run;
  const lines = profile.hasPath && answer ? answer.lines : [];
  const sentence = lines.find(([kind]) => kind === "headline")?.[1];
  const lengths = profile.runs.map((run) => formatDuration(run.answer?.wall ?? run.duration));
  const length = profile.isDiff
    ? `From ${lengths.join(" to ")}.`
    : `${lengths[0]} recorded. ${profile.run.totals}`;
  // Its durations stand out, so that the eye finds each step.
  const duration = /(?<=^|[:,.;] |; but |CPU |From | to )(~?[\d.]+ (?:[num]?s))\b/;
  const parts = (sentence ?? length).split(duration);
  byId("sentence").append(...parts.map((part, i) => (i % 2 ? element("strong", "", part) : part)));

  const notes = lines.filter(([kind]) => kind === "note" || kind === "item");
  if (profile.isDiff && sentence) notes.push(["note", length, ""]);
  const refusal = profile.runs.find((run) => run.noAnswer)?.noAnswer ?? noAnswer;
  byId("notes").append(...notes.map(([kind, text]) => element("li", kind, text)));
  if (refusal)
    byId("notes").append(element("li", "note", `There is no critical path: ${refusal}.`));
  // Without a path, the largest waits are the nearest thing to an answer.
  if (!profile.hasPath)
    byId("steps").replaceWith(byId("largest"), Object.assign(element("div", ""), { id: "steps" }));
  if (!answer || !profile.hasPath || profile.isDiff) return;

  for (const { group, ns, words } of profile.episodes) {
    const block = element("button", "", element("span", "", group.step?.short ?? ""));
    block.style.flexGrow = String(ns / 1e3);
    block.ariaLabel = `${formatDuration(ns)} ${words}`;
    block.tabIndex = -1; // the table has each step
    block.addEventListener("click", () => app.selectGroup(group));
    block.addEventListener("pointermove", (event) =>
      showTooltip(event, [formatDuration(ns), words]),
    );
    block.addEventListener("pointerleave", hideTooltip);
    byId("run-bar").append(block);
  }
  for (const { name, begin, end } of profile.phases) {
    const block = element("button", "", element("span", "", name));
    const shareOf = (/** @type {number} */ ns) =>
      Math.max(0, Math.min(100, (100 * (ns - (answer.begin ?? 0))) / answer.wall));
    if (shareOf(end) - shareOf(begin) < 0.1) continue;
    block.style.left = `${shareOf(begin)}%`;
    block.style.width = `${shareOf(end) - shareOf(begin)}%`;
    block.title = `${name}: ${formatDuration(end - begin)}`;
    block.addEventListener("click", () => app.timeline.zoomTo({ begin, end }));
    byId("phase-bar").append(block);
  }
}

/**
 * Colours the bar for the theme, the selection and the range.
 * @param {App} app
 */
export function showSteps({ profile, theme, selected, filter }) {
  let end = profile.run.answer?.begin ?? 0;
  byId("run-bar")
    .querySelectorAll("button")
    .forEach((block, i) => {
      const { group, ns, queued } = profile.episodes[i];
      end += ns;
      const outside = filter.range && (end <= filter.range.begin || end - ns >= filter.range.end);
      // What it spent waiting for a CPU lies on top.
      const [own, waited] = [group.reason, QUEUED].map((reason) =>
        theme.frame(profile.reasons.indexOf(reason), false),
      );
      block.style.background = `linear-gradient(${waited} ${(100 * queued) / ns}%, ${own} 0)`;
      const chosen = selected.group?.step && selected.group;
      const isOther = chosen && (chosen.reason === QUEUED ? queued < ns / 10 : chosen !== group);
      block.classList.toggle("faded", Boolean(outside || isOther));
    });
}
