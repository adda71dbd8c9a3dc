// flamegraph_text.js SVG NAME: points at a function and searches for it, in a narrow window.
/* eslint-env node */
"use strict";

const { runTour } = require("./browser.js");
const { findFlame, openGraph, searchGraph } = require("./svg.js");

/** The header's texts that leave the window or print over another. */
function misplacedTexts() {
  const texts = [...document.querySelectorAll("#header text")].filter((it) => it.textContent.trim() && it.getBoundingClientRect().width);
  const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
  const isMisplaced = (text) => {
    const box = text.getBoundingClientRect();
    return box.left < 0 || box.right > innerWidth || texts.some((it) => it !== text && overlap(box, it.getBoundingClientRect()));
  };
  return texts.filter(isMisplaced).map((it) => it.textContent);
}

runTour(async (browser, file, name) => {
  await browser.resize(900, 700);
  await openGraph(browser, file);
  const labels = await browser.texts("#frames text");
  await browser.click((await findFlame(browser, name)).box);
  const misplaced = await browser.run(misplacedTexts);
  const outcome = await searchGraph(browser, name);
  const { x, y } = (await findFlame(browser, name)).box;
  await browser.hover({ x: Math.round(x + 20), y: Math.round(y + 5) });
  misplaced.push(...(await browser.run(misplacedTexts)));
  return { labels, outcome, misplaced, details: (await browser.texts("#details"))[0] };
});
