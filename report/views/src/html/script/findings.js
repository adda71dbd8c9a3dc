// The side panel's account of the selection: one frame, or any number of them.

import { button, byId, clipped, element, fill } from "./dom.js";
import { findingCards, sumFindings } from "./finding_cards.js";
import { amount, counted, duration, grouped } from "./format.js";
import { framesDuring } from "./frame_chart.js";
import { aboutFrame } from "./frame_panel.js";
import { sumStates } from "./lane_chart.js";
import { goToFrame } from "./navigation.js";
import { MOST_LISTED, culpritCard, evidence, hottestFunctions, lead, part, remark, stateBar, verdictBlock } from "./parts.js";
import { STATES, findingsOn, frameKind, isLate } from "./profile.js";
import { keepsFrame } from "./scope.js";
import { SELECTION_KEYS } from "./state.js";

const NO_FRAMES = "To see late frames and their causes, record with “frameperf run” or “frameperf app”, or mark frames in the program.";

/** @param {App} app */
function runCulprits(app) {
  const { jank } = app.profile.facts;
  if (!jank || app.state.frames === "smooth" || app.profile.samples.count === 0) return null;
  const heading = app.state.time || app.state.threads.length ? "Culprits of the whole run" : "Culprits";
  if (jank.culprits.length === 0) return part(heading, remark(`None: ${jank.whyNoCulprit}.`));
  const [late, ordinary] = jank.compared;
  const basis = remark(`Excess in ${counted(late, "late frame")} over ${grouped(ordinary)} ordinary ones.`);
  return part(heading, ...jank.culprits.map((it) => culpritCard(app, it, false)), basis);
}

/**
 * @param {App} app
 * @param {number[]} frames
 */
function worstFrames(app, frames) {
  const { time, number } = app.profile.frames;
  const late = frames.filter((it) => isLate(app.profile, it) && keepsFrame(app.profile, app.state, it));
  const worst = late.sort((a, b) => time[b] - time[a]).slice(0, MOST_LISTED);
  const entries = worst.map((frame) => {
    const findings = findingsOn(app.profile, frame);
    const why = clipped(findings?.cause ?? "");
    why.classList.add("muted");
    const [name, length] = [`Frame ${number[frame]}`, duration(time[frame])].map((it) => element("span", it));
    return button(".entry", () => goToFrame(app, frame), name, why, length);
  });
  return part("Worst frames", ...entries);
}

/**
 * Of the chosen threads, or else the first.
 * @param {App} app
 */
function threadStates({ profile, state }) {
  if (state.frames !== null || state.finding !== null || profile.facts.omitsStates) return [];
  const [start, end] = state.time ?? profile.facts.span;
  const lanes = state.threads.length ? state.threads.map((it) => profile.lanes[it]) : profile.lanes.slice(0, 1);
  return lanes.slice(0, MOST_LISTED).map((lane) => {
    const bar = stateBar(sumStates(lane.states, start, end).map((time, index) => [STATES[index], time]));
    return bar && element("div", element("p", lane.name), bar);
  });
}

/**
 * As under `--time`: those that lie wholly in the range, or else the one that holds it.
 * @param {Profile} profile
 * @param {number} from
 * @param {number} until
 */
function framesThatCount(profile, from, until) {
  const { start, end } = profile.frames;
  /** @param {number} it */
  const counts = (it) => (from <= Math.max(start[it], 0) && end[it] <= until) || (start[it] <= from && until <= end[it]);
  return framesDuring(profile, from, until).filter(counts);
}

/**
 * @param {App} app
 * @param {number} frameCount
 * @param {ReturnType<typeof sumFindings>} sums
 * @param {number} lateCount
 */
function stretchLead(app, frameCount, sums, lateCount) {
  const { profile, state, selection } = app;
  if (!profile.frames.count) return profile.samples.count > 0 && lead(amount(app, selection.weight), `of ${selection.event.name}`);
  if (lateCount === 0) return lead(state.frames === "smooth" || frameCount === 0 ? "No late frame" : "None was late", `of ${counted(frameCount, "frame")}`);
  const late = duration(sums.reduce((sum, it) => sum + it.late, 0));
  return lead(`${grouped(lateCount)} late`, `of ${counted(frameCount, "frame")}, by ${late}${lateCount > 1 ? " in all" : ""}`);
}

/**
 * @param {App} app
 * @returns {{heading: string, badge?: HTMLElement, content: Child[]}}
 */
function aboutStretch(app) {
  const { profile, state } = app;
  const [start, end] = state.time ?? profile.facts.span;
  const frames = framesThatCount(profile, start, end).filter((it) => !state.frames || frameKind(profile, it) === state.frames);
  const sums = sumFindings(profile, frames);
  const isWhole = !state.time && !state.frames;
  const kind = state.frames && `${state.frames === "janky" ? "Janky" : "Smooth"} frames`;
  const stretch = state.time ? `${duration(end - start)} from ${(start / 1e9).toFixed(3)} s` : null;
  const everything = profile.facts.about.isWhole ? "Whole recording" : "Part of the recording";
  const { verdicts, jank } = profile.facts;
  const content = [
    stretchLead(app, frames.length, sums, frames.filter((it) => findingsOn(profile, it)?.shares.length).length),
    findingCards(app, sums),
    ...(isWhole ? jank?.notes.map(remark) ?? [] : []),
    ...(isWhole ? verdicts.others : []).map((it) => part("Verdict", remark(`On ${it.of}`), verdictBlock(it.verdict))),
    worstFrames(app, frames),
    part("Thread states", ...threadStates(app)),
    hottestFunctions(app),
    !jank && part("No frames", remark(NO_FRAMES)),
    (Boolean(jank) || !isWhole || verdicts.others.length > 0) && evidence(app, runCulprits(app)),
  ];
  return { heading: [kind, stretch].filter(Boolean).join(", ") || (state.threads.length ? "" : everything), content };
}

/** @param {App} app */
function chosenThreads({ profile, state: { threads } }) {
  const names = threads.map((it) => profile.lanes[it].name);
  return threads.length > 2 ? `${threads.length} threads` : threads.length > 0 && `${threads.length > 1 ? "Threads" : "Thread"} ${names.join(" and ")}`;
}

/** @param {App} app */
export function startFindings(app) {
  const panel = byId("findings");
  let lastHeading = "";
  app.follow(SELECTION_KEYS, () => {
    const { frames } = app.state;
    const { heading, badge = null, content } = typeof frames === "number" ? aboutFrame(app, frames) : aboutStretch(app);
    const [text, { scrollTop }] = [[heading, chosenThreads(app)].filter(Boolean).join(" · "), panel];
    const isEvidenceOpen = panel.querySelector(".evidence[open]") !== null;
    fill(panel, element("h2", clipped(text), badge), ...content);
    panel.querySelector(".evidence")?.toggleAttribute("open", isEvidenceOpen);
    panel.scrollTop = text === lastHeading ? scrollTop : 0;
    panel.querySelector(".opened")?.parentElement?.scrollIntoView({ block: "nearest" });
    lastHeading = text;
  });
}
