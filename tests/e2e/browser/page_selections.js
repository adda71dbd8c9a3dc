// page_selections.js PAGE FRAGMENT…: reads the totals and causes of a dragged range, and then at each address.
/* eslint-env node */
"use strict";

const { runTour } = require("./browser.js");
const { dragRange, openPage, readStatus } = require("./page.js");

/** @param {string} fragment */
function goTo(fragment) {
  location.hash = fragment;
  return new Promise((resolve) => addEventListener("hashchange", () => resolve(true)));
}

runTour(async (browser, file, ...fragments) => {
  const read = async () => ({
    ...(await readStatus(browser)),
    causes: await browser.texts("#findings .cause"),
    lates: await browser.run(() => [...document.querySelectorAll(".finding")].map((it) => Math.round(it.dataset.late / 1e4))),
    states: await browser.texts("#findings section .legend li"),
  });
  await openPage(browser, file);
  await dragRange(browser, 0.3, 0.8);
  const seen = [await read()];
  for (const fragment of fragments) {
    await browser.run(goTo, fragment);
    seen.push(await read());
  }
  return seen;
});
