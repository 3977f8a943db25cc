// Usage: node time-page.js PAGE ROUNDS SEARCH
// Prints "ACTION<tab>WALL<tab>CPU" for each time, in milliseconds from the event until the next
// frame is painted. CPU is that of the page's main thread, which other work disturbs less.

import assert from "node:assert/strict";
import { launch, open, painted } from "./browser.js";

const [path, rounds, query] = process.argv.slice(2);
const { page, faults, close } = await launch();
const session = await page.context().newCDPSession(page);
await session.send("Performance.enable");

async function cpuMs() {
  const { metrics } = await session.send("Performance.getMetrics");
  return 1000 * metrics.find(({ name }) => name === "ThreadTime").value;
}

/** @param {number} depth */
async function frameAt(depth) {
  const { x, y } = await page.locator("#flame").boundingBox();
  return [x + 40, y + 17 + 19 * depth];
}

await page.setViewportSize({ width: 1440, height: 2400 }); // so that nothing needs a scroll
await open(page, path);
const [thread, deep] = [await frameAt(1), await frameAt(6)];
const actions = {
  open: () => open(page, path),
  hover: () => page.mouse.move(...thread),
  "select a thread": () => page.mouse.click(...thread),
  "move by key": () => page.keyboard.press("ArrowDown"),
  zoom: () => page.mouse.click(...deep),
  "zoom out": () => page.keyboard.press("Backspace"),
  filter: () => page.locator("#facet-reason button").first().dispatchEvent("click"),
  invert: () => page.keyboard.press("i"),
  reset: () => page.keyboard.press("Escape"),
  "focus the search": () => page.keyboard.press("/"),
  search: () => page.keyboard.insertText(query),
};

for (let round = 0; round < Number(rounds); round++) {
  for (const [name, act] of Object.entries(actions)) {
    const [cpu, start] = [await cpuMs(), performance.now()];
    await act();
    await painted(page);
    const wall = performance.now() - start;
    // A new page counts from 0.
    console.log([name, wall, (await cpuMs()) - (name === "open" ? 0 : cpu)].join("\t"));
  }
  assert.match(await page.innerText("#matches"), /\d/);
}
assert.deepEqual(faults, []);
await close();
