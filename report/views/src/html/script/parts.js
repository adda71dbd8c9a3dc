// The parts of the side panel.

import { shortName } from "./cells.js";
import { button, clipped, element, legendItems } from "./dom.js";
import { amount, counted, duration, percent } from "./format.js";
import { stateColour } from "./profile.js";
import { largestFew } from "./sorted.js";

export const MOST_LISTED = 8;

/**
 * Nothing if there is no content.
 * @param {string} heading
 * @param {Child[]} content
 */
export function part(heading, ...content) {
  return content.some(Boolean) && element("section", element("h3", heading), ...content);
}

/**
 * @param {string} figure
 * @param {string} rest
 */
export const lead = (figure, rest) => element("p.lead", element("b", figure), element("span.muted", ` ${rest}`));

/** @param {string} text */
export const remark = (text) => element("p.muted", text);

/**
 * @param {App} app
 * @param {number} name
 * @param {number} weight
 */
export function functionEntry(app, name, weight) {
  const isFunction = name < app.profile.functionCount;
  return button(
    ".entry",
    () => app.set({ focus: isFunction ? name : null }),
    isFunction ? shortName(app.profile.names[name]) : clipped(`${app.profile.names[name]} (thread)`),
    element("span.muted", percent(weight, app.selection.weight)),
    element("span", amount(app, weight)),
  );
}

/** @param {App} app */
export function hottestFunctions(app) {
  const { running, waiting } = app.selection;
  /** @param {Float64Array} weights */
  const entries = (weights) => largestFew(weights, MOST_LISTED).map((it) => functionEntry(app, it, weights[it]));
  return element("div", part("Hottest functions", ...entries(running)), part("Longest waits, by caller", ...entries(waiting)));
}

/**
 * What the findings rest on and what they lack, folded away.
 * @param {App} app
 * @param {Child[]} content
 */
export function evidence({ profile }, ...content) {
  const notes = profile.facts.verdicts.missing.map((it) => element("li.muted", it));
  const all = [...content, part("Missing evidence", notes.length > 0 && element("ul.details", ...notes))];
  return all.some(Boolean) && element("details.evidence", element("summary", "Evidence and error bars"), ...all);
}

/**
 * @param {App} app
 * @param {Culprit} culprit
 * @param {boolean} isOfOneFrame
 */
export function culpritCard(app, culprit, isOfOneFrame) {
  const { name, perJankyMs, perSmoothMs, intervalMs, excessMs, frames, thread } = culprit;
  const figures = [
    [isOfOneFrame ? "In this frame" : "In a late frame", `${perJankyMs.toFixed(1)} ms`],
    ["In an ordinary frame", perSmoothMs ? `${perSmoothMs.toFixed(2)} ms` : "never seen"],
    ["Excess, 95% interval", `${intervalMs.map((it) => it.toFixed(1)).join(" to ")} ms`],
    ["Thread", isOfOneFrame ? thread : `${thread}, in ${counted(frames, "frame")}`],
  ];
  const card = button(
    ".culprit",
    () => app.set({ focus: name, zoom: [] }),
    element("span", shortName(culprit.function), element("span.excess", `+${excessMs.toFixed(1)} ms`)),
    ...figures.map(([label, value]) => element("span.muted", element("span", label), element("span.number", value))),
  );
  card.toggleAttribute("disabled", name === null);
  return card;
}

/** @param {[colour: string, label: string, time: number][]} pieces */
export function timeBar(pieces) {
  const shown = pieces.filter(([, , time]) => time > 0);
  const bar = shown.map(([colour, , time]) => {
    const piece = element("div");
    Object.assign(piece.style, { flex: String(time), background: `var(--${colour})` });
    return piece;
  });
  const legend = legendItems(shown.map(([colour, label, time]) => [colour, `${duration(time)} ${label}`]));
  return shown.length > 0 && element("div.time-bar", element("div.states", ...bar), element("ul.legend", ...legend));
}

/** @param {Verdict["states"]} states */
export const stateBar = (states) => timeBar(states.map(([state, time]) => [stateColour(state), state, time]));

/** @param {Verdict} verdict */
export function verdictBlock({ kind, headline, states, details }) {
  return element(
    "div.verdict",
    element("p", element("b", kind[0].toUpperCase() + kind.slice(1)), headline.slice(kind.length)),
    stateBar(states),
    element("ul.details", ...details.map((it) => element("li", it.replace(/(\d) ms\b/g, "$1\u00a0ms")))),
  );
}
