// Moves through time and frames, for buttons and keys alike.

import { FrameFlag } from "./profile.js";
import { clamp, firstAtLeast } from "./sorted.js";

const SHORTEST_VIEW = 10e3;

/**
 * @param {App} app
 * @returns {Span | null}
 */
export function selectedSpan({ state, profile: { frames } }) {
  return typeof state.frames === "number" ? [frames.start[state.frames], frames.end[state.frames]] : state.time;
}

/**
 * The nearest view that lies in the recording. Null for all of it.
 * @param {App} app
 * @param {number} start
 * @param {number} length
 * @returns {Span | null}
 */
function fittedView(app, start, length) {
  const [first, last] = app.profile.facts.span;
  const shown = Math.round(Math.max(length, SHORTEST_VIEW));
  const from = Math.round(clamp(start, first, last - shown));
  return shown < last - first ? [from, from + shown] : null;
}

/**
 * @param {App} app
 * @param {number} factor On the view's length.
 * @param {number} shift In lengths.
 * @param {number} pivot The place that a zoom leaves still, from 0 to 1.
 */
export function moveView(app, factor, shift, pivot = 0.5) {
  const [start, end] = app.state.view ?? app.profile.facts.span;
  const length = Math.max((end - start) * factor, SHORTEST_VIEW);
  app.set({ view: fittedView(app, start + (end - start - length) * pivot + shift * length, length) });
}

/** @param {App} app */
export function zoomToSelection(app) {
  const span = selectedSpan(app);
  if (!span) return;
  const length = span[1] - span[0];
  app.set({ view: fittedView(app, span[0] - length / 4, 1.5 * length) });
}

/**
 * Selects a frame, and brings it into view.
 * @param {App} app
 * @param {number} frame
 */
export function goToFrame(app, frame) {
  const [start, end] = [app.profile.frames.start[frame], app.profile.frames.end[frame]];
  let { view } = app.state;
  if (view && (start < view[0] || end > view[1])) {
    const length = Math.max(view[1] - view[0], end - start);
    view = fittedView(app, (start + end - length) / 2, length);
  }
  app.set({ frames: frame, time: null, view });
}

/**
 * @param {App} app
 * @param {1 | -1} direction
 * @param {boolean} isJankyOnly
 */
export function stepFrame(app, direction, isJankyOnly) {
  const { count, flags, start } = app.profile.frames;
  const { frames, time, view } = app.state;
  const next = firstAtLeast(start, (time ?? view)?.[0] ?? -Infinity);
  const from = typeof frames === "number" ? frames : next - Number(direction > 0);
  for (let step = 1; step <= count; step++) {
    const frame = (from + direction * step + count) % count;
    if (!isJankyOnly || flags[frame] & FrameFlag.JANKY) return goToFrame(app, frame);
  }
}

/** @param {App} app */
export function clearSelection(app) {
  app.set({ frames: null, time: null, threads: [] });
}
