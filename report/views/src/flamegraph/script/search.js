// The search: what it marks, what it says, and the way to its matches.

import { counted, percent } from "../../html/script/format.js";
import { showDetails } from "./fitting.js";
import { findStacks, readIndex } from "./search_index.js";
import { allTiles, byId, describe, measure } from "./tiles.js";

/** @type {Promise<SearchIndex> | undefined} */
let searchIndex;
/** The marked tiles, each with the weight of its matches. The heaviest is first. */
let marks = /** @type {Map<Element, number>} */ (new Map());
let nextMark = 0;

/** @param {string} text */
export const literally = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/**
 * Null for a pattern that is not well formed.
 * @param {string} term
 */
function patternOf(term) {
  const isPattern = term.length > 2 && term.startsWith("/") && term.endsWith("/");
  try {
    return new RegExp(isPattern ? term.slice(1, -1) : literally(term), "i");
  } catch {
    return null;
  }
}

/**
 * @param {Map<Element, number>} matches
 * @param {Map<Element, number>} holders
 * @param {string} outcome Empty when there is no search.
 */
function showOutcome(matches, holders, outcome) {
  marks.forEach((_, tile) => tile.classList.remove("match", "holder"));
  matches.forEach((_, tile) => tile.classList.add("match"));
  holders.forEach((_, tile) => tile.classList.add("holder"));
  marks = new Map([...matches, ...holders].sort((a, b) => b[1] - a[1]));
  nextMark = 0;
  document.documentElement.classList.toggle("searched", outcome !== "");
  document.documentElement.classList.toggle("found", marks.size > 0);
  byId("matched").textContent = outcome;
  byId("search").textContent = marks.size ? "Reset Search" : "Search";
}

/** @param {Element} tile */
function scrollToTile(tile) {
  const { top, bottom } = tile.children[1].getBoundingClientRect();
  const headerHeight = byId("header").children[0].getBoundingClientRect().height;
  if (top < headerHeight || bottom > window.innerHeight) window.scrollBy(0, top - (headerHeight + window.innerHeight) / 2);
}

/**
 * Marks the functions that a term finds, in the whole graph. An empty term ends the search.
 * @param {string} typed
 */
export async function searchFor(typed) {
  const term = typed.trim();
  const pattern = patternOf(term);
  if (!term || !pattern) {
    showOutcome(new Map(), new Map(), term && "Not a regular expression");
  } else {
    const index = await (searchIndex = searchIndex ?? readIndex());
    const { count, weight, held } = findStacks(index, (name) => pattern.test(name));
    const drawn = allTiles().filter((tile) => !tile.classList.contains("group") && pattern.test(describe(tile).name));
    const share = `${index.isThinned ? "about " : ""}${percent(weight, total_samples)}`;
    const outcome = weight ? `Matched: ${counted(count, "function")}, ${share}` : "No match";
    showOutcome(new Map(drawn.map((tile) => [tile, measure(tile, "fg:w")])), held, outcome);
  }
  const tiles = [...marks.keys()];
  const inZoom = tiles.find((tile) => !tile.classList.contains("hide"));
  if (tiles.length && !inZoom) byId("unzoom").dispatchEvent(new MouseEvent("click", { bubbles: true }));
  if (tiles.length) scrollToTile(inZoom ?? tiles[0]);

  // inferno's script repeats the search that the address names.
  const parameters = { ...get_params(), s: term };
  if (!term) Reflect.deleteProperty(parameters, "s");
  history.replaceState(null, "", parse_params(parameters));
}

export function askOrReset() {
  const term = marks.size ? "" : prompt("Search for a function: a part of its name, or a /regular expression/");
  searchFor(term ?? "");
}

/** @param {Element} tile */
export function showTileDetails(tile) {
  const { name, figures } = describe(tile);
  const held = tile.classList.contains("holder") ? `, holds matches of ${percent(marks.get(tile) ?? 0, total_samples)}` : "";
  showDetails(name, figures + held);
}

export function zoomToNextMark() {
  const tile = [...marks.keys()][nextMark++ % marks.size];
  unzoom();
  // As a click, so that inferno's script also keeps the zoom in the address.
  tile.dispatchEvent(new MouseEvent("click", { bubbles: true }));
  scrollToTile(tile);
  showTileDetails(tile);
}
