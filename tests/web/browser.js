// Opens local files in a real Chromium that has no network.

import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** $CHROMIUM names a browser that is not on the PATH. */
export function launch() {
  const search = "command -v chromium || command -v chromium-browser";
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? execFileSync("sh", ["-c", search]).toString().trim(),
    // speedscope draws with WebGL.
    args: ["--enable-unsafe-swiftshader", "--disable-quic"],
  });
}

/**
 * The page, and a list that gathers what no page of ours may do: an error, a dialog, or a request
 * for anything but itself.
 * @param {import("playwright-core").Browser} browser
 * @param {string} path
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
export async function open(browser, path, options = {}) {
  const url = pathToFileURL(path).href;
  const viewport = { width: 1440, height: 900 };
  const page = await browser.newPage({ viewport, offline: true, ...options });
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(String(error.stack)));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => request.url() !== url && faults.push(request.url()));
  page.on("dialog", (dialog) => {
    faults.push(dialog.message());
    dialog.dismiss();
  });
  await page.goto(url, { timeout: 120_000 });
  await painted(page);
  return { page, faults };
}

/** @param {import("playwright-core").Page} page */
export function painted(page) {
  return page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
}
