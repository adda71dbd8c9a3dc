// The cells that the tables share.

import { clipped, element, swatch, withAttributes } from "./dom.js";
import { amount, exactAmount, percent } from "./format.js";
import { labelForms } from "./labels.js";
import { originOf } from "./profile.js";

/**
 * @param {string} label
 * @param {string} [sort]
 * @returns {import("./grid.js").GridColumn[]}
 */
export const weightColumns = (label, sort) => [
  { label, width: "72px", isNumber: true, sort },
  { label: "%", width: "58px", isNumber: true, goneWhen: ["phone"] },
];

/**
 * @param {App} app
 * @param {number} weight
 */
export function shareCell({ selection }, weight) {
  const cell = element("span.share", weight > 0 && percent(weight, selection.weight));
  cell.style.setProperty("--share", `${(100 * weight) / selection.weight}%`);
  return cell;
}

/**
 * @param {App} app
 * @param {number} weight
 */
export function weightCells(app, weight) {
  const cell = element("span.number", weight > 0 && amount(app, weight));
  return [withAttributes(cell, { title: exactAmount(app, weight) }), shareCell(app, weight)];
}

/**
 * For where room is short: the class and the method, with the rest in a tooltip.
 * @param {string} name
 */
export const shortName = (name) => clipped(labelForms(name)[2] ?? name, name);

/**
 * @param {App} app
 * @param {number} name
 * @param {HTMLElement | null} handle A tree's, which also indents the name.
 */
export function nameCell(app, name, handle = null) {
  const isCulprit = app.selection.culprits.some((it) => it.name === name);
  return element(
    "span.name",
    handle,
    swatch(originOf(app.profile, name)),
    (handle && name < app.profile.functionCount ? shortName : clipped)(app.profile.names[name]),
    isCulprit && element("span.badge.bad", "culprit"),
  );
}

/**
 * @param {App} app
 * @param {number} name
 */
export function libraryCell(app, name) {
  const library = app.profile.libraryOf(name);
  const cell = clipped(library?.name ?? "", library?.path);
  cell.classList.add("muted");
  return cell;
}

/** @param {App} app */
export function whyEmpty(app) {
  if (app.selection.count === 0) return "The selection has no samples.";
  return app.matches ? "No function in the selection matches the search." : "Nothing has a large enough share.";
}
