// The time axis that the frames and the lanes share.

import { beginDrawing } from "./canvas.js";
import { clamp } from "./sorted.js";
import { themed } from "./theme.js";

export const MARGIN = 16;

/** @typedef {ReturnType<typeof timeAxis>} Axis */

/** A chosen frame that takes less of the view than this gets the lanes to itself. */
const LEAST_FRAME_SHARE = 0.4;
const FRAME_MARGIN = 0.06;
const RULER_HEIGHT = 22;

/**
 * @param {Span} span
 * @param {number} width With the threads' names.
 * @param {number} [origin] The start of the frame that it shows, if it does not show the view.
 */
export function timeAxis([start, last], width, origin) {
  const end = Math.max(last, start + 1);
  const left = width < 800 ? 120 : 180;
  const right = Math.max(left + 1, width - MARGIN);
  const scale = (right - left) / (end - start);
  return {
    start,
    end,
    origin,
    left,
    right,
    /** @param {number} time */
    x: (time) => left + (time - start) * scale,
    /** @param {number} x */
    time: (x) => start + (x - left) / scale,
    /** Pixels a nanosecond. */
    scale,
  };
}

/**
 * The axis of the lanes.
 * @param {App} app
 * @param {number} width
 */
export function laneAxisOf({ profile: { frames, facts, lanes }, state }, width) {
  const view = state.view ?? facts.span;
  if (typeof state.frames !== "number" || lanes.length === 0) return timeAxis(view, width);
  const steps = facts.jank?.frames[frames.number[state.frames]]?.story?.steps ?? [];
  // A thread that runs ahead works on a frame before that begins.
  const start = Math.min(frames.start[state.frames], ...steps.map((it) => it.time[0]));
  const length = frames.end[state.frames] - start;
  if (length >= LEAST_FRAME_SHARE * (view[1] - view[0])) return timeAxis(view, width);
  return timeAxis([start - length * FRAME_MARGIN, start + length * (1 + FRAME_MARGIN)], width, frames.start[state.frames]);
}

/**
 * The ruler of lanes that show one frame, under a funnel from that frame's bar.
 * @param {HTMLCanvasElement} canvas
 * @param {Axis} above
 * @param {Axis} below
 * @param {Span} frame
 * @param {string} label
 */
export function drawFrameRuler(canvas, above, below, [start, end], label) {
  const { pen, height } = drawRuler(canvas, below);
  pen.fillStyle = themed("accent-wash");
  pen.beginPath();
  for (const time of [start, end]) pen.lineTo(clamp(above.x(time), above.left, above.right), 0);
  for (const [time, y] of [[end, height - RULER_HEIGHT], [end, height], [start, height], [start, height - RULER_HEIGHT]]) pen.lineTo(below.x(time), y);
  pen.fill();
  pen.font = `600 12px ${themed("sans")}`;
  pen.fillStyle = themed("text");
  pen.fillText(label, MARGIN, height - 9);
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Axis} axis
 */
export function drawRuler(canvas, axis) {
  const { pen, height } = beginDrawing(canvas);
  const [origin, unit, digits] = axis.origin === undefined ? [0, "s", 9] : [axis.origin, "ms", 6];
  const least = 90 / axis.scale;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 5].map((it) => it * power).find((it) => it >= least) ?? 10 * power;
  const decimals = Math.min(digits, Math.max(0, digits - Math.floor(Math.log10(step) + 1e-9)));
  pen.font = `11px ${themed("sans")}`;
  const first = Math.ceil((axis.start - origin) / step);
  for (let tick = 0; tick < 100 && origin + (first + tick) * step < axis.end; tick++) {
    const time = (first + tick) * step;
    const [x, label] = [Math.round(axis.x(origin + time)), `${(time / 10 ** digits).toFixed(decimals)} ${unit}`];
    pen.fillStyle = themed("line");
    pen.fillRect(x, height - 16, 1, 16);
    pen.fillStyle = themed("muted");
    if (x + 5 + pen.measureText(label).width < axis.right) pen.fillText(label, x + 5, height - 9);
  }
  pen.fillStyle = themed("line");
  pen.fillRect(axis.left, height - 1, axis.right - axis.left, 1);
  return { pen, height };
}
