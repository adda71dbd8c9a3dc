// Reads a flame graph's SVG as a person does.
/* eslint-env node */
"use strict";

/** @param {string} file */
async function openGraph(browser, file) {
  // The graph's script fits it to the window, which is not as wide as the file says.
  await browser.open(file, () => (document.getElementById("frames")?.getAttribute("width") ?? "1180") !== "1180");
  await browser.painted();
}

/** The first shape whose tooltip holds `text`: its box, and its width in percent. */
function findShape(browser, parents, text) {
  const find = (parents, text) => {
    const shape = [...document.querySelectorAll(parents)].find((it) => it.firstChild.textContent.includes(text)).children[1];
    return { box: shape.getBoundingClientRect().toJSON(), percent: Math.round(parseFloat(shape.getAttribute("width"))) };
  };
  return browser.run(find, parents, text);
}

const findFlame = (browser, name) => findShape(browser, "#frames > g", `${name} (`);

/** What the graph says once the search that a click on `control` starts has ended. */
async function outcomeOf(browser, control) {
  await browser.run(() => (document.getElementById("matched").textContent = ""));
  await browser.click(control);
  await browser.waitFor(() => document.getElementById("matched").textContent);
  await browser.painted();
  return (await browser.texts("#matched"))[0];
}

/** Ends any search, and makes another. */
async function searchGraph(browser, term) {
  browser.answer = term;
  if ((await browser.texts("#search"))[0] !== "Search") await browser.click("#search");
  return outcomeOf(browser, "#search");
}

/** The names of the frames that have the colour of a match, or of a frame that holds one. */
function marked(browser, kind) {
  const find = (kind) => {
    const fill = { match: "rgb(217, 160, 255)", holder: "rgb(165, 233, 236)" }[kind];
    const shapes = [...document.querySelectorAll("#frames rect")].filter((it) => getComputedStyle(it).fill === fill);
    return shapes.map((it) => it.previousSibling.textContent.replace(/ \([^(]*$/, "")).sort();
  };
  return browser.run(find, kind);
}

module.exports = { findFlame, findShape, marked, openGraph, outcomeOf, searchGraph };
