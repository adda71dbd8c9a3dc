// page_jank.js PAGE FUNCTION: follows a janky frame to its culprit, by pointer and then by keys.
/* eslint-env node */
"use strict";

const { runTour } = require("./browser.js");
const { findColour, openPage, readStatus, readTable, tooltipAt } = require("./page.js");

runTour(async (browser, file, name) => {
  const seen = {};
  const text = async (selector) => (await browser.texts(selector))[0];
  const flame = (colour) => findColour(browser, "#flames canvas", colour);
  await openPage(browser, file);
  seen.runCulprit = await text(".culprit .clip");
  seen.hasStates = Boolean(await findColour(browser, "#lanes canvas", "running"));

  await browser.click(".finding");
  seen.finding = [await text('.finding[aria-pressed="true"] .cause'), await text(".opened .listing")];
  await browser.press("Escape");
  seen.finding.push((await browser.texts('.finding[aria-pressed="true"]')).length);

  await browser.click(await findColour(browser, "#frames", "janky"));
  seen.clicked = await text("#findings h2");
  // On a loaded machine, other frames than the planted ones can be late.
  for (let tries = 0; tries < 20 && (await text(".culprit .clip")) !== name; tries++) await browser.press("n");
  seen.frame = await text("#findings h2");
  seen.status = await readStatus(browser);
  seen.culprit = await text(".culprit .clip");
  seen.excess = await text(".culprit .excess");
  seen.verdict = await text(".verdict b");
  const red = await flame("culprit");
  seen.redFlame = await tooltipAt(browser, red);
  await browser.click(red);
  seen.zoom = [red.share, (await flame("culprit")).share];
  seen.callers = await browser.texts("#function section:first-of-type .entry .clip");
  seen.listing = await text(".listing");

  const address = await browser.run(() => location.hash);
  await openPage(browser, file, address);
  seen.reopened = [await text("#findings h2"), (await flame("culprit")).share];
  await browser.click("#unzoom");
  seen.zoom.push((await flame("culprit")).share);

  await browser.press("/");
  await browser.type(` ${name.toUpperCase()} `);
  seen.matched = await text("#matched");
  seen.matchedFlame = await tooltipAt(browser, await flame("match"));
  await browser.click("#tabs [aria-controls=callers]");
  await browser.press("3", "ArrowDown", "ArrowRight");
  seen.callerTree = (await readTable(browser, "callers")).map((row) => row[1]);
  await browser.press("5");
  seen.lines = await readTable(browser, "lines");

  await browser.press("Escape", "1", "n");
  seen.nextFrame = await text("#findings h2");
  await browser.run(() => history.back());
  await browser.waitFor((heading) => document.querySelector("#findings h2").textContent === heading, seen.frame);
  const before = (await browser.box("#range")).width;
  await browser.press("z");
  seen.timelineZoom = (await browser.box("#range")).width / before;

  const background = () => browser.run(() => getComputedStyle(document.body).backgroundColor);
  seen.backgrounds = [await background()];
  await browser.preferScheme("dark");
  await browser.waitFor(() => document.documentElement.dataset.theme === "dark");
  seen.backgrounds.push(await background());
  await browser.press("t");
  seen.backgrounds.push(await background());

  await openPage(browser, file, "#frames=1e9&time=3,x&view=0,1e400&tab=<b>&zoom=-1,1e9&function=x&sort=?&tids=a&search=[");
  seen.afterNonsense = await readStatus(browser);
  seen.searches = [];
  for (const term of [name.replace("_", "."), `/^${name.replace("_", ".")}$/`]) {
    await openPage(browser, file, `#search=${encodeURIComponent(term)}`);
    seen.searches.push((await text("#matched")).split(",")[0]);
  }
  return seen;
});
