// page_names.js PAGE: lists the names that each part of the page shows.
/* eslint-env node */
"use strict";

const { runTour } = require("./browser.js");
const { findColour, openPage, readTable, tooltipAt } = require("./page.js");

runTour(async (browser, file) => {
  await openPage(browser, file);
  const seen = { title: await browser.run(() => document.title), sections: [], lanes: [], found: [] };
  await browser.run(() => (document.getElementById("lanes").style.height = "400px"));
  await browser.painted();
  const threads = (await browser.texts("#thread option")).slice(2);
  for (const [index, thread] of threads.entries()) {
    const choose = (value) => Object.assign(document.getElementById("thread"), { value }).dispatchEvent(new Event("change"));
    await browser.run(choose, index);
    // Only the chosen thread's lane keeps its full colours.
    const section = await findColour(browser, "#lanes canvas", "section");
    if (!section) continue;
    seen.sections.push(await tooltipAt(browser, section));
    seen.lanes.push(await tooltipAt(browser, { x: (await browser.box("#lanes")).x + 30, y: section.y }));
    await browser.press("/");
    await browser.type(thread.replace(/ \(\d+\)$/, ""));
    seen.found.push(await tooltipAt(browser, await findColour(browser, "#flames canvas", "match")));
    await browser.press("Escape");
  }
  await browser.press("Escape", "4");
  seen.functions = (await readTable(browser, "functions")).map((row) => row[3]);
  await browser.press("2");
  seen.tree = (await readTable(browser, "callees")).map((row) => row[2]);
  return seen;
});
