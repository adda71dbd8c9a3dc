// flamegraph.js SVG FUNCTION: zooms to a function, searches for it, and finds a frame that it made late.
/* eslint-env node */
"use strict";

const { runTour } = require("./browser.js");
const { findFlame, findShape, marked, openGraph, outcomeOf, searchGraph } = require("./svg.js");

runTour(async (browser, file, name) => {
  await openGraph(browser, file);
  const first = await findFlame(browser, name);
  await browser.click(first.box);
  const zoomed = (await findFlame(browser, name)).percent;
  await browser.click("#unzoom");
  const reset = (await findFlame(browser, name)).percent;
  const search = await searchGraph(browser, name);
  await browser.click("#search");
  await outcomeOf(browser, `.finding[data-function="${name}"] .cause`);
  const markedByFinding = [...new Set(await marked(browser, "match"))];
  await browser.click((await findShape(browser, ".bar", `Culprit: ${name}`)).box);
  const [bar] = await browser.texts("#details");
  const background = () => browser.run(() => getComputedStyle(document.querySelector("#header rect")).fill);
  const light = await background();
  await browser.preferScheme("dark");
  return { width: first.percent, zoomed, reset, search, markedByFinding, bar, followsScheme: light !== (await background()) };
});
