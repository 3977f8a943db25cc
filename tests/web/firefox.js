// Usage: node firefox.js PAGE
// Uses the page in Firefox through Marionette, its own driver, and prints what it saw as JSON.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { resolve } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { pathToFileURL } from "node:url";

const ARROW_DOWN = "\ue015";

const home = resolve(mkdtempSync("firefox-"));
writeFileSync(`${home}/user.js`, 'user_pref("marionette.port", 0);');
const firefox = spawn("firefox-esr", ["--headless", "--marionette", "--profile", home], {
  env: { ...process.env, HOME: home },
  stdio: "ignore",
});
process.on("exit", () => firefox.kill());

const portFile = `${home}/MarionetteActivePort`;
while (!existsSync(portFile) || !readFileSync(portFile).length) {
  if (firefox.exitCode !== null) throw new Error("Firefox did not start");
  await pause(50);
}
const socket = connect(Number(readFileSync(portFile, "utf8")), "127.0.0.1");
const chunks = socket[Symbol.asyncIterator]();
let unread = Buffer.alloc(0);

/** Each message is its length, a colon, and JSON. */
async function receive() {
  for (;;) {
    const start = unread.indexOf(":") + 1;
    const end = start + Number(unread.subarray(0, start - 1));
    if (start && unread.length >= end) {
      const message = JSON.parse(unread.subarray(start, end));
      unread = unread.subarray(end);
      return message;
    }
    unread = Buffer.concat([unread, (await chunks.next()).value]);
  }
}

async function send(command, parameters = {}) {
  const message = JSON.stringify([0, 1, command, parameters]);
  socket.write(`${Buffer.byteLength(message)}:${message}`);
  const [, , error, result] = await receive();
  if (error) throw new Error(`${command}: ${error.message}`);
  return result?.value;
}

const find = async (value) =>
  Object.values(await send("WebDriver:FindElement", { using: "css selector", value }))[0];
const textOf = async (selector) => send("WebDriver:GetElementText", { id: await find(selector) });

await receive();
await send("WebDriver:NewSession");
await send("WebDriver:SetWindowRect", { width: 1400, height: 900 });
await send("WebDriver:Navigate", { url: pathToFileURL(process.argv[2]).href });
await send("WebDriver:ElementClick", { id: await find("#steps button") });
const seen = {
  sentence: await textOf("#sentence"),
  step: await textOf("#steps button .what"),
  chosen: await textOf("#details h2"),
};
await send("WebDriver:ElementSendKeys", { id: await find("#timeline"), text: ARROW_DOWN });
seen.view = await send("WebDriver:GetCurrentURL");
await send("WebDriver:Back");
seen.viewBefore = await send("WebDriver:GetCurrentURL");
seen.painted = await send("WebDriver:ExecuteAsyncScript", {
  script: `requestAnimationFrame(() => requestAnimationFrame(() => arguments[0](
    [...document.querySelectorAll("canvas")].map((canvas) =>
      canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)))));`,
  args: [],
});
console.log(JSON.stringify(seen));
const exited = once(firefox, "exit");
await send("Marionette:Quit");
await exited;
