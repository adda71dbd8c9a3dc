// flamegraph_marks.js SVG ZOOM TERM...: zooms to a function before each search, and follows the marks.
/* eslint-env node */
"use strict";

const { runTour } = require("./browser.js");
const { findFlame, marked, openGraph, searchGraph } = require("./svg.js");

/** Whether a mark is on the screen, and not under the header. */
function isMarkInView() {
  const below = document.querySelector("#header rect").getBoundingClientRect().bottom;
  const boxes = [...document.querySelectorAll("#frames .match rect, #frames .holder rect")].map((it) => it.getBoundingClientRect());
  return boxes.some((it) => it.width > 0 && it.top >= below && it.bottom <= innerHeight);
}

runTour(async (browser, file, zoom, ...terms) => {
  await browser.resize(1000, 500);
  const seen = {};
  for (const term of terms) {
    await openGraph(browser, file);
    await browser.run((top) => scrollBy(0, top - 300), (await findFlame(browser, zoom)).box.top);
    await browser.painted();
    await browser.click((await findFlame(browser, zoom)).box);
    const outcome = await searchGraph(browser, term);
    const inView = await browser.run(isMarkInView);
    await browser.click("#next");
    await browser.painted();
    const [next] = await browser.texts("#details");
    await browser.click("#unzoom");
    seen[term] = { outcome, inView, next, matches: await marked(browser, "match"), holders: await marked(browser, "holder") };
  }
  return seen;
});
