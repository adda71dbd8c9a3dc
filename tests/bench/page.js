// page.js PAGE [open]: times the opening of a page and, without `open`, selections in each of its tabs.
/* eslint-env node */
"use strict";

const { runTour } = require("../e2e/browser/browser.js");
const { dragRange, openPage, readStatus } = require("../e2e/browser/page.js");

const TABS = ["flame", "callees", "callers", "functions"];
/** As fractions of the window. Each holds most of the recording, which is the slowest case. */
const RANGES = [0.16, 0.17, 0.18, 0.19, 0.2].map((start) => [start, start + 0.78]);

/** Runs in the page before its own script. Each time ends when the next frame has been drawn. */
function keepTimes() {
  window.times = [];
  const note = (start) => requestAnimationFrame(() => setTimeout(() => window.times.push(performance.now() - start)));
  addEventListener("pointerup", (event) => note(event.timeStamp));
  addEventListener("DOMContentLoaded", () => {
    const loading = document.getElementById("loading");
    if (loading) new MutationObserver(() => note(0)).observe(loading, { attributes: true });
  });
}

async function takeTime(browser) {
  await browser.waitFor(() => window.times.length);
  return browser.run(() => window.times.pop());
}

runTour(async (browser, file, only) => {
  await browser.beforeEachPage(keepTimes);
  await openPage(browser, file);
  const ms = { open: await takeTime(browser) };
  const { samples } = await readStatus(browser);
  if (only === "open") return { samples, ms };
  for (const [index, tab] of TABS.entries()) {
    await browser.press(String(index + 1));
    const times = [];
    for (const [from, to] of RANGES) {
      await dragRange(browser, from, to);
      times.push(await takeTime(browser));
    }
    ms[tab] = times.sort((a, b) => a - b)[times.length >> 1];
  }
  return { samples, ms, last: await readStatus(browser) };
});
