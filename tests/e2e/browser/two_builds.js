// two_builds.js PAGE [TERM]: reads the page of two builds. With a term, also uses its flame graph by keys alone.
/* eslint-env node */
"use strict";

const { runTour } = require("./browser.js");

/** Each table's rows as `diff` prints them: the figures, what was found, and the name. */
function readTables() {
  const read = (row) => [".figure", ".found", ".name"].flatMap((it) => [...row.querySelectorAll(it)].map((cell) => cell.textContent));
  const tables = [...document.querySelectorAll("section > table, .beside > table")];
  return Object.fromEntries(tables.map((it) => [it.closest("section").id, [...it.tBodies[0].rows].map(read)]));
}

/** For each histogram, its bars' tooltips and on which side of the budget's line each lies. */
function readHistograms() {
  return [...document.querySelectorAll(".plot")].map((plot) => {
    const budget = plot.querySelector(".budget").getBoundingClientRect().x;
    const read = (bin) => `${bin.title.split(": ")[1]} ${bin.getBoundingClientRect().x > budget ? "over" : "within"}`;
    return [...plot.querySelectorAll(".bin")].map(read);
  });
}

/** The graph's tile names, and its state as the keys change it. */
function readGraph() {
  const name = (text) => text.replace(/ \([^(]*\)$/, "");
  const cursor = document.querySelector("#frames rect[style]");
  const { y, height } = cursor?.getBoundingClientRect() ?? {};
  const middle = y + height / 2;
  return {
    names: [...document.querySelectorAll("#frames > g > title")].map((it) => name(it.textContent)),
    place: name(cursor?.previousElementSibling.textContent ?? ""),
    width: Math.round(parseFloat(cursor?.getAttribute("width"))),
    isCursorInView: middle > document.getElementById("header").getBoundingClientRect().height && middle < innerHeight,
    matched: document.getElementById("matched").textContent,
  };
}

function untilDark() {
  const dark = matchMedia("(prefers-color-scheme: dark)");
  return dark.matches || new Promise((resolve) => dark.addEventListener("change", () => resolve(true)));
}

async function untilSearched() {
  while (!document.getElementById("matched").textContent) await new Promise((resolve) => setTimeout(resolve, 20));
}

const isAtSaveLink = () => document.activeElement.matches("#graph a");

async function useGraph(browser, term) {
  browser.answer = term;
  const graph = () => browser.runInFrame(readGraph);
  // So low that the graph has to scroll.
  await browser.resize(1000, 200);
  const stops = await browser.run(() => document.querySelectorAll("button, summary, a").length);
  for (let stop = 0; stop < stops && !(await browser.run(isAtSaveLink)); stop++) await browser.press("Tab");
  await browser.press("Tab");
  await browser.waitFor(() => document.querySelector("iframe.focused"));
  const seen = { names: (await graph()).names, path: [] };
  for (let depth = 0; depth < 5; depth++) {
    await browser.press("ArrowUp");
    const { place, isCursorInView } = await graph();
    seen.path.push(isCursorInView ? place : `${place}, out of view`);
  }
  await browser.waitFor((name) => document.getElementById("graph-place").textContent.startsWith(name), (await graph()).place);
  seen.widths = [(await graph()).width];
  for (const key of ["Enter", "Escape"]) {
    await browser.press(key);
    seen.widths.push((await graph()).width);
  }
  await browser.runInFrame(() => (document.getElementById("matched").textContent = ""));
  await browser.press("/");
  // The key counts as pressed once the prompt opens, which is before the search.
  await browser.runInFrame(untilSearched);
  seen.matched = (await graph()).matched;
  await browser.press("Shift+Tab");
  await browser.waitFor(isAtSaveLink);
  return seen;
}

runTour(async (browser, file, term) => {
  await browser.open(file, () => document.documentElement.dataset.theme && !document.querySelector("iframe:not(.ready)"));
  const seen = {
    title: await browser.run(() => document.title),
    answer: (await browser.texts("h1"))[0],
    remarks: await browser.texts(".warnings li, #notes li"),
    gates: await browser.texts("#gates li"),
    tables: await browser.run(readTables),
    histograms: await browser.run(readHistograms),
    overflows: [],
  };
  for (const width of [1000, 1920]) {
    await browser.resize(width, 900);
    seen.overflows.push(await browser.run(() => document.documentElement.scrollWidth > innerWidth));
  }
  const background = () => browser.run(() => getComputedStyle(document.documentElement).backgroundColor);
  seen.backgrounds = [await background()];
  await browser.press("Tab", "Enter");
  seen.backgrounds.push(await background());
  if (term) {
    // A browser may put off the work of a frame that is out of sight.
    await browser.run(() => document.querySelector("iframe").scrollIntoView());
    await browser.runInFrame(untilDark);
  }
  await browser.press("t");
  seen.backgrounds.push(await background());
  if (term) seen.graph = await useGraph(browser, term);
  return seen;
});
