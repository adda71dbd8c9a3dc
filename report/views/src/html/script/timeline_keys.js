// The timeline's cursor, with which the keys reach all that the pointer does.

import { byId } from "./dom.js";
import { describeFrame } from "./frame_chart.js";
import { BAND_HEIGHT, SECTION_HEIGHT } from "./lane_layout.js";
import { chooseRange, chooseSpot, moveView, stepFrame } from "./navigation.js";
import { clamp, firstAtLeast } from "./sorted.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

/** A key moves the cursor by this share of what the lanes show. */
const CURSOR_STEP = 1 / 50;

/**
 * @param {App} app
 * @param {ReturnType<typeof import("./lane_chart.js").createLaneChart>} laneChart
 * @param {() => import("./ruler.js").Axis} laneAxis
 */
export function startTimelineKeys(app, laneChart, laneAxis) {
  const [plots, laneBox, mark] = ["plots", "lanes", "cursor"].map(byId);
  const firstRow = app.profile.frames.count ? -1 : 0;
  /** Among the bands and the rows of sections. -1 is the frames. */
  let row = firstRow;
  let time = -Infinity;
  /** @type {number | null} Where the range that Shift draws out began. */
  let anchor = null;

  const rows = () =>
    laneChart.places().flatMap(({ top, rows }) => [
      { top, height: BAND_HEIGHT, spans: undefined },
      ...rows.map(({ spans }, depth) => ({ top: top + BAND_HEIGHT + depth * SECTION_HEIGHT, height: SECTION_HEIGHT, spans })),
    ]);

  function spot() {
    const here = rows()[row];
    return here && laneChart.hit(laneAxis().x(time), here.top + here.height / 2);
  }

  function show() {
    const [axis, here, { frames }] = [laneAxis(), rows()[row], app.state];
    time = clamp(time, axis.start, axis.end);
    if (here) laneBox.scrollTop = clamp(laneBox.scrollTop, here.top + here.height - laneBox.clientHeight, here.top);
    const chart = byId("frames");
    const [top, height] = here ? [laneBox.offsetTop + here.top - laneBox.scrollTop, here.height] : [chart.offsetTop, chart.offsetHeight];
    Object.assign(mark.style, { top: `${top}px`, height: `${height}px` });
    mark.style.setProperty("--at", here ? `${axis.x(time)}px` : "-9px");
    mark.hidden = false;
    const box = plots.getBoundingClientRect();
    const lines = here ? spot()?.lines : typeof frames === "number" && describeFrame(app.profile, frames);
    showTooltip({ clientX: box.left + axis.x(time), clientY: box.top + top + height - 10 }, lines || null);
  }

  /** @param {number} to */
  function moveTo(to) {
    const { start, end } = laneAxis();
    time = clamp(to, ...app.profile.facts.span);
    if (app.state.view && (time < start || time > end)) moveView(app, 1, (time - (start + end) / 2) / (end - start));
  }

  /**
   * @param {1 | -1} direction
   * @param {boolean} drawsRange
   */
  function moveAlong(direction, drawsRange) {
    const [{ start, end }, spans] = [laneAxis(), rows()[row]?.spans];
    time = clamp(time, start, end);
    anchor = drawsRange ? anchor ?? time : null;
    if (anchor === null && row < 0) return stepFrame(app, direction, false);
    if (anchor === null && spans) {
      const index = direction > 0 ? firstAtLeast(spans.start, time + 1) : firstAtLeast(spans.end, time) - 1;
      return index in spans.start ? moveTo((spans.start[index] + spans.end[index]) / 2) : undefined;
    }
    moveTo(time + direction * (end - start) * CURSOR_STEP);
    if (anchor !== null) chooseRange(app, anchor, time, laneAxis(), "range");
  }

  plots.addEventListener("keydown", (event) => {
    const { key, shiftKey } = event;
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (key === "ArrowUp" || key === "ArrowDown") row = clamp(row + (key === "ArrowUp" ? -1 : 1), firstRow, rows().length - 1);
    else if (key === "ArrowLeft" || key === "ArrowRight") moveAlong(key === "ArrowLeft" ? -1 : 1, shiftKey);
    else if (key === "Enter" || key === " ") {
      const here = spot();
      if (here) chooseSpot(app, here, shiftKey || key === " ");
    } else return key === "Shift" || hide();
    event.preventDefault();
    show();
  });

  function hide() {
    anchor = null;
    mark.hidden = true;
    hideTooltip();
  }
  plots.addEventListener("blur", hide);
  plots.addEventListener("pointerdown", hide);
}
