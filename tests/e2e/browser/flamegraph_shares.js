// flamegraph_shares.js SVG PAGE TERM...: what the graph and the page say to each search.
/* eslint-env node */
"use strict";

const { runTour } = require("./browser.js");
const { openPage } = require("./page.js");
const { openGraph, searchGraph } = require("./svg.js");

runTour(async (browser, graph, page, ...terms) => {
  const seen = { graph: [], page: [] };
  await openGraph(browser, graph);
  for (const term of terms) seen.graph.push(await searchGraph(browser, term));
  await openPage(browser, page);
  for (const term of terms) {
    await browser.run((value) => Object.assign(document.getElementById("search"), { value }).dispatchEvent(new Event("input")), term);
    await browser.painted();
    seen.page.push((await browser.texts("#matched"))[0]);
  }
  return seen;
});
