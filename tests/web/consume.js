// Usage: node consume.js KIND FILE
// Gives an export to a real consumer, and prints as JSON what the consumer made of it.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { launch, open, painted } from "./browser.js";

const SPEEDSCOPE = new URL("node_modules/speedscope/dist/release/", import.meta.url);

/**
 * @template Result
 * @param {string} path
 * @param {(page: import("playwright-core").Page) => Promise<Result>} use
 * @param {boolean} [foreign] whether the page is not ours, and may load more
 */
async function inBrowser(path, use, foreign) {
  const { page, faults, close } = await launch({ webgl: foreign });
  try {
    await open(page, path);
    const result = await use(page);
    if (!foreign) assert.deepEqual(faults, []);
    return result;
  } finally {
    await close();
  }
}

/**
 * speedscope's schema, and then the application itself, which is asked to export what it read.
 * @param {string} path
 */
async function speedscope(path) {
  const { default: Ajv } = await import("ajv");
  const schema = JSON.parse(readFileSync(new URL("file-format-schema.json", SPEEDSCOPE), "utf8"));
  const validate = new Ajv({ strict: false }).compile(schema);
  assert(validate(JSON.parse(readFileSync(path, "utf8"))), JSON.stringify(validate.errors));

  const reexport = async (page) => {
    await page.locator("input[type=file]").setInputFiles(path);
    const download = page.waitForEvent("download");
    await page.getByText("Export").click();
    const { shared, profiles } = JSON.parse(readFileSync(await (await download).path(), "utf8"));
    return { names: shared.frames.map(({ name }) => name), ns: profiles[0].endValue };
  };
  return inBrowser(fileURLToPath(new URL("index.html", SPEEDSCOPE)), reexport, true);
}

/**
 * The trace engine of Chrome's developer tools.
 * @param {string} path
 */
async function trace(path) {
  const { analyzeTrace } = await import("@paulirish/trace_engine/analyze-trace.mjs");
  const { data } = (await analyzeTrace(path)).parsedTrace;
  const threads = [...data.Renderer.processes.values()].flatMap((one) => [...one.threads]);
  const nameOf = ({ tid }) => threads.find(([id]) => id === tid)?.[1].name;
  const roots = threads.flatMap(([, { tree }]) => [...(tree?.roots ?? [])].map((n) => n.entry));
  const waits = roots.filter(({ cat }) => cat === "wait");
  return {
    names: [...threads.map(([, { name }]) => name), ...waits.map(({ name }) => name)],
    ns: waits.reduce((sum, { args }) => sum + args.weight_ns, 0),
    arrows: data.Flows.flows.map(([from, to]) => {
      return { from: nameOf(from), to: nameOf(to), stack: from.args.stack };
    }),
  };
}

/** @param {string} path */
function svg(path) {
  return inBrowser(path, async (page) => {
    return page.evaluate(() => ({
      tags: [...new Set(Array.from(document.querySelectorAll("*"), (one) => one.tagName))].sort(),
      boxes: Array.from(document.querySelectorAll("g"), (group) => {
        const [box, text] = ["rect", "text"].map((tag) => group.querySelector(tag)?.getBBox());
        const fits = !text || text.x + text.width <= box.x + box.width;
        return { title: group.querySelector("title").textContent, width: box.width, fits };
      }),
    }));
  });
}

/**
 * Steps through the page's threads by keyboard.
 * @param {string} path
 */
function html(path) {
  return inBrowser(path, async (page) => {
    const texts = [];
    const more = page.getByRole("button", { name: /^[\d,]+ more$/ });
    while (await more.count()) await more.first().click();
    await page.keyboard.press("l");
    for (let row = 0; row < 12; row++) {
      await page.keyboard.press("ArrowDown");
      await page.keyboard.press("ArrowRight");
      texts.push(await page.locator("body").innerText());
    }
    await painted(page);
    return { scripts: await page.locator("script, img, b").count(), text: texts.join("\n") };
  });
}

const [kind, path] = process.argv.slice(2);
console.log(JSON.stringify(await { speedscope, trace, svg, html }[kind](path)));
