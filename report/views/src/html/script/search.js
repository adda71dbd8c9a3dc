// The search box, and which names it finds.

import { byId } from "./dom.js";
import { counted, percent } from "./format.js";
import { SELECTION_KEYS } from "./state.js";
import { sumThrough } from "./tree.js";

/**
 * Ignoring case. The term counts as text and as a pattern, since `operator[]` and `run(int)` are both.
 * @param {Profile} profile
 * @param {string} term
 */
export function findNames(profile, term) {
  if (!term) return null;
  const text = term.toLowerCase();
  /** @type {RegExp | null} */
  let pattern = null;
  try {
    pattern = new RegExp(term, "i");
  } catch {
    // Not a pattern, or not yet.
  }
  return Uint8Array.from(profile.names, (name, index) =>
    Number(index < profile.functionCount && (name.toLowerCase().includes(text) || Boolean(pattern?.test(name)))),
  );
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
