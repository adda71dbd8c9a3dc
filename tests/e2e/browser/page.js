// Reads the page of `frameperf html` as a person does: from its text and its pixels.
/* eslint-env node */
"use strict";

/**
 * @param {string} file
 * @param {string} [fragment]
 */
async function openPage(browser, file, fragment) {
  await browser.open(file, () => document.getElementById("loading")?.hidden, fragment);
  await browser.painted();
}

/**
 * The widest stretch of a canvas that has one of the theme's colours, or null.
 * @returns {Promise<{x: number, y: number, width: number, height: number, share: number} | null>}
 */
function findColour(browser, selector, name) {
  const find = (selector, name) => {
    const canvas = document.querySelector(selector);
    const wanted = parseInt(getComputedStyle(canvas).getPropertyValue(`--${name}`).trim().slice(1), 16) * 256 + 255;
    const { width, height } = canvas;
    const pixels = new DataView(canvas.getContext("2d").getImageData(0, 0, width, height).data.buffer);
    const { left, top } = canvas.getBoundingClientRect();
    let widest = null;
    for (let y = 0; y < height; y++) {
      for (let x = 0, run = 0; x < width; x++) {
        run = pixels.getUint32(4 * (y * width + x)) === wanted ? run + 1 : 0;
        if (run <= (widest?.width ?? 0)) continue;
        widest = { x: left + x + 1 - run, y: top + y + 1, width: run, height: 0, share: run / width };
      }
    }
    return widest;
  };
  return browser.run(find, selector, name);
}

/** The bottom line's figures, and the flags that it gives for the selection. */
async function readStatus(browser) {
  const items = await browser.texts("#quality li");
  const number = (text) => parseInt(text.replace(/,/g, ""), 10);
  const count = (what) => number(items.find((it) => it.endsWith(what)) ?? "");
  return {
    samples: number(items[0]),
    events: number(await browser.run(() => document.querySelector("#quality li[title]")?.title ?? "")),
    lost: count(" lost"),
    cut: count(" cut"),
    unresolved: count(" without a symbol"),
    flags: (await browser.texts("#flags"))[0],
  };
}

/**
 * Every row of a tab's table, by scrolling through it. A cell gives its exact figure or whole path.
 * @returns {Promise<(string | number)[][]>}
 */
function readTable(browser, tab) {
  const read = async (tab) => {
    const grid = document.querySelector(`#${tab} .grid`);
    const rows = [];
    const value = (cell) => {
      if (cell.matches(".number")) return parseInt((cell.title || cell.textContent || "0").replace(/,/g, ""), 10);
      const text = cell.querySelector(".clip") ?? cell;
      return text.matches(".parts, .muted") || text.textContent.endsWith("…") ? text.title : text.textContent;
    };
    for (let top = 0; top < grid.scrollHeight; top += grid.clientHeight) {
      grid.scrollTop = top;
      grid.dispatchEvent(new Event("scroll"));
      for (const row of grid.querySelectorAll(".rows .row")) {
        rows[row.getAttribute("aria-rowindex") - 2] = [...row.querySelectorAll(":scope > :not(.share)")].map(value);
      }
    }
    return rows;
  };
  return browser.run(read, tab);
}

/** The tooltip's heading at a point. */
async function tooltipAt(browser, { x, y, width = 0 }) {
  await browser.hover({ x: x + width / 2, y });
  return (await browser.texts("#tooltip:not([hidden]) h3"))[0];
}

/** Drags over the timeline between two fractions of its width. */
async function dragRange(browser, from, to) {
  const { x, y, width } = await browser.box("#ruler");
  await browser.drag({ x: x + from * width, y: y + 5 }, { x: x + to * width, y: y + 5 });
}

module.exports = { dragRange, findColour, openPage, readStatus, readTable, tooltipAt };
