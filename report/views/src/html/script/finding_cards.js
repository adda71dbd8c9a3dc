// The ranked findings, as far as they fall in some frames.

import { button, element } from "./dom.js";
import { counted, duration, milliseconds } from "./format.js";
import { part } from "./parts.js";
import { findingsOn } from "./profile.js";

const MOST_CARDS = 6;

/**
 * Each finding's part in these frames, the most late time first.
 * @param {Profile} profile
 * @param {number[]} frames
 */
function sumFindings(profile, frames) {
  /** @type {Map<number, {index: number, frames: number, late: number}>} */
  const sums = new Map();
  for (const [index, late] of frames.flatMap((it) => findingsOn(profile, it)?.shares ?? [])) {
    const sum = sums.get(index) ?? { index, frames: 0, late: 0 };
    sums.set(index, { index, frames: sum.frames + 1, late: sum.late + late });
  }
  return [...sums.values()].sort((a, b) => b.late - a.late);
}

/**
 * Marks a finding's frames and opens its function. Choosing it again lets go of it.
 * @param {App} app
 * @param {number} index
 * @param {Finding} finding
 */
function choose(app, index, finding) {
  if (app.state.finding === index) app.set({ finding: null, focus: null });
  else app.set({ finding: index, focus: finding.name, zoom: [] });
}

/**
 * @param {App} app
 * @param {number[]} frames
 */
export function findingCards(app, frames) {
  const sums = sumFindings(app.profile, frames);
  const total = sums.reduce((sum, it) => sum + it.late, 0);
  const cards = sums.slice(0, MOST_CARDS).flatMap(({ index, frames: count, late }) => {
    const finding = app.profile.facts.jank?.findings[index];
    if (!finding) return [];
    const share = element("span.share-of-late");
    share.style.width = `${(100 * late) / total}%`;
    const card = button(
      ".finding",
      () => choose(app, index, finding),
      element("span.headline", element("span.cause", finding.text), element("span.late", duration(late))),
      share,
      element("span.muted.count", `${counted(count, "frame")}, ${milliseconds(late)} late`),
      ...finding.details.map((it) => element("span.muted", it)),
    );
    card.dataset.finding = String(index);
    return [card];
  });
  const more = sums.length - cards.length;
  return part("Findings", ...cards, more > 0 && element("p.muted", `${more} more, which “frameperf frames --json” lists`));
}

/**
 * Cards are not made again when one is chosen, so that the focus stays on it.
 * @param {App} app
 * @param {HTMLElement} panel
 */
export function markChosenCard(app, panel) {
  for (const card of panel.querySelectorAll(".finding")) {
    card.setAttribute("aria-pressed", String(card.getAttribute("data-finding") === String(app.state.finding)));
  }
}
