// The cells that the tables share.

import { button, clipped, element, shortened, swatch, withAttributes } from "./dom.js";
import { amount, exactAmount, percent } from "./format.js";
import { NamePart, nameParts } from "./labels.js";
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
 * @param {number} weight
 * @param {number} whole
 */
export function shareCell(weight, whole) {
  const cell = element("span.share", weight > 0 && percent(weight, whole));
  cell.style.setProperty("--share", `${(100 * weight) / whole}%`);
  return cell;
}

/**
 * @param {App} app
 * @param {number} weight
 */
export function weightCells(app, weight) {
  const cell = element("span.number", weight > 0 && amount(app, weight));
  return [withAttributes(cell, { title: exactAmount(app, weight) }), shareCell(weight, app.selection.weight)];
}

/**
 * A name that gives way part by part, the method last. It is whole in its tooltip.
 * @param {string} name
 * @param {number} most The last `NamePart` to show at all.
 */
function yieldingName(name, most = NamePart.BRACKETS) {
  const parts = nameParts(name).filter(([, kind]) => kind <= most);
  const spans = parts.map(([text, kind]) => element(text.length > 3 ? `span.part-${kind}` : "span", shortened(text)));
  return withAttributes(element("span.clip.parts", ...spans), { title: name });
}

/**
 * For where room is short: the class and the method.
 * @param {string} name
 */
export const shortName = (name) => yieldingName(name, NamePart.OWNER);

/**
 * @param {App} app
 * @param {number} name
 * @param {HTMLElement | null} handle A tree's, which also indents the name.
 */
export function nameCell(app, name, handle = null) {
  const isCulprit = app.selection.blamed.some((it) => it.name === name);
  return element(
    "span.name",
    handle,
    swatch(originOf(app.profile, name)),
    (name >= app.profile.functionCount ? clipped : handle ? shortName : yieldingName)(app.profile.names[name]),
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

/**
 * With the way out, where there is one.
 * @param {App} app
 * @returns {Child[]}
 */
export function whyEmpty(app) {
  const { selection, state, profile, matches } = app;
  if (selection.count === 0 && profile.facts.hasIdleWaits && !state.idle) {
    return ["The selection has no samples, and no wait that a late frame depended on. ", button(".link", () => app.set({ idle: true }), "Show idle waits")];
  }
  if (selection.count === 0) return ["The selection has no samples."];
  if (matches) return ["No function in the selection matches the search."];
  if (state.own) return ["The selection has none of the app’s code. ", button(".link", () => app.set({ own: false }), "Show all code")];
  return ["Nothing has a large enough share."];
}
