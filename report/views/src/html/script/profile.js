// The page's data, as typed arrays.

import { readAmounts, readBytes, readFacts, readIndices, readTimes } from "./columns.js";
import { buildOwnTree } from "./own_tree.js";
import { lazy } from "./sorted.js";
import { loadTree } from "./tree.js";

export const NameKind = { FUNCTION: 0, UNRESOLVED: 1, THREAD: 2 };
export const Mark = { JOINED: 1, CUT: 2, IDLE: 4, WAIT: 8 };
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
  const [ofStack, time, weight, marks, [event, lane, frame, line, ownLine, size]] = await Promise.all([
    readIndices("stack-samples"),
    readAmounts("sample-time"),
    readAmounts("sample-weight"),
    readBytes("sample-marks"),
    Promise.all(["event", "lane", "frame", "line", "own-line", "count"].map((it) => readIndices(`sample-${it}`))),
  ]);
  for (let stack = 0, index = 0; stack < ofStack.length; stack++) {
    for (let reached = start, left = ofStack[stack]; left > 0; left--, index++) reached = time[index] += reached;
  }
  // `ofStack` counts each stack's samples. `frame` and the lines count from 1, and are 0 for none.
  // In a long run, a row may be a bundle of `size` samples, and `total` is their sum.
  const total = size.reduce((sum, it) => sum + it, 0);
  return { count: time.length, total, size, ofStack, time, weight, marks, event, lane, frame, line, ownLine, isKept: new Uint8Array(time.length) };
}

/**
 * The samples that stand for waits, with their whole weights. A wait's parts follow each other without a gap.
 * @param {Awaited<ReturnType<typeof loadSamples>>} samples
 */
async function loadWaits(samples) {
  const [parts, length, frame] = await Promise.all([readIndices("wait-parts"), readAmounts("wait-length"), readIndices("wait-frame")]);
  const [sample, stack] = [parts, parts].map((it) => new Uint32Array(it.length));
  for (let wait = 0, index = 0, at = 0; wait < parts.length && at < samples.ofStack.length; at++) {
    for (const last = index + samples.ofStack[at]; index < last; index++) {
      if (samples.marks[index] & Mark.WAIT) [sample[wait], stack[wait++]] = [index, at];
    }
  }
  return { sample, stack, weight: Float64Array.from(sample, (it) => samples.weight[it]), parts, length, frame };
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
  const [tree, samples, frames, lanes, [kind, library, platform, isOwn, name, file, number]] = await Promise.all([
    loadTree(),
    loadSamples(facts.span[0]),
    loadFrames(facts.span[0]),
    loadLanes(facts),
    Promise.all(["name-kind", "name-library", "name-platform", "name-own", "line-name", "line-file", "line-number"].map(readIndices)),
  ]);
  const hasSamples = new Uint8Array(facts.events.length);
  for (let index = 0; index < samples.count; index++) hasSamples[samples.event[index]] = 1;
  return {
    facts,
    tree,
    ownTree: lazy(() => buildOwnTree(tree, isOwn, facts.names.length)),
    samples,
    waits: await loadWaits(samples),
    frames,
    lanes,
    lines: { count: name.length, name, file, number },
    /** Those that have samples. */
    events: [...facts.events.keys()].filter((it) => hasSamples[it]),
    names: facts.names,
    nameKind: kind,
    /** 1 for each function of the app's. */
    isOwn,
    /** Names from here on are those of threads. */
    functionCount: library.length,
    /** @type {(name: number) => Facts["libraries"][number] | undefined} */
    libraryOf: (name) => facts.libraries[library[name]],
    /** @param {number} name Whether a JIT compiled it for the system, and not for the app. */
    isPlatforms: (name) => platform[name] === 1,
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
 * Whether a frame was janky, or a finding calls it late.
 * @param {Profile} profile
 * @param {number} frame
 */
export const isLate = (profile, frame) => (profile.frames.flags[frame] & FrameFlag.JANKY) > 0 || Boolean(findingsOn(profile, frame)?.shares.length);

/**
 * That of the chosen frame.
 * @param {App} app
 */
export function storyOf({ profile, state }) {
  return (typeof state.frames === "number" && findingsOn(profile, state.frames)?.story) || undefined;
}

/**
 * The theme's colour for a name.
 * @param {Profile} profile
 * @param {number} name
 */
export const originOf = (profile, name) => (profile.isPlatforms(name) ? "system" : profile.libraryOf(name)?.origin ?? "thread");
