// The timeline's pointer: clicking frames, threads and sections, dragging a range, zooming.

import { pointIn } from "./canvas.js";
import { byId } from "./dom.js";
import { describeFrame, drawFrames, frameAt } from "./frame_chart.js";
import { duration } from "./format.js";
import { createLaneChart } from "./lane_chart.js";
import { chooseRange, chooseSpot, goToFrame, moveView, rangeBetween, selectedSpan } from "./navigation.js";
import { drawFrameRuler, drawRuler, laneAxisOf, timeAxis } from "./ruler.js";
import { clamp } from "./sorted.js";
import { SELECTION_KEYS } from "./state.js";
import { startTimelineKeys } from "./timeline_keys.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

/** A press that moves less is a click. */
const LEAST_DRAG = 4;

/** @param {App} app */
export function startTimeline(app) {
  const [plots, laneBox, range] = ["plots", "lanes", "range"].map(byId);
  const [ruler, frameChart, frameRuler] = ["ruler", "frames", "frame-ruler"].map((id) => /** @type {HTMLCanvasElement} */ (byId(id)));
  frameChart.hidden = app.profile.frames.count === 0;
  laneBox.hidden = app.profile.lanes.length === 0;
  const viewAxis = () => timeAxis(app.state.view ?? app.profile.facts.span, plots.clientWidth);
  const laneAxis = () => laneAxisOf(app, plots.clientWidth);
  const laneChart = createLaneChart(app, laneBox, laneAxis);
  /** @type {{x: number, axis: import("./ruler.js").Axis} | null} */
  let press = null;

  /**
   * Over all that has this axis.
   * @param {Span | null} span
   * @param {import("./ruler.js").Axis} axis
   */
  function showRange(span, { x, left, right, start, end, origin }) {
    range.hidden = !span || span[1] < start || span[0] > end;
    if (!span) return;
    const [from, to] = span.map((it) => clamp(x(it), left, right));
    const border = frameRuler.hidden ? 0 : frameRuler.offsetTop;
    const [top, bottom] = origin === undefined ? [0, border && plots.clientHeight - border] : [border, 0];
    Object.assign(range.style, { left: `${from - 1}px`, width: `${Math.max(to - from, 3) + 2}px`, top: `${top}px`, bottom: `${bottom}px` });
  }

  function draw() {
    const [axis, ofLanes, span, { frames }] = [viewAxis(), laneAxis(), selectedSpan(app), app.state];
    frameRuler.hidden = ofLanes.origin === undefined;
    laneChart.arrange();
    drawRuler(ruler, axis);
    drawFrames(app, frameChart, axis);
    if (span && typeof frames === "number") drawFrameRuler(frameRuler, axis, ofLanes, span, `Frame ${app.profile.frames.number[frames]}`);
    laneChart.draw();
    showRange(span, axis);
  }

  /** @param {MouseEvent} event */
  function under(event) {
    const [onFrames, onLanes, axis] = [pointIn(frameChart, event), pointIn(laneBox, event), viewAxis()];
    return {
      frame: onFrames.isInside && onFrames.x >= axis.left ? frameAt(app.profile, axis, onFrames.x) : undefined,
      spot: onLanes.isInside ? laneChart.hit(onLanes.x, onLanes.y) : undefined,
      isOnNames: onLanes.x < axis.left,
    };
  }

  /** @param {MouseEvent} event */
  function dragged(event) {
    const { x } = pointIn(plots, event);
    if (!press || Math.abs(x - press.x) < LEAST_DRAG) return null;
    const { time, left, right } = press.axis;
    return rangeBetween(...[press.x, x].map((it) => time(clamp(it, left, right))));
  }

  /** @param {MouseEvent} event */
  function click(event) {
    const { frame, spot, isOnNames } = under(event);
    const isInFrame = spot && typeof app.state.frames === "number";
    if (frame !== undefined) goToFrame(app, frame, app.state.view);
    else if (spot && (spot.section || isOnNames || isInFrame)) chooseSpot(app, spot, event.shiftKey || event.ctrlKey || event.metaKey);
    else app.set({ frames: null, time: null });
  }

  plots.addEventListener("pointerdown", (event) => {
    const { x } = pointIn(plots, event);
    const axis = [laneBox, frameRuler].some((it) => pointIn(it, event).isInside) ? laneAxis() : viewAxis();
    // The right margin holds the lanes' scroll bar and their handle.
    if (event.button !== 0 || x > axis.right) return;
    press = { x, axis };
    plots.setPointerCapture(event.pointerId);
  });
  plots.addEventListener("pointermove", (event) => {
    const span = dragged(event);
    if (span && press) {
      showRange(span, press.axis);
      return showTooltip(event, [duration(span[1] - span[0])]);
    }
    const { frame, spot, isOnNames } = under(event);
    plots.style.cursor = frame !== undefined || spot?.section || (spot && isOnNames) ? "pointer" : "";
    showTooltip(event, frame === undefined ? spot?.lines ?? null : describeFrame(app.profile, frame));
  });
  plots.addEventListener("pointerup", (event) => {
    if (!press) return;
    const time = dragged(event);
    if (time) chooseRange(app, time[0], time[1], press.axis);
    else click(event);
    press = null;
    hideTooltip();
  });
  plots.addEventListener("pointercancel", () => {
    press = null;
    showRange(selectedSpan(app), viewAxis());
  });
  plots.addEventListener("pointerleave", hideTooltip);
  plots.addEventListener("wheel", (event) => turnWheel(app, event, viewAxis(), pointIn(plots, event).x), { passive: false });

  startTimelineKeys(app, laneChart, laneAxis);
  app.follow([...SELECTION_KEYS, "view", "theme"], draw);
  addEventListener("resize", draw);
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
