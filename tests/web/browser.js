// Opens local files in a real Chromium that has no network.

import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const DESKTOP = { width: 1440, height: 900 };

/**
 * A tab, and a list that gathers what no page of ours may do: an error, a dialog, or a request for
 * anything but itself. $CHROMIUM names a browser that is not on the PATH.
 * @param {{webgl?: boolean}} [needs]
 */
export async function launch({ webgl } = {}) {
  const search = "command -v chromium || command -v chromium-browser";
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? execFileSync("sh", ["-c", search]).toString().trim(),
    args: [webgl ? "--enable-unsafe-swiftshader" : "--disable-gpu", "--disable-quic"],
  });
  const page = await browser.newPage({ viewport: DESKTOP, offline: true });
  /** @type {string[]} */
  const faults = [];
  page.setDefaultTimeout(Number(process.env.PAGE_PATIENCE_MS ?? 120_000));
  page.on("pageerror", (error) => faults.push(String(error.stack)));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => request.isNavigationRequest() || faults.push(request.url()));
  page.on("dialog", (dialog) => {
    faults.push(dialog.message());
    dialog.dismiss();
  });
  return { page, faults, close: () => browser.close() };
}

/**
 * @param {import("playwright-core").Page} page
 * @param {string} path
 */
export async function open(page, path) {
  await page.goto(pathToFileURL(path).href);
  await painted(page);
}

/** @param {import("playwright-core").Page} page */
export function painted(page) {
  return page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
}
