// The ranked findings, as far as they fall in some frames.

import { button, element, withAttributes } from "./dom.js";
import { counted, duration } from "./format.js";
import { listings } from "./listing.js";
import { remark } from "./parts.js";
import { placesOf, zoomFor } from "./places.js";
import { findingsOn } from "./profile.js";

const MOST_CARDS = 6;
const MOST_FINDING_LINES = 4;
/** The flame graph zooms until a finding's function takes this share of it. */
const FINDING_SHARE = 0.25;

/**
 * Each finding's part in these frames, the most late time first.
 * @param {Profile} profile
 * @param {number[]} frames
 */
export function sumFindings(profile, frames) {
  const findings = profile.facts.jank?.findings ?? [];
  const sums = findings.map((finding, index) => ({ finding, index, frames: 0, late: 0 }));
  for (const [index, late] of frames.flatMap((it) => findingsOn(profile, it)?.shares ?? [])) {
    sums[index].frames++;
    sums[index].late += late;
  }
  return sums.filter((it) => it.frames > 0).sort((a, b) => b.late - a.late);
}

/**
 * Selects a finding's frames, and opens the flame graph on its function. Choosing it again lets go.
 * @param {App} app
 * @param {number} index
 * @param {Finding} finding
 */
function chooseFinding(app, index, { name }) {
  if (app.state.finding === index) return app.set({ finding: null, zoom: [] });
  const own = app.state.own && (name === null || app.profile.isOwn[name] === 1);
  app.set({ finding: index, threads: [], focus: null, zoom: [], tab: "flame", own }, `finding ${index}`);
  const [place] = placesOf(app.selection, (it) => it === name).sort((a, b) => b.weight - a.weight);
  // A pool's job is spread over its threads, of which a zoom would show one.
  const isSmall = name !== null && app.selection.totals()[name] < FINDING_SHARE * app.selection.weight;
  app.pointAt = place?.node;
  app.set({ zoom: place && isSmall ? zoomFor(app.selection, place.node, FINDING_SHARE) : [] }, `finding ${index}`);
}

/**
 * @param {App} app
 * @param {Finding} finding
 */
function hotLinesOf(app, { lines, name }) {
  const whole = lines.reduce((sum, [, weight]) => sum + weight, 0);
  const hot = lines.slice(0, MOST_FINDING_LINES).filter(([, weight]) => weight >= whole / 50);
  const shown = hot.length ? listings(app.profile, hot, whole) : [name !== null && remark("No debug information tells its source lines.")];
  const link = name !== null && button(".link", () => app.set({ focus: name }), "Its callers and callees");
  return element("div.opened", ...shown, link && withAttributes(link, { "data-key": "finding-function" }));
}

/**
 * @param {App} app
 * @param {ReturnType<typeof sumFindings>[number]} sum
 * @param {number} total Of late time.
 */
function findingCard(app, { finding, index, frames, late }, total) {
  const [isChosen, isWhole] = [app.state.finding === index, !app.state.time && app.state.frames === null];
  const share = element("span.share-of-late");
  share.style.width = `${(100 * late) / total}%`;
  const card = button(
    ".finding",
    () => chooseFinding(app, index, finding),
    element("span.headline", element("span.cause", finding.text), element("span.late", duration(late))),
    share,
    element("span.muted", finding.places.join("; ")),
    typeof app.state.frames !== "number" && element("span.muted", element("span.count", counted(frames, "frame")), isWhole && ` ${finding.moments}`),
    ...finding.breakdown.map((it) => element("span.muted", it)),
  );
  withAttributes(card, { "aria-pressed": isChosen, "data-key": `finding-${index}`, "data-late": late });
  const item = element("li", card, isChosen && hotLinesOf(app, finding));
  item.style.setProperty("--part", `var(--late-${finding.part})`);
  return item;
}

/**
 * @param {App} app
 * @param {ReturnType<typeof sumFindings>} sums
 */
export function findingCards(app, sums) {
  if (sums.length === 0) return null;
  const total = sums.reduce((sum, it) => sum + it.late, 0);
  const cards = (/** @type {typeof sums} */ some) => element("ol.cards", ...some.map((it) => findingCard(app, it, total)));
  const rest = sums.slice(MOST_CARDS);
  const label = `${rest.length} more, ${duration(rest.reduce((sum, it) => sum + it.late, 0))} late`;
  const more = rest.length > 0 && element("details", element("summary", label), cards(rest));
  if (more) more.toggleAttribute("open", rest.some((it) => it.index === app.state.finding));
  return element("div", cards(sums.slice(0, MOST_CARDS)), more);
}
