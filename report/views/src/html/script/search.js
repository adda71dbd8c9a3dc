// The search box, and which names it finds.

import { byId } from "./dom.js";
import { counted, percent } from "./format.js";
import { SELECTION_KEYS } from "./state.js";
import { sumThrough } from "./tree.js";

/**
 * Ignoring case and outer spaces. The term is text, since `operator+` is, unless it stands between slashes.
 * @param {Profile} profile
 * @param {string} term
 */
export function findNames(profile, term) {
  const text = term.trim();
  if (!text) return null;
  /** @type {RegExp} */
  let pattern;
  try {
    pattern = new RegExp(/^\/(.+)\/$/.exec(text)?.[1] ?? text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
  } catch {
    return new Uint8Array(profile.names.length);
  }
  return Uint8Array.from(profile.names, (name, index) => Number(index < profile.functionCount && pattern.test(name)));
}

/**
 * @param {App} app
 * @param {Uint8Array} matches
 */
function describeMatches({ profile: { tree }, selection }, matches) {
  let weight = 0;
  for (let node = 0; node < tree.size; ) {
    const through = sumThrough(tree, selection.weights, node);
    const isMatch = matches[tree.name[node]];
    if (isMatch) weight += through;
    node = isMatch || through === 0 ? tree.end[node] : node + 1;
  }
  if (weight === 0) return matches.includes(1) ? "No match in the selection" : "No match";
  const totals = selection.totals();
  const count = matches.reduce((sum, isMatch, name) => sum + Number(isMatch && totals[name] > 0), 0);
  return `${counted(count, "function")}, ${percent(weight, selection.weight)}`;
}

/** @param {App} app */
export function startSearch(app) {
  const box = /** @type {HTMLInputElement} */ (byId("search"));
  box.addEventListener("input", () => app.set({ search: box.value }));
  app.follow(["search", ...SELECTION_KEYS], () => {
    if (box.value !== app.state.search) box.value = app.state.search;
    byId("matched").textContent = app.matches ? describeMatches(app, app.matches) : "";
  });
}
