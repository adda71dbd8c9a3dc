// Shortens text to the room that it has.

import { labelForms } from "../../html/script/labels.js";
import { byId, describe, measure } from "./tiles.js";

const MARGIN = 10;
/** Of the controls beside the title. */
const CONTROLS_WIDTH = 200;
const SHORTEST_NAME = 16;

const characterWidth = () => known_font_width || 7.2;
const graphWidth = () => Number(byId("frames").getAttribute("width"));

/**
 * @param {string} text
 * @param {number} room In characters.
 */
function withoutMiddle(text, room) {
  const letters = [...text];
  if (letters.length <= room) return text;
  // A few letters from each end say less than twice as many from the start.
  const tail = room < 10 ? 0 : Math.floor((room - 1) / 2);
  return [...letters.slice(0, room - 1 - tail), "…", ...letters.slice(letters.length - tail)].join("");
}

/**
 * @param {string} name
 * @param {number} room In characters.
 */
function fitName(name, room) {
  const forms = labelForms(name);
  return forms.find((it) => it.length <= room) ?? withoutMiddle(forms[forms.length - 1] ?? name, room);
}

/** @param {ArrayLike<Element>} tiles */
export function fitLabels(tiles) {
  const width = graphWidth();
  for (const tile of Array.from(tiles)) {
    const room = Math.floor(((measure(tile, "width") * width) / 100 - 5) / characterWidth());
    const label = tile.children[2];
    label.textContent = room < 3 ? "" : fitName(describe(tile).name, room);
    if (room >= 3) label.setAttribute("x", `${measure(tile, "x") + 300 / width}%`);
  }
}

/**
 * Fills the line above the graph. The name gives way, so that the figures stay on the screen.
 * @param {string} name
 * @param {string} figures
 */
export function showDetails(name, figures) {
  const room = Math.floor(graphWidth() / characterWidth());
  const line = fitName(name, Math.max(room - figures.length, SHORTEST_NAME)) + figures;
  details.nodeValue = line.length > room ? `${line.slice(0, room - 1)}…` : line;
}

/** @type {Map<Node, string>} */
const wholeTexts = new Map();

/** Cuts the header's lines at the window's edge, and the title before the controls. */
export function fitLines() {
  wholeTexts.forEach((whole, part) => (part.textContent = whole));
  for (const line of /** @type {NodeListOf<SVGTextElement>} */ (document.querySelectorAll(".line"))) {
    const edge = graphWidth() + MARGIN - (line.id === "title" ? CONTROLS_WIDTH : 0);
    const overflows = () => line.getBBox().x + line.getBBox().width > edge;
    for (const part of [...line.childNodes].reverse()) {
      if (!overflows()) break;
      wholeTexts.set(part, part.textContent ?? "");
      const letters = [...(part.textContent ?? "")];
      const keep = (/** @type {number} */ count) => (part.textContent = count ? `${letters.slice(0, count).join("")}…` : "");
      let [fitting, tooMany] = [0, letters.length];
      while (tooMany - fitting > 1) {
        const middle = (fitting + tooMany) >> 1;
        keep(middle);
        if (overflows()) tooMany = middle;
        else fitting = middle;
      }
      keep(fitting);
    }
  }
}
