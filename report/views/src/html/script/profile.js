// The page's data, as typed arrays.

import { readAmounts, readFacts, readIndices, readTimes } from "./columns.js";
import { loadTree } from "./tree.js";

export const NameKind = { FUNCTION: 0, UNRESOLVED: 1, THREAD: 2 };
export const Flaw = { JOINED: 1, CUT: 2 };
export const FrameFlag = { JANKY: 1, EXEMPT: 2, UNFINISHED: 4 };
/** In the order of the Rust side's `Times::parts`. In a lane, unknown time is a gap. */
export const STATES = ["running", "runnable", "blocked", "GPU or display", "unknown"];

/**
 * The theme's colour for a state.
 * @param {string} state
 */
export const stateColour = (state) => (state === "GPU or display" ? "display" : state);

/** @param {number} start */
async function loadSamples(start) {
  const [time, weight, [event, stack, lane, frame, line, flaw]] = await Promise.all([
    readTimes("sample-time", start),
    readAmounts("sample-weight"),
    Promise.all(["event", "stack", "lane", "frame", "line", "flaw"].map((it) => readIndices(`sample-${it}`))),
  ]);
  // `frame` and `line` count from 1, and are 0 for none. `kept` is room for the selection's indices.
  return { count: time.length, time, weight, event, stack, lane, frame, line, flaw, kept: new Uint32Array(time.length) };
}

/** The parts of the samples that stand for waits. Those of one wait follow each other without a gap. */
async function loadWaits() {
  const [sample, length, frame] = await Promise.all([readIndices("wait-sample"), readAmounts("wait-length"), readIndices("wait-frame")]);
  return { sample, length, frame };
}

/** @param {number} first */
async function loadFrames(first) {
  const [start, length, time, budget, number, flags] = await Promise.all([
    readTimes("frame-start", first),
    ...["length", "time", "budget", "number", "flags"].map((it) => readAmounts(`frame-${it}`)),
  ]);
  const end = length.map((it, index) => start[index] + it);
  return { count: start.length, start, end, time, budget, number, flags };
}

/** @param {Facts} facts */
async function loadLanes(facts) {
  const [start, end, value] = await Promise.all([
    readAmounts("span-gap"),
    readAmounts("span-length"),
    readIndices("span-value"),
  ]);
  let next = 0;
  /** @type {(count: number) => SpanRow} */
  const takeRow = (count) => {
    const first = next;
    for (let reached = facts.span[0]; next < first + count; next++) {
      start[next] += reached;
      reached = end[next] += start[next];
    }
    return { start: start.subarray(first, next), end: end.subarray(first, next), value: value.subarray(first, next) };
  };
  return facts.lanes.map((it) => ({ ...it, states: takeRow(it.stateCount), sections: it.sectionCounts.map(takeRow) }));
}

export async function loadProfile() {
  if (typeof DecompressionStream === "undefined") {
    throw new Error("it needs Chrome 89, Firefox 113, Safari 16.4 or a later version");
  }
  const facts = await readFacts();
  const [tree, samples, waits, frames, lanes, [kind, library, name, file, number]] = await Promise.all([
    loadTree(),
    loadSamples(facts.span[0]),
    loadWaits(),
    loadFrames(facts.span[0]),
    loadLanes(facts),
    Promise.all(["name-kind", "name-library", "line-name", "line-file", "line-number"].map(readIndices)),
  ]);
  const hasSamples = new Uint8Array(facts.events.length);
  for (let index = 0; index < samples.count; index++) hasSamples[samples.event[index]] = 1;
  return {
    facts,
    tree,
    samples,
    /** `weight` is that of each sample before any wait is cut. */
    waits: { ...waits, weight: waits.sample.length ? samples.weight.slice() : samples.weight },
    frames,
    lanes,
    lines: { count: name.length, name, file, number },
    /** Those that have samples. */
    events: [...facts.events.keys()].filter((it) => hasSamples[it]),
    names: facts.names,
    nameKind: kind,
    /** Names from here on are those of threads. */
    functionCount: library.length,
    /** @type {(name: number) => Facts["libraries"][number] | undefined} */
    libraryOf: (name) => facts.libraries[library[name]],
  };
}

/**
 * @param {Profile} profile
 * @param {number} frame
 * @returns {"janky" | "smooth" | "exempt"}
 */
export function frameKind(profile, frame) {
  const flags = profile.frames.flags[frame];
  if (flags & FrameFlag.EXEMPT) return "exempt";
  return flags & FrameFlag.JANKY ? "janky" : "smooth";
}

/**
 * @param {Profile} profile
 * @param {number} frame
 */
export const findingsOn = (profile, frame) => profile.facts.jank?.frames[profile.frames.number[frame]];

/**
 * The theme's colour for a name.
 * @param {Profile} profile
 * @param {number} name
 */
export const originOf = (profile, name) => profile.libraryOf(name)?.origin ?? "thread";
