// The parts of the side panel.

import { shortName } from "./cells.js";
import { button, clipped, element, legendItems } from "./dom.js";
import { amount, counted, milliseconds, percent } from "./format.js";
import { stateColour } from "./profile.js";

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

/** @param {Verdict["states"]} states */
export function stateBar(states) {
  const total = states.reduce((sum, [, time]) => sum + time, 0);
  const bar = element("div.states");
  /** @type {[string, string][]} */
  const legend = [];
  for (const [state, time] of states.filter(([, time]) => time > 0)) {
    const [piece, colour] = [element("div"), stateColour(state)];
    Object.assign(piece.style, { flex: String(time / total), background: `var(--${colour})` });
    bar.append(piece);
    legend.push([colour, `${milliseconds(time)} ${state}`]);
  }
  return total > 0 && element("div", bar, element("ul.legend", ...legendItems(legend)));
}

/** @param {Verdict} verdict */
export function verdictBlock({ kind, headline, states, details }) {
  return element(
    "div.verdict",
    element("p", element("b", kind[0].toUpperCase() + kind.slice(1)), headline.slice(kind.length)),
    stateBar(states),
    element("ul.details", ...details.map((it) => element("li", it.replace(/(\d) ms\b/g, "$1\u00a0ms")))),
  );
}
