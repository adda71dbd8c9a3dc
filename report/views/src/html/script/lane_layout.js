// Which lanes and rows of sections the timeline shows, and where.

import { storyOf } from "./profile.js";
import { firstAtLeast, indicesWhere } from "./sorted.js";

export const BAND_HEIGHT = 26;
export const BAND_INSET = 5;
export const SECTION_HEIGHT = 18;

/**
 * A lane's place. Its `rows` of sections follow its band of states.
 * @typedef {{lane: number, top: number, bottom: number, rows: LaneRow[]}} LanePlace
 * @typedef {{spans: SpanRow, grown: Map<number, Growth>}} LaneRow `grown` is by the index of a span.
 */

/**
 * @param {SpanRow} spans
 * @param {number} tid
 * @param {Story | undefined} story
 * @returns {LaneRow}
 */
function withGrowth(spans, tid, story) {
  const grown = new Map();
  for (const growth of story?.grown ?? []) {
    for (const [, [start, end]] of growth.sections.filter(([it]) => it === tid)) {
      const index = firstAtLeast(spans.start, start);
      if (spans.start[index] === start && spans.end[index] === end) grown.set(index, growth);
    }
  }
  return { spans, grown };
}

/** @param {{rows: LaneRow[]}} lane */
const heightOf = ({ rows }) => BAND_HEIGHT + rows.length * SECTION_HEIGHT;

/**
 * For a chosen frame, the lanes of its path and of its grown sections come first, and they give up
 * rows until they fit.
 * @param {App} app
 * @param {number} room
 * @returns {{places: LanePlace[], height: number, pathHeight: number}}
 */
export function layOutLanes(app, room) {
  const { lanes, frames } = app.profile;
  const [frame, story] = [app.state.frames, storyOf(app)];
  /** @param {SpanRow} row */
  const isInFrame = (row) => !story || typeof frame !== "number" || row.start[firstAtLeast(row.end, frames.start[frame] + 1)] < frames.end[frame];
  const all = lanes.map(({ sections, tid }, lane) => ({ lane, rows: sections.filter(isInFrame).map((it) => withGrowth(it, tid, story)) }));
  /** @param {number} lane */
  const isTold = (lane) => story?.steps.some((it) => [it.tid, it.waiter].includes(lanes[lane].tid)) || all[lane].rows.some((it) => it.grown.size);
  const told = indicesWhere(lanes.length, isTold).map((it) => all[it]);
  const pathHeight = () => told.reduce((sum, it) => sum + heightOf(it), 0);
  if (pathHeight() > room) for (const it of told) it.rows = it.rows.filter((row) => row.grown.size);
  // The innermost of nested sections that grew tells the most.
  while (pathHeight() > room && told.some((it) => it.rows.length > 1)) {
    told.reduce((a, b) => (b.rows.length > a.rows.length ? b : a)).rows.shift();
  }
  let height = 0;
  const inOrder = [...told, ...all.filter((it) => !told.includes(it))];
  const places = inOrder.map((it) => ({ ...it, top: height, bottom: (height += heightOf(it)) }));
  return { places, height, pathHeight: pathHeight() };
}
