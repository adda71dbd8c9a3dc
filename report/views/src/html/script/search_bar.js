// The search box, and the line that says what it found and leads there.

import { button, byId, element, fill, withAttributes } from "./dom.js";
import { counted, grouped, percent } from "./format.js";
import { zoomFor } from "./places.js";
import { SELECTION_KEYS } from "./state.js";
import { focusView } from "./tabs.js";

/** A match that is shown takes at least this share of the flame graph. */
const MATCH_SHARE = 0.5;

/**
 * @param {App} app
 * @param {NonNullable<App["matches"]>} matches
 */
function describeMatches({ selection }, { names, places, isByFile, isMalformed }) {
  if (isMalformed) return "Not a regular expression";
  const weight = places().reduce((sum, it) => sum + it.weight, 0);
  if (weight === 0) return names.includes(1) ? "No match in the selection" : "No match";
  const totals = selection.totals();
  const count = names.reduce((sum, isMatch, name) => sum + Number(isMatch && totals[name] > 0), 0);
  return `${counted(count, "function")}${isByFile ? " of that file or library" : ""}, ${percent(weight, selection.weight)}`;
}

/**
 * @param {string} key
 * @param {() => void} action
 * @param {string} label
 */
const wayTo = (key, action, label) => withAttributes(button(".link", action, label), { "data-key": key });

/** @param {App} app */
export function startSearch(app) {
  const box = /** @type {HTMLInputElement} */ (byId("search"));
  /** Among the places that match, the heaviest first. */
  let shown = -1;

  /** @param {1 | -1} direction */
  function showMatch(direction) {
    const places = [...(app.matches?.places() ?? [])].sort((a, b) => b.weight - a.weight);
    if (places.length === 0) return;
    shown = shown < 0 && direction < 0 ? places.length - 1 : (shown + direction + places.length) % places.length;
    app.pointAt = places[shown].node;
    app.set({ tab: "flame", zoom: zoomFor(app.selection, app.pointAt, MATCH_SHARE) }, "match");
    offerWays();
  }

  function searchEverything() {
    app.set({ frames: null, time: null, threads: [], finding: null, zoom: [], own: false, idle: app.profile.facts.hasIdleWaits });
  }

  const place = element("span.muted");
  const ways = [
    wayTo("next-match", () => showMatch(1), "Show next"),
    wayTo("previous-match", () => showMatch(-1), "Previous"),
    wayTo("list-matches", () => app.set({ tab: "functions" }), "List"),
  ];
  const wider = wayTo("search-everything", searchEverything, "Search everything");
  fill(byId("match-ways"), place, ...ways, wider);

  function offerWays() {
    const count = app.matches?.places().length ?? 0;
    for (const way of [place, ...ways]) way.hidden = count === 0;
    wider.hidden = count > 0 || !app.matches?.names.includes(1);
    place.textContent = `${shown < 0 ? "in" : `${grouped(shown + 1)} of`} ${counted(count, "place")}`;
  }

  box.addEventListener("input", () => app.set({ search: box.value }, "search"));
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    if (byId("flame").hidden) focusView(app);
    else showMatch(event.shiftKey ? -1 : 1);
  });
  app.follow(["search", ...SELECTION_KEYS], () => {
    if (box.value !== app.state.search) box.value = app.state.search;
    shown = -1;
    byId("matches").hidden = !app.matches;
    byId("matched").textContent = app.matches ? describeMatches(app, app.matches) : "";
    offerWays();
  });
}
