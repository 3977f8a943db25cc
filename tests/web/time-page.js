// Usage: node time-page.js PAGE ROUNDS
// Prints "ACTION<tab>MILLISECONDS" for each time: from the event until the next frame is painted.

import assert from "node:assert/strict";
import { launch, open } from "./browser.js";

/** Runs in the page. */
async function timeActions() {
  const [flame, search] = ["flame", "search"].map((id) => document.getElementById(id));
  const { x, y } = flame.getBoundingClientRect();
  const place = { clientX: x + 200, clientY: y + 36, bubbles: true };
  const key = (name) => flame.dispatchEvent(new KeyboardEvent("keydown", { key: name, ...place }));
  const actions = {
    hover: () => flame.dispatchEvent(new PointerEvent("pointermove", place)),
    "move by key": () => key("ArrowDown"),
    zoom: () => flame.dispatchEvent(new MouseEvent("click", { ...place, clientY: y + 130 })),
    "zoom out": () => key("Backspace"),
    search: () => {
      search.value = "digit_7";
      search.dispatchEvent(new Event("input"));
    },
    filter: () => document.querySelector("#facet-reason button").click(),
    invert: () => key("i"),
    "invert back": () => key("i"),
    reset: () => key("Escape"),
  };
  const times = [];
  for (const [name, act] of Object.entries(actions)) {
    await new Promise((done) => setTimeout(done, 100));
    const start = performance.now();
    act();
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    times.push([name, performance.now() - start]);
  }
  return times;
}

const [path, rounds] = process.argv.slice(2);
const { page, faults, close } = await launch();
for (let round = 0; round < Number(rounds); round++) {
  await open(page, path);
  const opened = await page.evaluate(() => performance.now());
  for (const [name, ms] of [["open", opened], ...(await page.evaluate(timeActions))]) {
    console.log(`${name}\t${ms.toFixed(1)}`);
  }
  assert.deepEqual(faults, []);
}
await close();
