// Uses the page as a person would. tests/e2e/page.bats leaves the files in the current directory:
// shop.html with the same recording as shop.json, diff.html, all.html, empty.html and lossy.html.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { formatDuration } from "../../src/output/page/format.js";
import { DESKTOP, launch, open, painted } from "./browser.js";

/** @import {Page} from "playwright-core" */

const tab = await launch();
const { waits } = JSON.parse(readFileSync("shop.json", "utf8"));
const busy = waits.filter((wait) => !wait.idle);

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
/** @param {Page} page */
const figure = (page) => page.innerText("#details .figure");
/** @param {Page} page */
const heading = (page) => page.innerText("#details h2");

/**
 * @param {Page} page
 * @param {string} keys
 */
async function press(page, keys) {
  for (const key of keys.split(" ")) await page.keyboard.press(key);
  await painted(page);
}

/**
 * The colour that the flame graph has at a place.
 * @param {Page} page
 * @param {number} share of its width
 * @param {number} depth
 * @returns {Promise<number[]>}
 */
async function flameColor(page, share, depth) {
  await painted(page);
  return page
    .locator("#flame canvas")
    .evaluate(
      (canvas, [x, y]) => [...canvas.getContext("2d").getImageData(x * canvas.width, y, 1, 1).data],
      [share, 9 + 19 * depth],
    );
}

await pageTest(
  "the first view sets idle waits apart, and loses none",
  "shop.html",
  async (page) => {
    assert.equal(await figure(page), totalOf(busy));
    assert.equal((await flameColor(page, 0.5, 0))[3], 255);
    await page.getByRole("button", { name: "Idle waits" }).click();
    assert.equal(await figure(page), totalOf(waits));
  },
);

await pageTest("reasons, threads and states filter together", "shop.html", async (page) => {
  let kept = busy;
  for (const [key, value] of Object.entries({ comm: "worker", state: "sleep", reason: "socket" })) {
    await page.locator(`#facet-${key} button`, { hasText: new RegExp(`^${value}`) }).click();
    kept = kept.filter((wait) => wait[key] === value);
    assert.equal(await figure(page), totalOf(kept));
  }
  await page.click("#reset");
  assert.equal(await figure(page), totalOf(busy));
});

await pageTest("a click zooms, and shows the waker's stack", "shop.html", async (page) => {
  await press(page, "/");
  await page.keyboard.type("check_stock");
  await press(page, "Enter");
  await page.click("#flame", { position: { x: 60, y: 36 } });
  assert.equal(await heading(page), "worker");

  const waker = page.locator(".wakers details", { hasText: "inventory" });
  if ((await waker.getAttribute("open")) === null) await waker.locator("summary").click();
  assert.match(await waker.innerText(), /serve_inventory/);
});

await pageTest("the largest waits lead to their frames", "shop.html", async (page) => {
  await page.locator("#facet-comm button", { hasText: "compactor" }).click();
  await page.locator(".sites button", { hasText: "sleep in upload_snapshot" }).click();
  assert.equal(await heading(page), "upload_snapshot");
  assert.equal(await figure(page), totalOf(busy.filter(({ site }) => site === "upload_snapshot")));
});

await pageTest("search takes text or a regular expression", "shop.html", async (page) => {
  const sites = ["charge_card", "query_warehouse"];
  const matching = busy.filter(({ stack }) => stack.some((name) => sites.includes(name)));
  await page.fill("#search", "^(charge_c|query_w)");
  assert((await page.innerText("#matches")).startsWith(`${totalOf(matching)},`));
  await page.click("#only-matches");
  assert.equal(await figure(page), totalOf(matching));
  await page.fill("#search", "nothing((");
  assert.equal(await page.innerText("#matches"), "No match");
});

await pageTest("the keyboard walks, zooms and inverts the graph", "shop.html", async (page) => {
  const heaviest = await page.locator("#facet-comm .name").first().innerText();
  await press(page, "f ArrowDown");
  assert.equal(await heading(page), heaviest);
  assert((await page.locator("#spoken").textContent()).startsWith(`${heaviest}. `));
  await press(page, "ArrowRight Enter");
  assert.notEqual(await heading(page), heaviest);
  assert(await page.isVisible("#reset"));
  await press(page, "Backspace");
  assert.equal(await figure(page), totalOf(busy));

  await press(page, "i ArrowDown");
  assert.match(await heading(page), /schedule/);
  await press(page, "?");
  assert(await page.isVisible("#keys"));
});

await pageTest("the timeline shows one wait, one thread, or a range", "shop.html", async (page) => {
  await press(page, "l ArrowDown ArrowRight ArrowRight");
  assert.match(await heading(page), /^(worker|inventory|compactor) \d+$/);
  await press(page, "Space Escape");
  assert.equal(await figure(page), totalOf(busy));

  const { x, y, width } = await page.locator("#timeline").boundingBox();
  await page.mouse.move(x + width * 0.5, y + 40);
  await page.mouse.down();
  await page.mouse.move(x + width * 0.7, y + 40);
  await page.mouse.up();
  assert.match(await page.innerText("#timeline-note"), /^Only .* of the recording/);
  assert.notEqual(await figure(page), totalOf(busy));
  await page.click("#timeline", { position: { x: 30, y: 34 } });
  assert.match(await page.innerText("#details .facts"), /Threads\s+1\b/);
});

await pageTest(
  "it starts dark where the system is, and a key turns it light",
  "shop.html",
  async (page) => {
    assert((await flameColor(page, 0.5, 0))[1] < 128);
    await press(page, "t");
    assert((await flameColor(page, 0.5, 0))[1] > 128);
  },
  { colorScheme: "dark" },
);

await pageTest(
  "it fits a phone",
  "shop.html",
  async (page) => assert.equal(await page.evaluate(() => document.body.scrollWidth), 390),
  { viewport: { width: 390, height: 800 } },
);

await pageTest("a diff leads to what grew, in red", "diff.html", async (page) => {
  await page.locator("#changes button", { hasText: "upload_snapshot" }).click();
  assert.equal(await heading(page), "upload_snapshot");
  assert.match(await figure(page), /^\+/);
  const depth = await page.locator("#details > .stack li").evaluateAll((frames) => {
    return 2 + frames.findIndex((frame) => frame.classList.contains("site"));
  });
  const [red, , blue] = await flameColor(page, 0.5, depth);
  assert(red > blue + 20);
});

await pageTest("other processes are hidden until asked for", "all.html", async (page) => {
  assert.doesNotMatch(await page.innerText("#facet-comm"), /sleeps/);
  await press(page, "o");
  assert.match(await page.innerText("#facet-comm"), /sleeps/);
});

await pageTest("a page of nothing takes every key", "empty.html", async (page) => {
  await press(page, "f ArrowDown ArrowRight Enter Backspace i k d o l ArrowDown Escape");
  assert.match(await page.innerText("#details"), /no such waits/);
});

await pageTest("lost time is said at the top", "lossy.html", async (page) => {
  assert.match(await page.innerText("#warnings"), /was lost/);
});

await tab.close();
