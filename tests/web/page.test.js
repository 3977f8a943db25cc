// Uses the page as a person would, and holds its figures against the command line's.
// tests/e2e/page.bats leaves the recordings and their pages in the current directory.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { Activity } from "../../src/output/page/activity.js";
import { Filter } from "../../src/output/page/filter.js";
import { formatDuration } from "../../src/output/page/format.js";
import { Profile } from "../../src/output/page/profile.js";
import { FIRST_VIEW } from "../../src/output/page/view.js";
import { DESKTOP, launch, open, painted } from "./browser.js";

/** @import {Page} from "playwright-core" */

const tab = await launch();
const cli = (...words) =>
  execFileSync(process.env.OFFCPU, [...words, "-q"], { encoding: "utf8", maxBuffer: 1e9 });
const waitsOf = (...words) => JSON.parse(cli("report", "-f", "json", ...words)).waits;
const waits = waitsOf();
const isBusy = (wait) => !wait.idle;

/**
 * @param {string} name
 * @param {string} path
 * @param {(page: Page) => Promise<void>} body
 * @param {{colorScheme?: "light" | "dark", viewport?: {width: number, height: number}}} [options]
 */
function pageTest(name, path, body, { colorScheme = "light", viewport = DESKTOP } = {}) {
  return test(name, async () => {
    await tab.page.emulateMedia({ colorScheme });
    await tab.page.setViewportSize(viewport);
    await open(tab.page, path);
    await body(tab.page);
    await painted(tab.page);
    assert.deepEqual(tab.faults.splice(0), []);
  });
}

/** @param {{ns: number}[]} some */
const totalOf = (some) => formatDuration(some.reduce((sum, wait) => sum + wait.ns, 0));
const figure = (page) => page.innerText("#details .figure");
const heading = (page) => page.innerText("#details h2");
const waiting = (page) => page.locator("#totals dd").first().innerText();
const viewOf = (page) => Object.fromEntries(new URLSearchParams(new URL(page.url()).hash.slice(1)));

async function press(page, keys) {
  for (const key of keys.split(" ")) await page.keyboard.press(key);
  await painted(page);
}

/** The colour that the flame graph has at a share of its width. */
async function flameColor(page, share, depth) {
  await painted(page);
  return page
    .locator("#flame canvas")
    .evaluate(
      (canvas, [x, y]) => [...canvas.getContext("2d").getImageData(x * canvas.width, y, 1, 1).data],
      [share, 9 + 19 * depth],
    );
}

/** Two places on the timeline's axis. */
async function rangeEnds(page) {
  await page.locator("#timeline").scrollIntoViewIfNeeded();
  const { x, y, width } = await page.locator("#timeline").boundingBox();
  return [0.6, 0.8].map((share) => ({ x: x + width * share, y: y + 10 }));
}

async function dragRange(page) {
  const [from, to] = await rangeEnds(page);
  await page.mouse.move(from.x, from.y);
  await page.mouse.down();
  await page.mouse.move(to.x, to.y);
  await page.mouse.up();
  return viewOf(page).time;
}

/** The names in the timeline, as a screen reader hears them. */
async function spokenRows(page, count) {
  const rows = [];
  await press(page, "l");
  for (let i = 0; i < count; i++) {
    await press(page, "ArrowDown");
    rows.push((await page.textContent("#spoken")).split(/ \(|\. /)[0]);
  }
  return [...new Set(rows)];
}

await pageTest("the first screen is what why says", "job.html", async (page) => {
  const text = cli("why", "-i", "job.data");
  assert.equal(await page.innerText("#sentence"), text.split("\n")[0]);
  const rows = (await page.locator("#steps button.row").allInnerTexts()).map((row) =>
    row.split("\n"),
  );
  const told = text.split(/\n(?= *\S+ \w+ +<?\d+% {2})/).slice(1);
  // Its last row may be the sum of the rest.
  for (const [i, lines] of told.slice(0, Math.min(told.length - 1, rows.length) || 1).entries()) {
    const [time, share, words, ...saves] = rows[i];
    assert.equal(lines.split("\n")[0].trim().replace(/  +/g, "|"), `${time}|${share}|${words}`);
    assert.equal(saves.join(" "), lines.match(/without it: (.*)/)?.[1] ?? "");
  }
  assert.match(await page.locator("#sentence strong").first().innerText(), /^[\d.]+ m?s$/);
  assert((await page.locator("#steps").boundingBox()).y < DESKTOP.height / 2);
  assert.deepEqual(await page.locator("#phase-bar button").allTextContents(), ["naps", "locks"]);
  assert.equal(await page.innerText("#warnings"), "");
});

await pageTest(
  "a step shows its chain, object and line, and is found in the flame graph",
  "job.html",
  async (page) => {
    await page.locator("#steps button", { hasText: /asleep in sleep_at/ }).click();
    const panel = await page.innerText("#details");
    for (const part of [/timer 700 ms/, /Line\s+\w+\.[ch]:\d+/, /take_lock/])
      assert.match(panel, part);
    assert.equal(await page.getAttribute("#path-alone", "aria-pressed"), "true");
    assert((await page.locator("#run-bar button:not(.faded)").count()) > 0);
    await page.locator(".chain button", { hasText: "take_lock" }).click();
    assert.match(await page.innerText("#details"), /futex/);
  },
);

await pageTest(
  "a row has its own time, and a lock leads to its holder",
  "job.html",
  async (page) => {
    const row = page.locator("#largest button", { hasText: "futex in take_lock" });
    const own = waitsOf("-i", "job.data").filter(
      (wait) => wait.site === "take_lock" && wait.reason === "futex",
    );
    await row.click();
    assert.equal(await row.locator("strong").innerText(), totalOf(own));
    assert.equal(await figure(page), totalOf(own));
    const count = own.reduce((sum, wait) => sum + wait.count, 0);
    assert.equal(await row.locator(".minor").innerText(), String(count));
    assert.match(await page.innerText(".waker"), /Ended by holder \(thread \d+\)[^]*sleep in /);
    await page.locator(".waker button").first().click();
    assert.match(await heading(page), /^holder \(thread/);
  },
);

await pageTest(
  "the timeline is a tree of labels that folds, sorts and follows the search",
  "job.html",
  async (page) => {
    const rows = await spokenRows(page, 8);
    assert(rows.some((row) => row.startsWith("convoy")) && rows.includes("holder"), rows.join());
    assert.equal(
      rows.filter((row) => /^sleep 0\.0\d/.test(row)).length,
      1,
      "like commands share a row",
    );
    await press(page, "Escape l ArrowDown Space");
    assert.equal((await spokenRows(page, 3)).length, 1);
    await press(page, "Escape s");
    assert.match((await spokenRows(page, 2))[1], /^(convoy|sleep)/);
    await press(page, "Escape");
    await page.fill("#search", "^sleep 0.03$");
    await page.locator("#search").blur();
    assert.deepEqual((await spokenRows(page, 4)).slice(1), ["sleep 0.03"]);
  },
);

await pageTest(
  "idle waits are set apart, and each reason has a colour",
  "shop.html",
  async (page) => {
    assert.equal(await waiting(page), totalOf(waits.filter(isBusy)));
    await page.getByRole("button", { name: "Idle waits" }).click();
    await press(page, "f Home");
    assert((await page.textContent("#spoken")).startsWith(`all. ${totalOf(waits)},`));
    const colors = await page
      .locator("#facet-reason .bar")
      .evaluateAll((bars) => bars.map((bar) => bar.style.getPropertyValue("--color")));
    assert.equal(new Set(colors).size, colors.length);
  },
);

await pageTest("reasons, threads and states filter together", "shop.html", async (page) => {
  let kept = waits.filter(isBusy);
  for (const [key, value] of Object.entries({ comm: "worker", state: "sleep", reason: "socket" })) {
    await page.locator(`#facet-${key} button`, { hasText: new RegExp(`^${value}`) }).click();
    kept = kept.filter((wait) => wait[key] === value);
    await press(page, "f Home");
    assert((await page.textContent("#spoken")).startsWith(`all. ${totalOf(kept)},`));
  }
});

await pageTest("search finds what --match finds", "shop.html", async (page) => {
  const { tid } = JSON.parse(cli("report", "-f", "json")).threads.find(
    ({ comm }) => comm === "compactor",
  );
  for (const query of [
    "^(charge_c|query_w)",
    "socket",
    "fsync",
    "run queue",
    "^timer 100 ms$",
    String(tid),
  ]) {
    const found = waitsOf("--match", query);
    await page.fill("#search", query);
    assert(found.length, query);
    assert.equal((await page.innerText("#matches")).split(" in all")[0], totalOf(found), query);
  }
  await page.fill("#search", "nothing((");
  assert.equal(await page.innerText("#matches"), "No match");
});

await pageTest(
  "a range has the totals of --time, and the keys stay within it",
  "shop.html",
  async (page) => {
    const time = await dragRange(page);
    assert.equal(await waiting(page), totalOf(waitsOf("--time", time).filter(isBusy)));
    const [from, to] = time.split(",").map(Number);
    for (const key of ["ArrowDown", "ArrowDown", "ArrowRight", "ArrowDown"]) {
      await press(page, key);
      assert.equal(viewOf(page).time, time);
      const facts = await page.innerText("#details .facts");
      const [began, ended] = [
        ...facts.matchAll(/ed at\s+([\d.]+) ?(s|ms|us|)|Began at\s+([\d.]+) ?(s|ms|us|)/g),
      ].map((match) => {
        return (
          Number(match[1] ?? match[3]) * { s: 1, ms: 1e-3, us: 1e-6, "": 0 }[match[2] ?? match[4]]
        );
      });
      assert(began <= to && (ended ?? Infinity) >= from, facts);
    }
  },
);

await pageTest(
  "a view is a link, and Back returns to the one before",
  "shop.html",
  async (page) => {
    await dragRange(page);
    const ranged = await page.innerText("main");
    await press(page, "t");
    await page.fill("#search", "check_stock");
    await page.click("#flame", { position: { x: 60, y: 36 } });
    const before = await page.innerText("body");
    await page.reload();
    await painted(page);
    assert.equal(await page.innerText("body"), before);
    assert.equal(await page.inputValue("#search"), "check_stock");
    assert.equal(await page.getAttribute("html", "data-theme"), "dark");
    for (let i = 0; i < 3; i++) await page.goBack();
    await painted(page);
    assert.equal(await page.innerText("main"), ranged);
    await page.goto(
      `${page.url().split("#")[0]}#time=x,9&selected=span.1e9&zoom=.7.x&within=-1&open=|`,
    );
  },
);

await pageTest(
  "a double click on Reset, or Esc, gives the first view",
  "shop.html",
  async (page) => {
    const first = await page.innerText("body");
    await dragRange(page);
    await press(page, "i k");
    await page.dblclick("#reset");
    assert.deepEqual(viewOf(page), {});
    await press(page, "i d Escape");
    assert.equal(await page.getAttribute("#invert", "aria-pressed"), "false");
    assert.equal(await page.innerText("body"), first);
  },
);

await pageTest(
  "the keyboard walks, zooms and inverts the flame graph",
  "shop.html",
  async (page) => {
    const heaviest = await page.locator("#facet-comm .name").first().innerText();
    await press(page, "f ArrowDown");
    assert.match(await heading(page), /^shop/, "a command comes before its threads");
    await press(page, "ArrowDown");
    assert.equal(await heading(page), heaviest);
    await press(page, "ArrowRight Enter");
    assert.notEqual(await heading(page), heaviest);
    assert(viewOf(page).zoom);
    await press(page, "Backspace i ArrowDown");
    assert.equal(
      await heading(page),
      await page.locator("#facet-reason .name").first().innerText(),
    );
    await press(page, "k ArrowDown");
    assert.match(await heading(page), /schedule/);
    await press(page, "?");
    assert(await page.isVisible("#keys"));
  },
);

await pageTest(
  "it starts dark where the system is, and a key turns it light",
  "shop.html",
  async (page) => {
    const brightness = async () =>
      (await flameColor(page, 0.5, 0)).slice(0, 3).reduce((a, b) => a + b);
    assert((await brightness()) < 400);
    await press(page, "t");
    assert((await brightness()) > 500);
  },
  { colorScheme: "dark" },
);

for (const width of [900, 390]) {
  await pageTest(
    `at ${width} pixels the details are in reach, and a finger selects a range`,
    "job.html",
    async (page) => {
      assert.equal(await page.evaluate(() => document.body.scrollWidth), width);
      await page.locator("#steps button").first().click();
      const { y, height } = await page.locator("#details .figure").boundingBox();
      assert(y > 0 && y + height < 800);
      await page.click("#close");
      const last = page.locator("#largest button.row").last();
      await last.evaluate((row) => row.scrollIntoView({ block: "end" }));
      await last.click();
      const [row, sheet] = [await last.boundingBox(), await page.locator("aside").boundingBox()];
      assert(row.y + row.height <= sheet.y, "the details leave the chosen row in view");
      await page.click("#close");

      const session = await page.context().newCDPSession(page);
      const touch = (type, touchPoints) =>
        session.send("Input.dispatchTouchEvent", { type, touchPoints });
      const [from, to] = await rangeEnds(page);
      await touch("touchStart", [from]);
      for (const share of [0.3, 0.6, 1])
        await touch("touchMove", [{ x: from.x + share * (to.x - from.x), y: to.y }]);
      await touch("touchEnd", []);
      await page.waitForSelector("#range");
    },
    { viewport: { width, height: 800 } },
  );
}

await pageTest(
  "a diff leads with the steps that changed the wall time",
  "diff.html",
  async (page) => {
    assert.equal(
      await page.innerText("#sentence"),
      JSON.parse(cli("diff", "short.data", "job.data", "-f", "json")).sentence,
    );
    await page
      .locator("#steps button", { hasText: /asleep in sleep_at/ })
      .first()
      .click();
    assert.match(await figure(page), /^\+/);
    await page.locator("#largest button", { hasText: "futex in take_lock" }).click();
    await page.fill("#search", "^futex$");
    await page.click("#only-matches");
    const [red, , blue] = await flameColor(page, 0.5, 0);
    assert(red > blue);
  },
);

await pageTest("a rebuild at other addresses keeps its rows", "rebuilt.html", async (page) => {
  const { changes } = JSON.parse(cli("diff", "1.data", "2.data", "-f", "json"));
  const sleep = changes.find(({ reason }) => reason === "sleep");
  const row = page.locator("#largest button.row", { hasText: "sleep in [app], app" });
  assert.deepEqual(
    await row.locator(".minor").allInnerTexts(),
    [sleep.before_ns, sleep.after_ns].map((ns) => formatDuration(ns)),
  );
});

await pageTest("running time is the recorder's count, until a range", "job.html", async (page) => {
  const { threads } = JSON.parse(cli("report", "-f", "json", "-i", "job.data"));
  const tile = page.locator("#totals div", { hasText: "Running" }).locator("dd");
  assert.equal(await tile.innerText(), totalOf(threads.map(({ exact }) => ({ ns: exact.cpu_ns }))));
  await dragRange(page);
  assert.equal(await tile.count(), 0);
});

await pageTest(
  "the gaps between sampled waits are no running time",
  "sampled.html",
  async (page) => {
    const { threads } = JSON.parse(cli("report", "-f", "json", "-i", "sampled.data"));
    const counted = threads.reduce((sum, { exact }) => sum + exact.cpu_ns, 0);
    const profile = new Profile(JSON.parse(await page.textContent("#data")));
    const range = { begin: 0, end: profile.run.duration };
    const cpus = new Activity({ profile, filter: new Filter(profile, FIRST_VIEW) }, range, 100);
    for (const thread of profile.threads) cpus.add(thread);
    const drawn = cpus.sum().running.reduce((sum, share) => sum + (share * range.end) / 100, 0);
    assert(drawn <= 1.01 * counted, `${drawn} of ${counted}`);
  },
);

await pageTest("a phase is a range, which the steps follow", "job.html", async (page) => {
  await page.locator("#phase-bar button", { hasText: "locks" }).click();
  assert.match(await page.innerText("#steps .head"), /path, [\d.]+ m?s to /);
  assert.doesNotMatch(await page.innerText("#steps"), /asleep \(sleep|sooner/);
  const step = page.locator("#steps button", { hasText: /asleep in sleep_at/ });
  const [, time] = cli("why", "-i", "job.data", "--top", "100").match(
    /(\S+ m?s) +\d+% +asleep in sleep_at/,
  );
  assert.equal(await step.locator("strong").innerText(), time);
  await step.click();
  assert.match(await page.textContent("#details"), /In the whole run/);
});

await pageTest("keys alone lead from a step to what waited for it", "job.html", async (page) => {
  await page.locator("#steps button", { hasText: /asleep in sleep_at/ }).focus();
  await press(page, "Enter e Tab Tab Enter");
  assert.match(viewOf(page).selected, /^span/);
  assert.equal(await page.evaluate(() => document.activeElement.id), "details");
});

await pageTest(
  "a filtered page has the totals, and says why it has no path",
  "part.html",
  async (page) => {
    const [, totals] = cli("report", "--comm", "worker").match(/^(Off CPU .*?\.)(?: [A-Z]|$)/m);
    assert((await page.innerText("#sentence")).endsWith(totals));
    assert.match(await page.innerText("#notes"), /no critical path: filters/);
    assert(await page.locator("#answer #largest button").first().isVisible());
  },
);

await pageTest("the smaller rows come on request, with the focus", "shop.html", async (page) => {
  await press(page, "d");
  const rows = page.locator("#largest button.row");
  const first = await rows.count();
  await page.locator("#largest button", { hasText: /^\d+ more$/ }).press("Enter");
  assert(first <= 7 && (await rows.count()) > first + 1);
  assert(await rows.nth(first).evaluate((row) => row === document.activeElement));
});

await pageTest("merged recordings have no path, and say so", "merged.html", async (page) => {
  assert.match(await page.innerText("#notes"), /no critical path: each/);
  const both = waitsOf("-i", "job.data", "-i", "short.data");
  assert.equal(await waiting(page), totalOf(both.filter(isBusy)));
});

await pageTest("a recording of 0.1.0 has an answer too", "old.html", async (page) => {
  assert.equal(await page.innerText("#sentence"), cli("why", "-i", "old.data").split("\n")[0]);
  assert.doesNotMatch(await page.innerText("#facet-reason"), /^cpu/m);
});

await pageTest("other processes are hidden until asked for", "all.html", async (page) => {
  assert.doesNotMatch(await page.innerText("#facet-comm"), /sleeps/);
  await press(page, "o");
  assert.match(await page.innerText("#facet-comm"), /sleeps/);
});

await pageTest("a page of nothing takes every key", "empty.html", async (page) => {
  await press(page, "f ArrowDown ArrowRight Enter Backspace i k d o p s l ArrowDown Space Escape");
  assert.match(await page.innerText("#details"), /no such waits/);
  assert.match(await page.innerText("#notes"), /no critical path/);
});

await pageTest("lost time is said at the top", "lossy.html", async (page) => {
  assert.match(await page.innerText("#warnings"), /was lost/);
});

await tab.close();
