// flamegraph.js SVG FUNCTION: zooms to a function, searches for it, and finds a frame that it made late.
/* eslint-env node */
"use strict";

const { runTour } = require("./browser.js");

/** The graph's script fits it to the window, which is not as wide as the file says. */
const isFitted = () => (document.getElementById("frames")?.getAttribute("width") ?? "1180") !== "1180";

/** The first shape whose tooltip holds `text`. */
function findShape(parents, text) {
  const shape = [...document.querySelectorAll(parents)].find((it) => it.firstChild.textContent.includes(text)).children[1];
  return { box: shape.getBoundingClientRect().toJSON(), percent: Math.round(parseFloat(shape.getAttribute("width"))) };
}

runTour(async (browser, file, name) => {
  browser.answer = name;
  await browser.open(file, isFitted);
  const flame = () => browser.run(findShape, "#frames > g", `${name} (`);
  const first = await flame();
  await browser.click(first.box);
  const zoomed = (await flame()).percent;
  await browser.click("#unzoom");
  const reset = (await flame()).percent;
  await browser.click("#search");
  const [search] = await browser.texts("#matched");
  await browser.click((await browser.run(findShape, ".bar", `Culprit: ${name}`)).box);
  const [bar] = await browser.texts("#details");
  const background = () => browser.run(() => getComputedStyle(document.querySelector("#header rect")).fill);
  const light = await background();
  await browser.preferScheme("dark");
  return { width: first.percent, zoomed, reset, search, bar, followsScheme: light !== (await background()) };
});
