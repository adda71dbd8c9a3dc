// The side panel's account of one frame.

import { clipped, element } from "./dom.js";
import { findingCards, sumFindings } from "./finding_cards.js";
import { duration, grouped, milliseconds } from "./format.js";
import { frameStanding } from "./frame_chart.js";
import { culpritCard, evidence, hottestFunctions, lead, part, remark, timeBar, verdictBlock } from "./parts.js";
import { findingsOn } from "./profile.js";

const PART_NAMES = { busy: "busy", blocked: "blocked", starved: "starved", gpu: "GPU", display: "display", unknown: "not explained" };

/**
 * @param {ReturnType<typeof sumFindings>} sums
 * @param {number} time All of the frame's.
 */
function lateBar(sums, time) {
  const late = sums.reduce((sum, it) => sum + it.late, 0);
  /** @type {[colour: string, label: string, time: number][]} */
  const pieces = Object.entries(PART_NAMES).map(([name, label]) => {
    const times = sums.filter((it) => it.finding.part === name).map((it) => it.late);
    return [`late-${name}`, label, times.reduce((sum, it) => sum + it, 0)];
  });
  return late > 0 && timeBar([["smooth", "on time", time - late], ...pieces.sort((a, b) => b[2] - a[2])]);
}

/** @param {Story} story */
function pathList({ steps }) {
  const rows = steps.flatMap(({ time: [from, until], text }) => [element("span.number", duration(until - from)), element("span", text)]);
  return rows.length > 0 && element("div.table", ...rows);
}

/** @param {Story} story */
function grownList({ grown }) {
  const rows = grown.flatMap(({ name, thread, time, typical, count }) => [
    element("span.number", duration(time)),
    element("span.number.muted", duration(typical)),
    clipped(count > 1 ? `${name} ×${grouped(count)}` : name, `${name} on ${thread}`),
  ]);
  return rows.length > 0 && element("div.table.grown", ...["Time", "Typical", ""].map((it) => element("span.number.muted", it)), ...rows);
}

/**
 * @param {App} app
 * @param {FrameFindings} findings
 */
function frameEvidence(app, { culprits, verdict }) {
  const cards = culprits.map((it) => culpritCard(app, it, true));
  return evidence(app, part(cards.length > 1 ? "Culprits" : "Culprit", ...cards), part("Verdict", verdict && verdictBlock(verdict)));
}

/**
 * @param {App} app
 * @param {number} frame
 * @returns {{heading: string, badge: HTMLElement, content: Child[]}}
 */
export function aboutFrame(app, frame) {
  const { number, time, budget } = app.profile.frames;
  const [findings, sums] = [findingsOn(app.profile, frame), sumFindings(app.profile, [frame])];
  const [story, androidCauses] = [findings?.story ?? null, findings?.androidCauses ?? []];
  const against = story?.typical ? `against a typical ${milliseconds(story.typical)}` : `of a ${milliseconds(budget[frame])} budget`;
  const content = [
    lead(duration(time[frame]), against),
    lateBar(sums, time[frame]),
    findingCards(app, sums) ?? (findings ? element("p.cause", findings.cause) : null),
    androidCauses.length > 0 && remark(`Android says: ${androidCauses.join(", ")}`),
    story && part("Sections that grew", grownList(story)),
    story && part("Its path", pathList(story)),
    findings && !story ? remark(`“frameperf frames --frames ${number[frame]}” tells its path.`) : null,
    hottestFunctions(app),
    findings ? frameEvidence(app, findings) : null,
  ];
  const badge = element(findings ? "span.badge.bad" : "span.badge", frameStanding(app.profile, frame));
  return { heading: `Frame ${number[frame]}`, badge, content };
}
