// The side panel's account of the selection: one frame, or any number of them.

import { button, byId, clipped, element, fill } from "./dom.js";
import { findingCards, markChosenCard } from "./finding_cards.js";
import { amount, counted, duration, grouped, milliseconds } from "./format.js";
import { frameStanding, framesDuring } from "./frame_chart.js";
import { sumStates } from "./lane_chart.js";
import { goToFrame } from "./navigation.js";
import { culpritCard, functionEntry, lead, part, remark, stateBar, verdictBlock } from "./parts.js";
import { STATES, findingsOn, frameKind } from "./profile.js";
import { largestFew } from "./sorted.js";
import { SELECTION_KEYS } from "./state.js";

const MOST_LISTED = 8;
const NO_FRAMES = "To see jank and its culprits, record with “frameperf run” or “frameperf app”, or mark frames in the program.";

/** @param {App} app */
function hottestFunctions(app) {
  const { self, event } = app.selection;
  const names = largestFew(self, MOST_LISTED);
  const heading = event.includesOffCpu ? "Most time, on or off the CPU" : "Hottest functions";
  return part(heading, ...names.map((it) => functionEntry(app, it, self[it])));
}

/** @param {App} app */
function missingEvidence({ profile }) {
  const notes = profile.facts.verdicts.missing.map((it) => element("li.muted", it));
  return part("Missing evidence", notes.length > 0 && element("ul.details", ...notes));
}

/**
 * @param {App} app
 * @param {number} frame
 * @returns {Child[]}
 */
function aboutFrame(app, frame) {
  const { number, time, budget } = app.profile.frames;
  const findings = findingsOn(app.profile, frame);
  const badge = element(findings ? "span.badge.bad" : "span.badge", frameStanding(app.profile, frame));
  const culprits = findings?.culprits.map((it) => culpritCard(app, it, true)) ?? [];
  return [
    element("h2", `Frame ${number[frame]}`, badge),
    lead(milliseconds(time[frame]), `of a ${milliseconds(budget[frame])} budget`),
    findings?.androidCauses.length ? remark(findings.androidCauses.join(", ")) : null,
    findings?.shares.length ? findingCards(app, [frame]) : part("Cause", findings ? element("p.cause", findings.cause) : null),
    part(culprits.length > 1 ? "Culprits" : "Culprit", ...culprits),
    part("Verdict", findings?.verdict ? verdictBlock(findings.verdict) : null),
    hottestFunctions(app),
    findings ? missingEvidence(app) : null,
  ];
}

/** @param {App} app */
function runCulprits(app) {
  const { jank } = app.profile.facts;
  if (!jank || app.state.frames === "smooth") return null;
  const heading = app.state.time || app.state.threads.length ? "Culprits of the whole run" : "Culprits";
  if (jank.culprits.length === 0) return part(heading, remark(`None: ${jank.whyNoCulprit}.`));
  const [late, ordinary] = jank.compared;
  const basis = remark(`Excess in ${counted(late, "late frame")} over ${grouped(ordinary)} ordinary ones.`);
  return part(heading, ...jank.culprits.map((it) => culpritCard(app, it, false)), basis);
}

/**
 * @param {App} app
 * @param {number[]} janky
 */
function worstFrames(app, janky) {
  const { time, number } = app.profile.frames;
  const worst = [...janky].sort((a, b) => time[b] - time[a]).slice(0, MOST_LISTED);
  const entries = worst.map((frame) => {
    const findings = findingsOn(app.profile, frame);
    const why = clipped(findings?.cause ?? "");
    why.classList.add("muted");
    const [name, length] = [`Frame ${number[frame]}`, milliseconds(time[frame])].map((it) => element("span", it));
    return button(".entry", () => goToFrame(app, frame), name, why, length);
  });
  return part("Worst frames", ...entries);
}

/**
 * Of the chosen threads, or else the first.
 * @param {App} app
 */
function threadStates({ profile, state }) {
  if (state.frames !== null) return [];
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
 * @returns {Child[]}
 */
function aboutStretch(app) {
  const { profile, state, selection } = app;
  const [start, end] = state.time ?? profile.facts.span;
  const frames = framesThatCount(profile, start, end).filter((it) => !state.frames || frameKind(profile, it) === state.frames);
  const janky = frames.filter((it) => frameKind(profile, it) === "janky");
  const isWhole = !state.time && !state.frames;
  const kind = state.frames && `${state.frames === "janky" ? "Janky" : "Smooth"} frames`;
  const stretch = state.time ? `${duration(end - start)} from ${(start / 1e9).toFixed(3)} s` : null;
  const isPart = profile.samples.count < profile.facts.about.recorded;
  const everything = isPart ? "Part of the recording" : "Whole recording";
  const inFrames = kind ? ` in ${counted(frames.length, "frame")}` : "";
  const verdicts = isWhole ? profile.facts.verdicts.others : [];
  return [
    element("h2", [kind, stretch].filter(Boolean).join(", ") || everything),
    profile.frames.count && !state.frames
      ? lead(`${grouped(janky.length)} janky`, `of ${counted(frames.length, "frame")}`)
      : lead(amount(app, selection.weight), `of ${selection.event.name}${inFrames}`),
    findingCards(app, frames),
    ...verdicts.map((it) => part("Verdict", remark(`On ${it.of}`), verdictBlock(it.verdict))),
    runCulprits(app),
    worstFrames(app, frames.filter((it) => findingsOn(profile, it))),
    part("Thread states", ...threadStates(app)),
    hottestFunctions(app),
    (!isWhole || verdicts.length > 0) && missingEvidence(app),
    !profile.facts.jank && part("No frames", remark(NO_FRAMES)),
  ];
}

/** @param {App} app */
export function startFindings(app) {
  const panel = byId("findings");
  app.follow(SELECTION_KEYS, () => {
    const { frames } = app.state;
    fill(panel, ...(typeof frames === "number" ? aboutFrame(app, frames) : aboutStretch(app)));
    panel.scrollTop = 0;
  });
  app.follow([...SELECTION_KEYS, "finding"], () => markChosenCard(app, panel));
}
