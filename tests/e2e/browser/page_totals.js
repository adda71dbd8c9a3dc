// page_totals.js PAGE: reads the function table of the whole, of a range, and of a thread in it.
/* eslint-env node */
"use strict";

const { runTour } = require("./browser.js");
const { dragRange, openPage, readStatus, readTable } = require("./page.js");

runTour(async (browser, file) => {
  const read = async () => ({ ...(await readStatus(browser)), rows: await readTable(browser, "functions") });
  await openPage(browser, file);
  await browser.press("4");
  const seen = [await read()];
  await browser.click("#functions .head > :nth-child(4) button");
  await dragRange(browser, 0.3, 0.8);
  seen.push(await read());
  const { x, y } = await browser.box("#lanes");
  await browser.click({ x: x + 30, y: y + 12 });
  seen.push(await read());
  return seen;
});
