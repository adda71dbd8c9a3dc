// A lane for each thread: its states, or else where its samples lie, and under them its sections.

import { drawFitted, scrollingCanvas } from "./canvas.js";
import { counted, duration } from "./format.js";
import { STATES, stateColour } from "./profile.js";
import { MARGIN } from "./ruler.js";
import { firstAtLeast } from "./sorted.js";
import { themed } from "./theme.js";

const BAND_HEIGHT = 26;
const BAND_INSET = 5;
const SECTION_HEIGHT = 18;

/** @typedef {import("./ruler.js").Axis} LaneAxis */

/**
 * The span of a row at a time, or within `reach` of it.
 * @param {SpanRow} row
 * @param {number} time
 * @param {number} reach
 */
function spanAt(row, time, reach) {
  const index = firstAtLeast(row.end, time);
  return [index, index - 1].find((it) => row.start[it] - reach <= time && time <= row.end[it] + reach);
}

/**
 * The time in each state, during a span.
 * @param {SpanRow} row
 * @param {number} start
 * @param {number} end
 */
export function sumStates(row, start, end) {
  const times = STATES.map(() => 0);
  for (let index = firstAtLeast(row.end, start); row.start[index] < end; index++) {
    times[row.value[index]] += Math.min(end, row.end[index]) - Math.max(start, row.start[index]);
  }
  return times;
}

/**
 * Each pixel's column is shared among the states by their time, so short ones stay in proportion.
 * @param {CanvasRenderingContext2D} pen
 * @param {SpanRow} row
 * @param {LaneAxis} axis
 * @param {number} bottom
 */
function drawStates(pen, row, axis, bottom) {
  const colours = STATES.map(stateColour).map(themed);
  for (let x = axis.left; x < axis.right; x++) {
    let y = bottom;
    sumStates(row, axis.time(x), axis.time(x + 1)).forEach((time, state) => {
      if (time === 0) return;
      const height = time * axis.scale * (BAND_HEIGHT - 2 * BAND_INSET);
      pen.fillStyle = colours[state];
      pen.fillRect(x, (y -= height), 1, height);
    });
  }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {SpanRow} row
 * @param {string[]} names
 * @param {LaneAxis} axis
 * @param {number} top
 */
function drawSections(pen, row, names, axis, top) {
  let reached = axis.left;
  for (let index = firstAtLeast(row.end, axis.start); row.start[index] < axis.end; index++) {
    const right = Math.min(Math.ceil(axis.x(row.end[index])), axis.right);
    if (right <= reached) continue;
    const left = Math.max(Math.floor(axis.x(row.start[index])), reached);
    reached = right;
    pen.fillStyle = themed("section");
    pen.fillRect(left, top, right - left - (right - left > 3 ? 1 : 0), SECTION_HEIGHT - 2);
    pen.fillStyle = themed("text");
    drawFitted(pen, names[row.value[index] >> 1], left + 4, top + SECTION_HEIGHT / 2, right - left - 8);
  }
}

/**
 * Samples in each pixel's column of some lanes, and the most that any column has.
 * @param {App} app
 * @param {LaneAxis} axis
 * @param {number} first
 * @param {number} count
 */
function countSamples({ profile: { samples }, state }, axis, first, count) {
  const width = axis.right - axis.left;
  const columns = new Uint32Array(count * width);
  const { time, lane, event } = samples;
  const { start, scale } = axis;
  const last = firstAtLeast(time, axis.end);
  let most = 1;
  for (let index = firstAtLeast(time, start); index < last; index++) {
    const row = lane[index] - first;
    if (row < 0 || row >= count || event[index] !== state.event) continue;
    most = Math.max(most, ++columns[row * width + Math.floor((time[index] - start) * scale)]);
  }
  return { most, of: (/** @type {number} */ lane) => columns.subarray((lane - first) * width).subarray(0, width) };
}

/**
 * @param {App} app
 * @param {HTMLElement} box
 * @param {() => LaneAxis} currentAxis
 */
export function createLaneChart(app, box, currentAxis) {
  const { lanes, facts } = app.profile;
  const tops = [0];
  lanes.forEach((it, index) => tops.push(tops[index] + BAND_HEIGHT + it.sections.length * SECTION_HEIGHT));
  const fullHeight = tops[lanes.length];
  box.style.height = `min(${fullHeight}px, ${facts.jank ? 19 : 24}vh)`;
  /** @param {number} y */
  const laneAt = (y) => firstAtLeast(tops, Math.floor(y) + 1) - 1;
  const surface = scrollingCanvas(box, draw);
  /** @type {{key: string, counts: ReturnType<typeof countSamples>} | undefined} */
  let kept;

  function draw() {
    const axis = currentAxis();
    const { pen, width, top, bottom } = surface.begin(fullHeight);
    const [first, last] = [Math.max(0, laneAt(top)), Math.min(laneAt(bottom), lanes.length - 1)];
    const key = [axis.start, axis.end, axis.right, first, last, app.state.event].join();
    if (kept?.key !== key) kept = { key, counts: countSamples(app, axis, first, Math.max(0, last + 1 - first)) };
    const { threads } = app.state;
    for (let index = first; index <= last; index++) {
      const [lane, y] = [lanes[index], tops[index]];
      pen.globalAlpha = 1;
      pen.fillStyle = themed(index ? "faint-line" : "line");
      pen.fillRect(0, y, width, 1);
      pen.fillStyle = themed("accent-wash");
      if (threads.includes(index)) pen.fillRect(0, y, axis.left - 4, tops[index + 1] - y);
      else if (threads.length) pen.globalAlpha = 0.4;
      drawLaneName(pen, lane, axis.left - 8, y + BAND_HEIGHT / 2 + 1);
      const floor = y + BAND_HEIGHT - BAND_INSET + 1;
      if (lane.stateCount) drawStates(pen, lane.states, axis, floor);
      else drawActivity(pen, kept.counts.of(index), kept.counts.most, axis.left, floor);
      lane.sections.forEach((row, depth) => {
        drawSections(pen, row, facts.sectionNames, axis, y + BAND_HEIGHT - 1 + depth * SECTION_HEIGHT);
      });
    }
  }

  /**
   * What is at a point: a lane, a tooltip, and a section's span.
   * @param {number} x
   * @param {number} y
   * @returns {{lane: number, lines: (string | false)[] | null, section?: Span} | undefined}
   */
  function hit(x, y) {
    const [axis, index] = [currentAxis(), laneAt(y)];
    const lane = lanes[index];
    if (!lane) return undefined;
    if (x < axis.left) {
      const hidden = lane.hiddenSections > 0 && `${counted(lane.hiddenSections, "section")} nested too deeply to draw`;
      return { lane: index, lines: [lane.name, `Thread ${lane.tid} of ${lane.process} (${lane.pid})`, hidden] };
    }
    const sections = lane.sections[Math.floor((y - tops[index] - BAND_HEIGHT) / SECTION_HEIGHT)];
    const row = sections ?? lane.states;
    const span = spanAt(row, axis.time(x), sections ? 2 / axis.scale : 0);
    if (span === undefined) return { lane: index, lines: null };
    const [start, end, value] = [row.start[span], row.end[span], row.value[span]];
    if (!sections) return { lane: index, lines: [lane.name, `${duration(end - start)} ${STATES[value]}`] };
    const length = `${value & 1 ? "Never ended; open for " : ""}${duration(end - start)} on ${lane.name}`;
    const name = facts.sectionNames[value >> 1] || "unnamed";
    return { lane: index, lines: [name, length], section: [Math.max(start, 0), Math.max(end, 1)] };
  }

  return { draw, hit };
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {LaneFacts} lane
 * @param {number} right
 * @param {number} y
 */
function drawLaneName(pen, lane, right, y) {
  const tid = right > 150 ? String(lane.tid) : "";
  const tidWidth = pen.measureText(tid).width;
  pen.fillStyle = themed("muted");
  pen.fillText(tid, right - tidWidth, y);
  pen.fillStyle = themed("text");
  drawFitted(pen, lane.name, MARGIN, y, right - tidWidth - MARGIN - 6);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Uint32Array} counts
 * @param {number} most
 * @param {number} left
 * @param {number} bottom
 */
function drawActivity(pen, counts, most, left, bottom) {
  pen.fillStyle = themed("activity");
  counts.forEach((count, x) => {
    const height = Math.ceil(((BAND_HEIGHT - 2 * BAND_INSET) * count) / most);
    if (count) pen.fillRect(left + x, bottom - height, 1, height);
  });
}
