// The timeline's pointer: clicking frames, threads and sections, dragging a range, zooming.

import { pointIn } from "./canvas.js";
import { byId } from "./dom.js";
import { describeFrame, drawFrames, frameAt } from "./frame_chart.js";
import { duration } from "./format.js";
import { createLaneChart } from "./lane_chart.js";
import { moveView, selectedSpan } from "./navigation.js";
import { drawRuler, timeAxis } from "./ruler.js";
import { clamp } from "./sorted.js";
import { SELECTION_KEYS } from "./state.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

/** A press that moves less is a click. */
const LEAST_DRAG = 4;

/** @param {App} app */
export function startTimeline(app) {
  const [plots, laneBox, range] = ["plots", "lanes", "range"].map(byId);
  const [ruler, frameChart] = ["ruler", "frames"].map((id) => /** @type {HTMLCanvasElement} */ (byId(id)));
  frameChart.hidden = app.profile.frames.count === 0;
  const axis = () => timeAxis(app, plots.clientWidth);
  const laneChart = createLaneChart(app, laneBox, axis);
  /** @type {number | null} */
  let pressedAt = null;

  /** @param {Span | null} span */
  function showRange(span) {
    const { x, left, right, start, end } = axis();
    range.hidden = !span || span[1] < start || span[0] > end;
    if (!span) return;
    const [from, to] = span.map((it) => clamp(x(it), left, right));
    range.style.left = `${from - 1}px`;
    range.style.width = `${Math.max(to - from, 3) + 2}px`;
  }

  function draw() {
    drawRuler(ruler, axis());
    drawFrames(app, frameChart, axis());
    laneChart.draw();
    showRange(selectedSpan(app));
  }

  /** @param {MouseEvent} event */
  function under(event) {
    const [onFrames, onLanes] = [frameChart, laneBox].map((it) => pointIn(it, event));
    const isOnBars = onFrames.isInside && onFrames.x >= axis().left;
    return {
      frame: isOnBars ? frameAt(app.profile, axis(), onFrames.x) : undefined,
      spot: onLanes.isInside ? laneChart.hit(onLanes.x, onLanes.y) : undefined,
      isOnNames: onLanes.x < axis().left,
    };
  }

  /**
   * In whole microseconds, and not before the first sample, so that `--time` can say it.
   * @param {MouseEvent} event
   * @returns {Span | null}
   */
  function dragged(event) {
    const [{ x }, { time, left, right }] = [pointIn(plots, event), axis()];
    if (pressedAt === null || Math.abs(x - pressedAt) < LEAST_DRAG) return null;
    const [from, to] = [pressedAt, x].map((it) => Math.max(0, Math.round(time(clamp(it, left, right)) / 1e3) * 1e3));
    return from === to ? null : [Math.min(from, to), Math.max(from, to)];
  }

  /** @param {MouseEvent} event */
  function click(event) {
    const { frame, spot, isOnNames } = under(event);
    if (frame !== undefined) app.set({ frames: frame, time: null });
    else if (spot?.section) app.set({ frames: null, time: spot.section, threads: [spot.lane] });
    else if (spot && isOnNames) app.set({ threads: toggled(app.state.threads, spot.lane, event) });
    else app.set({ frames: null, time: null });
  }

  plots.addEventListener("pointerdown", (event) => {
    const { x } = pointIn(plots, event);
    // The right margin holds the lanes' scroll bar and their handle.
    if (event.button !== 0 || x > axis().right) return;
    pressedAt = x;
    plots.setPointerCapture(event.pointerId);
  });
  plots.addEventListener("pointermove", (event) => {
    const span = dragged(event);
    if (span) {
      showRange(span);
      return showTooltip(event, [duration(span[1] - span[0])]);
    }
    const { frame, spot, isOnNames } = under(event);
    plots.style.cursor = frame !== undefined || spot?.section || (spot && isOnNames) ? "pointer" : "";
    showTooltip(event, frame === undefined ? spot?.lines ?? null : describeFrame(app.profile, frame));
  });
  plots.addEventListener("pointerup", (event) => {
    if (pressedAt === null) return;
    const { frames } = app.state;
    const time = dragged(event);
    pressedAt = null;
    if (time) app.set({ time, frames: typeof frames === "number" ? null : frames });
    else click(event);
    hideTooltip();
  });
  plots.addEventListener("pointercancel", () => {
    pressedAt = null;
    showRange(selectedSpan(app));
  });
  plots.addEventListener("pointerleave", hideTooltip);
  plots.addEventListener("wheel", (event) => turnWheel(app, event, axis(), pointIn(plots, event).x), { passive: false });

  app.follow([...SELECTION_KEYS, "finding", "view", "theme"], draw);
  new ResizeObserver(draw).observe(ruler);
}

/**
 * @param {number[]} threads
 * @param {number} lane
 * @param {MouseEvent} event
 */
function toggled(threads, lane, event) {
  const others = threads.filter((it) => it !== lane);
  if (event.shiftKey || event.ctrlKey || event.metaKey) return threads.includes(lane) ? others : [...others, lane];
  return threads.includes(lane) && others.length === 0 ? [] : [lane];
}

/**
 * A pinch arrives as a wheel with Ctrl. The plain wheel scrolls the lanes.
 * @param {App} app
 * @param {WheelEvent} event
 * @param {import("./ruler.js").Axis} axis
 * @param {number} x
 */
function turnWheel(app, event, axis, x) {
  const width = axis.right - axis.left;
  if (event.ctrlKey || event.metaKey) {
    moveView(app, Math.exp(clamp(event.deltaY, -40, 40) / 120), 0, clamp((x - axis.left) / width, 0, 1));
  } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
    moveView(app, 1, (event.deltaX || event.deltaY) / width);
  } else {
    return;
  }
  event.preventDefault();
}
