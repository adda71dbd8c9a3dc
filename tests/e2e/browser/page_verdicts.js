// page_verdicts.js PAGE FRAGMENT…: reads the verdict on a dragged range, and then at each address.
/* eslint-env node */
"use strict";

const { runTour } = require("./chromium.js");
const { dragRange, openPage, readStatus } = require("./page.js");

/** @param {string} fragment */
function goTo(fragment) {
  location.hash = fragment;
  return new Promise((resolve) => addEventListener("hashchange", () => resolve(true)));
}

runTour(async (browser, file, ...fragments) => {
  const read = async () => ({
    flags: (await readStatus(browser)).flags,
    headline: (await browser.texts(".verdict > p"))[0],
    states: await browser.texts(".verdict .legend li"),
    details: await browser.texts(".verdict .details li"),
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
