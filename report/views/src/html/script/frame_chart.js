// Frame times, as a bar from each frame's start to its end.

import { beginDrawing } from "./canvas.js";
import { duration, milliseconds } from "./format.js";
import { FrameFlag, findingsOn, frameKind, isLate } from "./profile.js";
import { MARGIN } from "./ruler.js";
import { keepsFrame } from "./scope.js";
import { clamp, indicesWhere } from "./sorted.js";
import { themed } from "./theme.js";

/** One freeze must not flatten the rest, so the axis ends at this many budgets. */
const MOST_BUDGETS = 6;
/** A janky frame can be seen and hit however long the recording is. */
const LEAST_JANKY_WIDTH = 3;

/**
 * @param {Profile} profile
 * @param {number} start
 * @param {number} end
 */
export function framesDuring({ frames }, start, end) {
  return indicesWhere(frames.count, (it) => frames.start[it] < end && start < frames.end[it]);
}

/**
 * @param {App} app
 * @param {HTMLCanvasElement} canvas
 * @param {import("./ruler.js").Axis} axis
 */
export function drawFrames({ profile, state }, canvas, axis) {
  const { frames, facts } = profile;
  if (!facts.jank || frames.count === 0) return;
  const { budget, longest } = facts.jank;
  const { pen, height } = beginDrawing(canvas);
  const ceiling = Math.max(1, clamp(longest, 2 * budget, MOST_BUDGETS * budget));
  /** @param {number} time */
  const yOf = (time) => Math.round((height - 1) - (height - 9) * Math.min(1, time / ceiling));

  pen.fillStyle = themed("text");
  pen.fillText("Frame time", MARGIN, 10);
  pen.font = `11px ${themed("sans")}`;
  pen.fillStyle = themed("muted");
  pen.textAlign = "right";
  if (axis.left > 160) pen.fillText(`${longest > ceiling ? "≥" : ""}${milliseconds(ceiling)}`, axis.left - 8, 10);
  pen.fillText(`budget ${milliseconds(budget)}`, axis.left - 8, yOf(budget));
  pen.beginPath();
  pen.rect(axis.left, 0, axis.right - axis.left, height);
  pen.clip();

  const shown = framesDuring(profile, axis.start, axis.end);
  /** @param {number} frame An open one that overran is janky, though it is left out of comparisons. */
  const colourOf = (frame) => (isLate(profile, frame) ? "janky" : frameKind(profile, frame));
  // A chosen frame is framed already, so the others that could be chosen next keep their colours.
  const marking = typeof state.frames === "number" ? { ...state, frames: null } : state;
  for (const colour of ["exempt", "smooth", "janky"]) {
    pen.fillStyle = themed(colour);
    for (const frame of shown.filter((it) => colourOf(it) === colour)) {
      const [left, right] = [frames.start[frame], frames.end[frame]].map((it) => clamp(axis.x(it), 0, axis.right + 2));
      const gap = right - left > 3 ? 1 : 0;
      const width = Math.max(Math.round(right - left - gap), colour === "janky" ? LEAST_JANKY_WIDTH : 1);
      const top = Math.min(yOf(frames.time[frame]), height - 2);
      pen.globalAlpha = keepsFrame(profile, marking, frame) ? 1 : 0.25;
      pen.fillRect(Math.min(Math.round(left), axis.right - width), top, width, height - top);
    }
  }
  pen.globalAlpha = 0.7;
  drawBudget(pen, profile, shown, axis, yOf);
}

/**
 * It steps where the budget does, as when the display changes its rate.
 * @param {CanvasRenderingContext2D} pen
 * @param {Profile} profile
 * @param {number[]} shown
 * @param {import("./ruler.js").Axis} axis
 * @param {(time: number) => number} yOf
 */
function drawBudget(pen, { frames }, shown, axis, yOf) {
  if (shown.length === 0) return;
  let y = yOf(frames.budget[shown[0]]);
  pen.beginPath();
  pen.moveTo(axis.left, y + 0.5);
  for (const frame of shown) {
    if (yOf(frames.budget[frame]) === y) continue;
    const x = Math.max(axis.left, axis.x(frames.start[frame]));
    pen.lineTo(x, y + 0.5);
    y = yOf(frames.budget[frame]);
    pen.moveTo(x, y + 0.5);
  }
  pen.lineTo(axis.right, y + 0.5);
  pen.strokeStyle = themed("text");
  pen.setLineDash([4, 3]);
  pen.stroke();
}

/**
 * The frame that the pointer means: the longest janky one within reach, or else the nearest.
 * @param {Profile} profile
 * @param {import("./ruler.js").Axis} axis
 * @param {number} x
 * @returns {number | undefined}
 */
export function frameAt(profile, axis, x) {
  const { start, end, time } = profile.frames;
  const near = framesDuring(profile, axis.time(x - LEAST_JANKY_WIDTH), axis.time(x + 2));
  const janky = near.filter((it) => isLate(profile, it)).sort((a, b) => time[b] - time[a]);
  /** @param {number} frame */
  const distance = (frame) => Math.abs((start[frame] + end[frame]) / 2 - axis.time(x));
  return janky[0] ?? near.sort((a, b) => distance(a) - distance(b))[0];
}

/**
 * @param {Profile} profile
 * @param {number} frame
 */
export function frameStanding(profile, frame) {
  const flags = profile.frames.flags[frame];
  if (flags & FrameFlag.UNFINISHED) return "never ended";
  const kind = frameKind(profile, frame);
  if (kind !== "janky" && isLate(profile, frame)) return "late";
  return kind === "exempt" ? "not judged" : kind;
}

/**
 * @param {Profile} profile
 * @param {number} frame
 */
export function describeFrame(profile, frame) {
  const { number, time, budget } = profile.frames;
  const findings = findingsOn(profile, frame);
  return [
    `Frame ${number[frame]}, ${frameStanding(profile, frame)}`,
    `${duration(time[frame])} of a ${milliseconds(budget[frame])} budget`,
    findings && `Cause: ${findings.cause}`,
  ];
}
