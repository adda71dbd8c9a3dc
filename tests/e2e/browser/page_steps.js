// page_steps.js PAGE STEP…: takes each step, such as `press n z` or `click .finding`, and reads the page after it.
/* eslint-env node */
"use strict";

const { runTour } = require("./browser.js");
const { dragRange, findColour, openPage, readStatus, tooltipAt } = require("./page.js");

const TEXTS = {
  heading: "#findings h2",
  causes: "#findings .cause",
  chosen: '.finding[aria-pressed="true"] .cause',
  bar: "#findings > .time-bar li",
  grown: ".grown .clip",
  hottest: "#findings section .entry .parts",
  function: "#function h2 .clip",
  matched: "#matched",
  ways: "#match-ways > :not([hidden])",
  notice: "#notice:not([hidden])",
  empty: "#no-flames:not(:empty)",
  tooltip: "#tooltip:not([hidden]) h3",
};

/** Whether all of the first element that matches can be seen, and nothing covers it. */
function isInView(selector) {
  const it = document.querySelector(selector);
  const { left, right, top, bottom } = it.getBoundingClientRect();
  const isOnTop = (y) => it.contains(document.elementFromPoint((left + right) / 2, y));
  return bottom > top && isOnTop(top + 1) && isOnTop(bottom - 1);
}

/** The texts of the elements that match and are cut off, by their own edge or by that of a parent. */
function cutOff(selector) {
  const isCut = (it) => it.scrollWidth > it.clientWidth || it.getBoundingClientRect().right > it.parentElement.getBoundingClientRect().right + 1;
  const all = [...document.querySelectorAll(selector)];
  return { of: all.length, texts: all.filter(isCut).map((it) => it.textContent) };
}

function goBack() {
  history.back();
  return new Promise((resolve) => addEventListener("hashchange", () => resolve(true)));
}

function describeFocus() {
  const it = document.activeElement;
  return it.id || it.dataset.key || it.className || it.tagName;
}

/** Each gets the rest of its step. What it returns is the step's `result`. */
const stepsFor = (browser, file) => ({
  open: (fragment) => openPage(browser, file, fragment),
  size: (size) => browser.resize(...size.split("x").map(Number)),
  press: (keys) => browser.press(...keys.split(" ")),
  type: (text) => browser.type(text),
  click: (selector) => browser.click(selector),
  focus: (selector) => browser.run((it) => document.querySelector(it).focus(), selector),
  drag: (ends) => dragRange(browser, ...ends.split(" ").map(Number)),
  back: () => browser.run(goBack),
  texts: (selector) => browser.texts(selector),
  sees: (selector) => browser.run(isInView, selector),
  cut: (selector) => browser.run(cutOff, selector),
  async find(what) {
    const [box, colour] = what.split(" ");
    const found = await findColour(browser, `${box} canvas, canvas${box}`, colour);
    return found && { ...found, name: await tooltipAt(browser, found) };
  },
  async pick(what) {
    await browser.click(await this.find(what));
  },
  /** The clipboard can only be read by pasting. */
  async paste() {
    await browser.press("/", "Control+v");
    return browser.run(() => document.getElementById("search").value);
  },
});

runTour(async (browser, file, ...lines) => {
  const [steps, seen] = [stepsFor(browser, file), []];
  await openPage(browser, file);
  for (const line of lines) {
    const [, verb, rest] = /^(\w+) ?(.*)$/s.exec(line);
    const result = await steps[verb](rest);
    await browser.painted();
    const read = (texts) => Object.fromEntries(Object.entries(texts).map(([key, it]) => [key, [...document.querySelectorAll(it)].map((it) => it.textContent)]));
    const address = await browser.run(() => decodeURIComponent(location.hash.slice(1)));
    seen.push({ result, address, focus: await browser.run(describeFocus), ...(await browser.run(read, TEXTS)), ...(await readStatus(browser)) });
  }
  return seen;
});
