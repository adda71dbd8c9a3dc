// The verdict on a range or a kind of frames, on the subject that `report` takes for the same flags.

import { counted, milliseconds } from "./format.js";
import { sumStates } from "./lane_chart.js";
import { STATES, findingsOn, frameKind } from "./profile.js";

/** The verdict that each of the states leads to. */
const STATE_VERDICTS = ["busy", "starved", "blocked", "not the CPU", "unknown"];

/** @param {number[]} numbers */
const sumOf = (numbers) => numbers.reduce((sum, it) => sum + it, 0);

/**
 * @param {number[]} times By state.
 * @returns {Verdict["states"]}
 */
export const namedStates = (times) => times.map((time, state) => [STATES[state], time]);

/**
 * @param {Profile} profile
 * @param {number[]} frames
 */
const statesOfFrames = (profile, frames) =>
  namedStates(profile.frames.states.map((times) => sumOf(frames.map((it) => times[it]))));

/**
 * Adds up the verdicts that are alike, the costliest first.
 * @param {FrameVerdict[]} verdicts
 */
function alikeVerdicts(verdicts) {
  /** @param {FrameVerdict} it */
  const key = (it) => `${it.kind} ${it.isExcess}`;
  const groups = [...new Set(verdicts.map(key))].map((wanted) => {
    const alike = verdicts.filter((it) => key(it) === wanted);
    const [{ kind, isExcess }, time] = [alike[0], sumOf(alike.map((it) => it.time))];
    const threads = [...new Set(alike.map((it) => it.thread))].join(", ");
    const headline = `${kind}, ${milliseconds(time)}${isExcess ? " more than in smooth frames" : ""} [${threads}]`;
    return { kind, time, headline, count: alike.length };
  });
  return groups.sort((a, b) => b.time - a.time);
}

/**
 * @param {Profile} profile
 * @param {number[]} frames
 * @returns {Judged}
 */
function onJankyFrames(profile, frames) {
  const verdicts = frames.flatMap((it) => findingsOn(profile, it)?.verdict ?? []);
  if (frames.length === 1) return { of: `frame ${profile.frames.number[frames[0]]}`, verdict: verdicts[0] };
  const groups = alikeVerdicts(verdicts);
  const isMixed = groups.length > 1;
  const { kind, headline } = isMixed ? { kind: "mixed", headline: "mixed causes" } : groups[0];
  const details = isMixed ? groups.map((it) => `${counted(it.count, "frame")}: ${it.headline}`) : [];
  return { of: counted(frames.length, "janky frame"), verdict: { kind, headline, details, states: statesOfFrames(profile, frames) } };
}

/**
 * @param {Profile} profile
 * @param {number[]} frames
 * @returns {Judged}
 */
function onSmoothFrames(profile, frames) {
  const states = statesOfFrames(profile, frames);
  const headline = `on time, ${milliseconds(sumOf(states.map(([, time]) => time)))}`;
  return { of: counted(frames.length, "smooth frame"), verdict: { kind: "on time", headline, details: [], states } };
}

/**
 * On one of the chosen threads: a main thread if there is one, and then the busiest.
 * @param {App} app
 * @param {Span} time
 * @returns {Judged | null}
 */
function onThread({ profile: { lanes, facts }, state }, time) {
  const [start, end] = [Math.max(time[0], facts.span[0]), Math.min(time[1], facts.span[1])];
  const chosen = state.threads.length ? state.threads.map((it) => lanes[it]) : lanes;
  const seen = chosen.map((lane) => ({ lane, times: sumStates(lane.states, start, end) })).filter((it) => sumOf(it.times) > 0);
  /** @type {((it: typeof seen[number]) => number | boolean)[]} */
  const ranks = [(it) => it.lane.isSampled, (it) => it.lane.pid === it.lane.tid, (it) => it.times[0], (it) => it.lane.tid];
  seen.sort((a, b) => ranks.map((rank) => Number(rank(b)) - Number(rank(a))).find(Boolean) ?? 0);
  if (seen.length === 0) return null;
  const { lane, times } = seen[0];
  times[STATES.indexOf("unknown")] = end - start - sumOf(times);
  const longest = Math.max(...times);
  const kind = STATE_VERDICTS[times.lastIndexOf(longest)];
  const headline = `${kind}, ${milliseconds(longest)} [${lane.name}]`;
  return { of: "the selected time", lane, verdict: { kind, headline, details: [], states: namedStates(times) } };
}

/**
 * Null if no thread states tell anything of the selection.
 * @param {App} app
 * @param {number[]} frames The selected ones that reach into the selected time.
 * @returns {Judged | null}
 */
export function judgeStretch(app, frames) {
  const { profile, state } = app;
  if (!profile.facts.verdicts.hasStates) return null;
  const [janky, smooth] = ["janky", "smooth"].map((kind) => frames.filter((it) => frameKind(profile, it) === kind));
  if (janky.length) return onJankyFrames(profile, janky);
  if (smooth.length) return onSmoothFrames(profile, smooth);
  return state.time && !state.frames ? onThread(app, state.time) : null;
}
