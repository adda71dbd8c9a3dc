// driver.js PAGE: notes what keys do to a page's buttons `a` and `b`, and to the field between them.
/* eslint-env node */
"use strict";

const { runTour } = require("./browser.js");

const STEPS = [
  ["Tab", "Enter"],
  ["Tab", "x", "+", " ", "y", "Home", "Shift+ArrowRight"],
  ["Shift+End"],
  ["Tab", " "],
  ["Shift+Tab", "Shift+Tab", "Space"],
];

function readPage() {
  const { value, selectionStart, selectionEnd } = document.querySelector("input");
  return [document.activeElement.id, document.title, value.slice(selectionStart, selectionEnd)].join(":");
}

runTour(async (browser, file) => {
  await browser.open(file, () => true);
  const seen = [];
  for (const chords of STEPS) {
    await browser.press(...chords);
    seen.push(await browser.run(readPage));
  }
  return seen;
});
