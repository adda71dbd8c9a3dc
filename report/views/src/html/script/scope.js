// Which frames, threads and time the state selects.

import { Mark, findingsOn, frameKind } from "./profile.js";
import { firstAtLeast, indicesWhere } from "./sorted.js";

/** How a lane's samples are selected. */
export const LaneRule = { NONE: 0, BY_FRAME: 1, BY_TIME: 2 };

/**
 * @param {Profile} profile
 * @param {number} frame
 * @param {number | null} finding
 */
export const isInFinding = (profile, frame, finding) => Boolean(findingsOn(profile, frame)?.shares.some(([it]) => it === finding));

/**
 * Whether the choice of frames and of a finding keeps a frame.
 * @param {Profile} profile
 * @param {State} state
 * @param {number} frame
 */
export function keepsFrame(profile, { frames, finding }, frame) {
  if (typeof frames === "number") return frames === frame;
  return (frames === null || frames === frameKind(profile, frame)) && (finding === null || isInFinding(profile, frame, finding));
}

/**
 * The selected time in which some of these frames was under way, as spans in order and apart.
 * @param {Profile} profile
 * @param {number[]} frames
 * @param {Span} time
 */
function joinFrames(profile, frames, [from, until]) {
  const [starts, ends] = /** @type {number[][]} */ ([[], []]);
  for (const frame of frames) {
    const start = Math.max(profile.frames.start[frame], from, ends[ends.length - 1] ?? from);
    const end = Math.min(profile.frames.end[frame], until);
    if (start >= end) continue;
    starts.push(start);
    ends.push(end);
  }
  return { starts, ends };
}

/**
 * As on the command line, whoever picks both frames and a thread that makes none asks what that
 * thread did meanwhile.
 * @param {Profile} profile
 * @param {State} state
 */
export function scopeOf(profile, state) {
  const picksFrames = state.frames !== null || state.finding !== null;
  const chosen = picksFrames ? indicesWhere(profile.frames.count, (it) => keepsFrame(profile, state, it)) : [];
  const frames = new Uint8Array(profile.frames.count + 1).fill(Number(!picksFrames));
  for (const frame of chosen) frames[frame + 1] = 1;
  const lanes = new Uint8Array(profile.lanes.length).fill(state.threads.length ? LaneRule.NONE : LaneRule.BY_FRAME);
  for (const lane of state.threads) {
    lanes[lane] = picksFrames && !profile.lanes[lane].makesFrames ? LaneRule.BY_TIME : LaneRule.BY_FRAME;
  }
  const [from, until] = state.time ?? [-Infinity, Infinity];
  const { starts, ends } = joinFrames(profile, chosen, [from, until]);
  return {
    event: state.event,
    from,
    until,
    /** 1 for each value of a sample's `frame` that is selected. */
    frames,
    lanes,
    hiddenMarks: state.idle ? 0 : Mark.IDLE,
    /**
     * How much of some time lies in the chosen frames.
     * @param {number} start
     * @param {number} end
     */
    inFrames(start, end) {
      let time = 0;
      for (let at = firstAtLeast(ends, start); starts[at] < end; at++) time += Math.min(end, ends[at]) - Math.max(start, starts[at]);
      return time;
    },
  };
}
