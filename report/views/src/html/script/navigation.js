// Moves through time and frames, for buttons and keys alike.

import { isLate } from "./profile.js";
import { isInFinding } from "./scope.js";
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
  app.set({ view: fittedView(app, start + (end - start - length) * pivot + shift * length, length) }, "view");
}

/** @param {App} app */
export function zoomToSelection(app) {
  const span = selectedSpan(app);
  if (!span) return;
  const length = span[1] - span[0];
  app.set({ view: fittedView(app, span[0] - length / 4, 1.5 * length) });
}

/**
 * The view, moved as far as it takes to hold a frame.
 * @param {App} app
 * @param {number} frame
 */
function viewWith(app, frame) {
  const [{ view }, start, end] = [app.state, app.profile.frames.start[frame], app.profile.frames.end[frame]];
  if (!view || (view[0] <= start && end <= view[1])) return view;
  const length = Math.max(view[1] - view[0], end - start);
  return fittedView(app, (start + end - length) / 2, length);
}

/**
 * @param {App} app
 * @param {number} frame
 * @param {Span | null} view
 */
export function goToFrame(app, frame, view = viewWith(app, frame)) {
  const { finding } = app.state;
  app.set({ frames: frame, time: null, view, finding: isInFinding(app.profile, frame, finding) ? finding : null });
}

/**
 * @param {App} app
 * @param {1 | -1} direction
 * @param {boolean} isLateOnly With a chosen finding, only its frames count as late.
 */
export function stepFrame(app, direction, isLateOnly) {
  const { count, start } = app.profile.frames;
  const { frames, time, view, finding } = app.state;
  /** @param {number} frame */
  const counts = (frame) => !isLateOnly || (finding === null ? isLate(app.profile, frame) : isInFinding(app.profile, frame, finding));
  const next = firstAtLeast(start, (time ?? view)?.[0] ?? -Infinity);
  // A chosen frame that the view has left behind is no longer where the user is.
  const isInView = typeof frames === "number" && (!view || (start[frames] < view[1] && view[0] < app.profile.frames.end[frames]));
  const from = isInView ? frames : next - Number(direction > 0);
  for (let step = 1; step <= count; step++) {
    const frame = (from + direction * step + count) % count;
    if (counts(frame)) return goToFrame(app, frame);
  }
}

/**
 * What the lanes show, if that was a chosen frame and not the view. It becomes the view once the
 * frame is let go, so that the lanes stay put.
 * @param {App} app
 * @param {import("./ruler.js").Axis} axis
 */
function viewOf(app, { start, end, origin }) {
  return origin === undefined ? app.state.view : fittedView(app, start, end - start);
}

/**
 * In whole microseconds, and not before the first sample, so that `--time` can say it.
 * @param {number[]} times
 * @returns {Span | null}
 */
export function rangeBetween(...times) {
  const [from, until] = times.map((it) => Math.max(0, Math.round(it / 1e3) * 1e3)).sort((a, b) => a - b);
  return from < until ? [from, until] : null;
}

/**
 * @param {App} app
 * @param {number} from
 * @param {number} until
 * @param {import("./ruler.js").Axis} axis On which they were picked.
 * @param {string} [gesture]
 */
export function chooseRange(app, from, until, axis, gesture) {
  const isOneFrame = typeof app.state.frames === "number";
  app.set({ time: rangeBetween(from, until), frames: isOneFrame ? null : app.state.frames, view: viewOf(app, axis) }, gesture);
}

/**
 * Selects the section at a spot of the lanes, or else its thread.
 * @param {App} app
 * @param {{lane: number, section?: Span, axis: import("./ruler.js").Axis}} spot
 * @param {boolean} adds Whether the threads that are selected stay so.
 */
export function chooseSpot(app, { lane, section, axis }, adds) {
  if (section) return app.set({ frames: null, finding: null, time: section, threads: [lane], view: viewOf(app, axis) });
  const { threads } = app.state;
  const others = threads.filter((it) => it !== lane);
  if (adds) app.set({ threads: threads.includes(lane) ? others : [...others, lane] });
  else app.set({ threads: threads.includes(lane) && others.length === 0 ? [] : [lane] });
}

/** @param {App} app */
export function clearSelection(app) {
  app.set({ frames: null, finding: null, time: null, threads: [], zoom: [] });
}
