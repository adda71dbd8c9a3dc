// The flame graph. It hangs from its root, so that it starts where its scroll bar does.

import { drawFitted, pointIn, scrollingCanvas } from "./canvas.js";
import { whyEmpty } from "./cells.js";
import { byId, fill, legendItems } from "./dom.js";
import { boxBeside, layOutFlames, pathTo } from "./flame_layout.js";
import { amount, counted, percent } from "./format.js";
import { labelForms } from "./labels.js";
import { zoomFor } from "./places.js";
import { originOf } from "./profile.js";
import { SELECTION_KEYS } from "./state.js";
import { themed } from "./theme.js";
import { hideTooltip, showTooltip } from "./tooltip.js";
import { sumAt, sumThrough } from "./tree.js";

/** @typedef {import("./flame_layout.js").Box} FlameBox */

const FLAME_HEIGHT = 20;
const LEAST_LABELLED_WIDTH = 32;
/** @type {[string, string][]} */
const FLAME_COLOURS = [
  ["app", "App"],
  ["jit", "JIT"],
  ["system", "System"],
  ["kernel", "Kernel"],
  ["unknown", "Unmapped"],
  ["culprit", "Culprit"],
  ["match", "Match"],
];

/**
 * @param {App} app
 * @param {FlameBox} box
 */
function colourOf(app, { name, root, match }) {
  if (app.matches?.names[name] || match !== undefined) return "match";
  if (app.selection.blamed.some((it) => it.name === name && (it.root ?? root) === root)) return "culprit";
  return originOf(app.profile, name);
}

/**
 * @param {App} app
 * @param {FlameBox} box
 */
function describeBox(app, box) {
  const [{ names, libraryOf }, { tree, weights, counts, weight, count }] = [app.profile, app.selection];
  if (box.match !== undefined) return [names[tree.name[box.match]], "A match that is too narrow to draw. Click to zoom to it."];
  if (box.node < 0) return ["all", `${amount(app, weight)}, ${counted(count, "sample")}`];
  const [total, self] = [sumThrough(tree, weights, box.node), sumAt(tree, weights, box.node)];
  const samples = counted(sumThrough(tree, counts, box.node), "sample");
  return [
    names[box.name] || "unnamed",
    `Total ${amount(app, total)} (${percent(total, weight)}), ${samples}`,
    self > 0 && `Self ${amount(app, self)} (${percent(self, weight)})`,
    libraryOf(box.name)?.path,
  ];
}

/**
 * @param {App} app
 * @param {CanvasRenderingContext2D} pen
 * @param {FlameBox} box
 * @param {number} pixels
 * @param {{isAboveZoom: boolean, isOutlined: boolean}} look
 */
function drawBox(app, pen, box, pixels, { isAboveZoom, isOutlined }) {
  const [left, top] = [Math.round(box.left * pixels), box.depth * FLAME_HEIGHT];
  const width = Math.max(1, Math.round((box.left + box.width) * pixels) - left - 1);
  const colour = colourOf(app, box);
  const isDim = isAboveZoom || (app.matches !== null && colour !== "match");
  pen.globalAlpha = isDim ? 0.45 : 1;
  pen.fillStyle = themed(colour);
  pen.fillRect(left, top, width, FLAME_HEIGHT - 1);
  pen.globalAlpha = isDim ? 0.75 : 1;
  pen.fillStyle = colour === "culprit" && !isDim ? "white" : themed("on-flame");
  if (width >= LEAST_LABELLED_WIDTH) {
    const forms = labelForms(app.profile.names[box.name] ?? "all");
    const label = forms.find((it) => it.length < width / 3 && pen.measureText(it).width <= width - 8);
    drawFitted(pen, label ?? forms[forms.length - 1], left + 5, top + FLAME_HEIGHT / 2, width - 8);
  }
  pen.globalAlpha = 1;
  if (isOutlined) pen.strokeRect(left + 0.75, top + 0.75, Math.max(0, width - 1.5), FLAME_HEIGHT - 2.5);
}

/**
 * @param {App} app
 * @returns {View}
 */
export function createFlameView(app) {
  const scroller = byId("flames");
  const surface = scrollingCanvas(scroller, draw);
  /** @type {ReturnType<typeof layOutFlames> & {pixels: number} | undefined} */
  let layout;
  /** @type {number | undefined} The node that the keys are at. */
  let cursor;
  /** @type {{focus?: State["focus"], search?: string, frames?: State["frames"], finding?: State["finding"]}} What was last scrolled to. */
  let revealed = {};

  function currentLayout() {
    const pixels = scroller.clientWidth;
    if (layout?.pixels !== pixels) layout = { ...layOutFlames(app, pixels), pixels };
    return layout;
  }

  function draw() {
    if (scroller.clientWidth === 0) return;
    const { rows, base } = currentLayout();
    const { pen, width, top, bottom } = surface.begin(rows.length * FLAME_HEIGHT);
    pen.strokeStyle = themed("text");
    pen.lineWidth = 1.5;
    const shown = rows.slice(Math.floor(top / FLAME_HEIGHT), Math.ceil(bottom / FLAME_HEIGHT)).flat();
    for (const box of [...shown.filter((it) => it.match === undefined), ...shown.filter((it) => it.match !== undefined)]) {
      const isOutlined = cursor === undefined ? box.name === app.state.focus : box.node === cursor;
      drawBox(app, pen, box, width, { isAboveZoom: box.depth < base.depth, isOutlined });
    }
  }

  /**
   * @param {FlameBox | undefined} box
   * @param {number} rowsAbove
   */
  function reveal(box, rowsAbove) {
    if (!box) return;
    const top = box.depth * FLAME_HEIGHT;
    if (top >= scroller.scrollTop && top + 3 * FLAME_HEIGHT <= scroller.scrollTop + scroller.clientHeight) return;
    scroller.scrollTop = top - Math.min(rowsAbove * FLAME_HEIGHT, scroller.clientHeight / 2);
  }

  /** @param {MouseEvent} event */
  function boxAt(event) {
    const [{ x, y }, { rows, pixels }] = [pointIn(scroller, event), currentLayout()];
    const boxes = rows[Math.floor(y / FLAME_HEIGHT)]?.filter((it) => it.left <= x / pixels && x / pixels < it.left + it.width);
    return boxes?.find((it) => it.match !== undefined) ?? boxes?.[0];
  }

  /** @param {FlameBox} box */
  function zoomTo(box) {
    hideTooltip();
    if (box.match !== undefined) {
      app.pointAt = box.match;
      return app.set({ zoom: zoomFor(app.selection, box.match, 1) });
    }
    const focus = box.depth > 1 ? box.name : null;
    revealed.focus = focus;
    app.set({ zoom: pathTo(box), focus });
    reveal(box, 2);
  }

  surface.canvas.addEventListener("pointermove", (event) => {
    const box = boxAt(event);
    surface.canvas.style.cursor = box ? "pointer" : "";
    showTooltip(event, box ? describeBox(app, box) : null);
  });
  surface.canvas.addEventListener("pointerleave", hideTooltip);
  surface.canvas.addEventListener("click", (event) => {
    const box = boxAt(event);
    cursor = undefined;
    if (box) zoomTo(box);
  });
  scroller.addEventListener("keydown", (event) => {
    const { rows, base, pixels } = currentLayout();
    if (rows.length === 0 || event.altKey || !(event.key === "Enter" || event.key.startsWith("Arrow"))) return;
    event.preventDefault();
    const at = rows.flat().find((it) => it.node === cursor) ?? base;
    if (event.key === "Enter") return zoomTo(at);
    const box = boxBeside(rows, at, event.key) ?? at;
    cursor = box.node;
    reveal(box, 8);
    draw();
    const { left, top } = scroller.getBoundingClientRect();
    const clientY = top + (box.depth + 0.5) * FLAME_HEIGHT - scroller.scrollTop;
    showTooltip({ clientX: left + box.left * pixels, clientY }, describeBox(app, box));
  });
  scroller.addEventListener("blur", () => {
    cursor = undefined;
    hideTooltip();
    draw();
  });
  byId("unzoom").addEventListener("click", () => app.set({ zoom: [] }));

  return {
    keys: [...SELECTION_KEYS, "zoom", "search", "focus", "theme"],
    update() {
      layout = undefined;
      const { rows, base } = currentLayout();
      const boxes = rows.flat();
      const used = new Set(/** @type {string[]} */ (boxes.map((it) => colourOf(app, it))));
      fill(byId("flame-legend"), ...legendItems(FLAME_COLOURS.filter(([colour]) => used.has(colour))));
      byId("unzoom").hidden = base.depth === 0;
      fill(byId("no-flames"), ...(rows.length ? [] : whyEmpty(app)));
      draw();
      const { focus, search, frames, finding } = app.state;
      /** @type {(box: FlameBox) => unknown} */
      const isNew = (it) =>
        (focus !== revealed.focus && it.name === focus) ||
        (search !== revealed.search && colourOf(app, it) === "match") ||
        ((frames !== revealed.frames || finding !== revealed.finding) && (frames ?? finding) !== null && colourOf(app, it) === "culprit");
      reveal(boxes.find((it) => it.node === app.pointAt) ?? boxes.filter(isNew).sort((a, b) => b.width - a.width)[0], 8);
      [revealed, app.pointAt] = [{ focus, search, frames, finding }, undefined];
    },
  };
}
