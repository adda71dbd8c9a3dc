// Draws a frame's path over the lanes.

import { fittedText } from "./canvas.js";
import { BAND_HEIGHT, BAND_INSET } from "./lane_layout.js";
import { themed } from "./theme.js";

const ARROW = 5;

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {PathStep} step
 * @param {number} left
 * @param {number} right
 * @param {number} top Of its band.
 */
function drawStep(pen, { label }, left, right, top) {
  pen.strokeRect(left, top + BAND_INSET, Math.max(1, right - left), BAND_HEIGHT - 2 * BAND_INSET + 2);
  const text = fittedText(pen, label, right - left - 16);
  if (!text) return;
  pen.fillStyle = themed("page");
  pen.fillRect(left + 4, top + BAND_INSET + 2, pen.measureText(text).width + 8, BAND_HEIGHT - 2 * BAND_INSET - 2);
  pen.fillStyle = themed("text");
  pen.fillText(text, left + 8, top + BAND_HEIGHT / 2 + 1.5);
}

/**
 * From one band to another: an arrow for a wake-up, and else a plain line. Either is dashed if only
 * timing ties the threads together.
 * @param {CanvasRenderingContext2D} pen
 * @param {number} x
 * @param {[from: number, to: number]} tops
 * @param {{isWoken: boolean, isInferred: boolean}} hop
 */
function drawHop(pen, x, [from, to], { isWoken, isInferred }) {
  const direction = Math.sign(to - from);
  const middle = BAND_HEIGHT / 2 + 1;
  const tip = to + middle - direction * (middle - BAND_INSET - ARROW);
  pen.setLineDash(isInferred ? [3, 2] : []);
  pen.beginPath();
  pen.moveTo(x, from + middle);
  pen.lineTo(x, tip);
  pen.stroke();
  pen.setLineDash([]);
  if (!isWoken) return;
  pen.fillStyle = themed("wake-up");
  pen.beginPath();
  pen.moveTo(x, tip + direction * 2);
  pen.lineTo(x - ARROW - 1, tip - direction * 2 * ARROW);
  pen.lineTo(x + ARROW + 1, tip - direction * 2 * ARROW);
  pen.fill();
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {PathStep[]} steps
 * @param {import("./ruler.js").Axis} axis
 * @param {(tid: number | null) => number | undefined} topOf A thread's band, if it has a lane.
 */
export function drawPath(pen, steps, axis, topOf) {
  pen.save();
  pen.beginPath();
  pen.rect(axis.left - 1, 0, axis.right - axis.left + 2, 1e6);
  pen.clip();
  pen.globalAlpha = 1;
  pen.font = `11px ${themed("sans")}`;
  pen.lineWidth = 2;
  pen.strokeStyle = themed("path");
  /** @param {number} time */
  const xOf = (time) => Math.round(Math.max(axis.left - 9, Math.min(axis.x(time), axis.right + 9)));
  for (const step of steps) {
    const top = topOf(step.tid);
    if (top !== undefined) drawStep(pen, step, xOf(step.time[0]), xOf(step.time[1]), top);
  }
  // What the waiter still had to do may have been too brief to be a step.
  const ending = steps.slice(-1).map((it) => ({ ...it, tid: it.waiter, time: [it.time[1]], isWoken: true }));
  [...steps, ...ending].forEach(({ tid, time, isWoken, isInferred }, index) => {
    const before = steps[index - 1];
    const [from, to] = [before && topOf(before.tid), topOf(tid)];
    if (from === undefined || to === undefined || from === to) return;
    drawHop(pen, xOf(time[0]), [from, to], { isWoken, isInferred: isInferred || before.isInferred });
  });
  pen.restore();
}
