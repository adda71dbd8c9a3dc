// A lane for each thread: its states, or else where its samples lie, and under them its sections.

import { drawFitted, scrollingCanvas } from "./canvas.js";
import { counted, duration } from "./format.js";
import { BAND_HEIGHT, BAND_INSET, SECTION_HEIGHT, layOutLanes } from "./lane_layout.js";
import { drawPath } from "./path_chart.js";
import { Mark, STATES, stateColour, storyOf } from "./profile.js";
import { MARGIN } from "./ruler.js";
import { clamp, firstAtLeast } from "./sorted.js";
import { themed } from "./theme.js";

/** Shares of the window's height: what the lanes take, and what a frame's path may. */
const [LANES_SHARE, PATH_SHARE] = [0.19, 0.32];
/** Of what is not selected, or not on the path. */
const FAINT = 0.35;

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
 * @param {Span} span
 */
function drawStates(pen, row, axis, bottom, span) {
  const colours = STATES.map(stateColour).map(themed);
  const [left, right] = span.map((it) => clamp(Math.round(axis.x(it)), axis.left, axis.right));
  for (let x = left; x < right; x++) {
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
 * @param {import("./lane_layout.js").LaneRow} laneRow
 * @param {string[]} names
 * @param {LaneAxis} axis
 * @param {number} top
 */
function drawSections(pen, { spans: row, grown }, names, axis, top) {
  let reached = axis.left;
  for (let index = firstAtLeast(row.end, axis.start); row.start[index] < axis.end; index++) {
    const right = Math.min(Math.ceil(axis.x(row.end[index])), axis.right);
    if (right <= reached) continue;
    const left = Math.max(Math.floor(axis.x(row.start[index])), reached);
    reached = right;
    const growth = grown.get(index);
    pen.fillStyle = themed(growth ? "grown" : "section");
    pen.fillRect(left, top, right - left - (right - left > 3 ? 1 : 0), SECTION_HEIGHT - 2);
    pen.fillStyle = growth ? "white" : themed("text");
    const gain = growth?.count === 1 && right - left > 140 ? `  +${duration(growth.time - growth.typical)}` : "";
    drawFitted(pen, names[row.value[index] >> 1] + gain, left + 4, top + SECTION_HEIGHT / 2, right - left - 8);
  }
}

/**
 * Samples on a CPU in each pixel's column of some lanes, and the most that any column has.
 * @param {App} app
 * @param {LaneAxis} axis
 * @param {number[]} shown
 */
function countSamples({ profile: { samples, lanes }, state }, axis, shown) {
  const width = axis.right - axis.left;
  const columns = new Uint32Array(shown.length * width);
  const rows = Int32Array.from(lanes, (_, lane) => shown.indexOf(lane));
  const { time, lane, event, marks, size } = samples;
  const { start, end, scale } = axis;
  let most = 1;
  for (let index = 0, count = shown.length && samples.count; index < count; index++) {
    const row = rows[lane[index]];
    if (row < 0 || time[index] < start || time[index] >= end || event[index] !== state.event || marks[index] & Mark.WAIT) continue;
    most = Math.max(most, (columns[row * width + Math.floor((time[index] - start) * scale)] += size[index]));
  }
  return { most, of: (/** @type {number} */ lane) => columns.subarray(rows[lane] * width).subarray(0, width) };
}

/**
 * @param {App} app
 * @param {HTMLElement} box
 * @param {() => LaneAxis} currentAxis
 */
export function createLaneChart(app, box, currentAxis) {
  const { lanes, facts } = app.profile;
  const surface = scrollingCanvas(box, draw);
  let layout = layOutLanes(app, 0);
  /** @type {{key: string, counts: ReturnType<typeof countSamples>} | undefined} */
  let kept;
  /** @type {string | undefined} What the box's height was last set for. The user may have dragged it since. */
  let sizedFor;

  function arrange() {
    const [story, takesAll] = [storyOf(app), app.profile.samples.count === 0];
    layout = layOutLanes(app, takesAll ? Infinity : PATH_SHARE * innerHeight);
    const key = [story ? app.state.frames : "", innerHeight].join();
    if (key === sizedFor || takesAll) return;
    sizedFor = key;
    const wanted = Math.max(LANES_SHARE * innerHeight, Math.min(layout.pathHeight, PATH_SHARE * innerHeight));
    box.style.height = `${Math.min(layout.height, Math.floor(wanted))}px`;
    box.scrollTop = 0;
  }

  function draw() {
    const [axis, steps, { threads }] = [currentAxis(), storyOf(app)?.steps ?? [], app.state];
    const { pen, width, top, bottom } = surface.begin(layout.height);
    const shown = layout.places.filter((it) => it.bottom > top && it.top < bottom);
    const withoutStates = shown.map((it) => it.lane).filter((it) => facts.omitsStates || !lanes[it].stateCount);
    const key = [axis.start, axis.end, axis.right, app.state.event, ...withoutStates].join();
    if (kept?.key !== key) kept = { key, counts: countSamples(app, axis, withoutStates) };
    for (const { lane: index, top: y, bottom: below, rows } of shown) {
      const lane = lanes[index];
      pen.globalAlpha = 1;
      pen.fillStyle = themed(y ? "faint-line" : "line");
      pen.fillRect(0, y, width, 1);
      pen.fillStyle = themed("accent-wash");
      if (threads.includes(index)) pen.fillRect(0, y, axis.left - 4, below - y);
      else if (threads.length) pen.globalAlpha = FAINT;
      drawLaneName(pen, lane, axis.left - 8, y + BAND_HEIGHT / 2 + 1);
      rows.forEach((row, depth) => drawSections(pen, row, facts.sectionNames, axis, y + BAND_HEIGHT + depth * SECTION_HEIGHT));
      const floor = y + BAND_HEIGHT - BAND_INSET + 1;
      if (withoutStates.includes(index)) drawActivity(pen, kept.counts.of(index), kept.counts.most, axis.left, floor);
      for (const step of steps) if (step.tid === lane.tid) drawStates(pen, lane.states, axis, floor, step.time);
      if (steps.length && !threads.includes(index)) pen.globalAlpha = FAINT;
      if (lane.stateCount) drawStates(pen, lane.states, axis, floor, [axis.start, axis.end]);
    }
    drawPath(pen, steps, axis, (tid) => layout.places.find((it) => lanes[it.lane].tid === tid)?.top);
  }

  /**
   * What is at a point: a lane, a tooltip, and a section's span.
   * @param {number} x
   * @param {number} y
   * @returns {{lane: number, axis: LaneAxis, lines: (string | false | undefined)[] | null, section?: Span} | undefined}
   */
  function hit(x, y) {
    const [axis, place] = [currentAxis(), layout.places.find((it) => y < it.bottom)];
    if (!place) return undefined;
    const [lane, spot, time] = [lanes[place.lane], { lane: place.lane, axis }, axis.time(x)];
    if (x < axis.left) {
      const hidden = lane.hiddenSections > 0 && `${counted(lane.hiddenSections, "section")} nested too deeply to draw`;
      return { ...spot, lines: [lane.name, `Thread ${lane.tid} of ${lane.process} (${lane.pid})`, hidden] };
    }
    const sections = place.rows[Math.floor((y - place.top - BAND_HEIGHT) / SECTION_HEIGHT)];
    const row = sections?.spans ?? lane.states;
    const span = spanAt(row, time, sections ? 2 / axis.scale : 0);
    if (!sections) {
      const step = storyOf(app)?.steps.find((it) => it.tid === lane.tid && it.time[0] <= time && time < it.time[1]);
      const state = span !== undefined && `${duration(row.end[span] - row.start[span])} ${STATES[row.value[span]]}`;
      const onPath = step && `On the frame’s path for ${duration(step.time[1] - step.time[0])}: ${step.text}`;
      return { ...spot, lines: state || onPath ? [lane.name, state, onPath] : null };
    }
    if (span === undefined) return { ...spot, lines: null };
    const [start, end, value, growth] = [row.start[span], row.end[span], row.value[span], sections.grown.get(span)];
    const length = `${value & 1 ? "Never ended; open for " : ""}${duration(end - start)} on ${lane.name}`;
    const grew = growth && `It grew: ${duration(growth.time)} in this frame, and ${duration(growth.typical)} in a typical one`;
    const name = facts.sectionNames[value >> 1] || "unnamed";
    return { ...spot, lines: [name, length, grew], section: [Math.max(start, 0), Math.max(end, 1)] };
  }

  return { arrange, draw, hit, places: () => layout.places };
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
