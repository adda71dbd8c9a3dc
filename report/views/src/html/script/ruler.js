// The time axis that the frames and the lanes share.

import { beginDrawing } from "./canvas.js";
import { themed } from "./theme.js";

export const MARGIN = 16;

/** @typedef {ReturnType<typeof timeAxis>} Axis */

/**
 * @param {App} app
 * @param {number} width With the threads' names.
 */
export function timeAxis(app, width) {
  const [start, last] = app.state.view ?? app.profile.facts.span;
  const end = Math.max(last, start + 1);
  const left = width < 800 ? 110 : 200;
  const right = Math.max(left + 1, width - MARGIN);
  const scale = (right - left) / (end - start);
  return {
    start,
    end,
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
 * @param {HTMLCanvasElement} canvas
 * @param {Axis} axis
 */
export function drawRuler(canvas, axis) {
  const { pen, height } = beginDrawing(canvas);
  const least = 90 / axis.scale;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 5].map((it) => it * power).find((it) => it >= least) ?? 10 * power;
  const decimals = Math.min(9, Math.max(0, 9 - Math.floor(Math.log10(step) + 1e-9)));
  pen.font = `11px ${themed("sans")}`;
  const first = Math.ceil(axis.start / step);
  for (let tick = 0; tick < 100 && (first + tick) * step < axis.end; tick++) {
    const time = (first + tick) * step;
    const [x, label] = [Math.round(axis.x(time)), `${(time / 1e9).toFixed(decimals)} s`];
    pen.fillStyle = themed("line");
    pen.fillRect(x, 6, 1, height - 6);
    pen.fillStyle = themed("muted");
    if (x + 5 + pen.measureText(label).width < axis.right) pen.fillText(label, x + 5, 13);
  }
  pen.fillStyle = themed("line");
  pen.fillRect(axis.left, height - 1, axis.right - axis.left, 1);
}
