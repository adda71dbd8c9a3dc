// Keeps the view in the address, so that a link or the back button brings it back.

import { spanInSeconds } from "./format.js";

/** @type {(keyof State)[]} */
export const SELECTION_KEYS = ["event", "frames", "finding", "time", "threads", "idle", "own"];
export const DEFAULT_TAB = "flame";
export const DEFAULT_SORT = "-self";
/** Tells the history's entries that the page made from an address that was typed. */
export const OWN_ENTRY = "frameperf";

/** @param {string | null} text */
const parseNumbers = (text) => (text ? text.split(",").map(Number) : []);

/**
 * @param {string | null} text
 * @returns {Span | null}
 */
function parseSpan(text) {
  const [start, end] = parseNumbers(text).map((it) => Math.round(it * 1e9));
  return start < end && Number.isFinite(end - start) ? [start, end] : null;
}

/**
 * @param {Profile} profile
 * @param {string | null} text
 */
function parseSpanInside({ facts: { span: [first, last] } }, text) {
  const span = parseSpan(text);
  return span && span[0] < last && first < span[1] ? span : null;
}

/**
 * Whatever does not fit this profile falls back to its default.
 * @param {Profile} profile
 * @returns {State}
 */
export function readAddress(profile) {
  const given = new URLSearchParams(location.hash.slice(1));
  const [frames, theme] = [given.get("frames"), given.get("theme")];
  const frame = frames ? profile.frames.number.indexOf(Number(frames)) : -1;
  const isKind = profile.frames.count > 0 && (frames === "janky" || frames === "smooth");
  const event = profile.events.find((it) => profile.facts.events[it].name === given.get("event"));
  const tids = parseNumbers(given.get("tids"));
  /** @param {string} key */
  const names = (key) => parseNumbers(given.get(key)).filter((it) => it in profile.names);
  return {
    event: event ?? profile.events[0] ?? 0,
    frames: isKind ? frames : frame < 0 ? null : frame,
    time: parseSpanInside(profile, given.get("time")),
    threads: [...profile.lanes.keys()].filter((it) => tids.includes(profile.lanes[it].tid)),
    idle: profile.facts.hasIdleWaits && given.has("idle"),
    own: given.has("own"),
    view: parseSpanInside(profile, given.get("view")),
    tab: given.get("tab") ?? DEFAULT_TAB,
    search: given.get("search") ?? "",
    finding: parseNumbers(given.get("finding")).find((it) => it in (profile.facts.jank?.findings ?? [])) ?? null,
    focus: names("function").find((it) => it < profile.functionCount) ?? null,
    zoom: names("zoom"),
    sort: given.get("sort") ?? DEFAULT_SORT,
    theme: theme === "light" || theme === "dark" ? theme : null,
  };
}

/**
 * The parts of the address that select what this recording does not have.
 * @param {State} state As read from it.
 */
export function unmetWishes({ frames, time, view, threads, finding }) {
  const met = { frames, time, view, finding, tids: threads.length ? threads : null };
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.entries(met).flatMap(([key, value]) => (value === null && given.get(key) ? `${key}=${given.get(key)}` : []));
}

/**
 * The selection as the command line's flags spell it.
 * @param {Profile} profile
 * @param {State} state
 */
export function selectionFlags(profile, { event, frames, time, threads }) {
  return withoutEmpty({
    event: event === (profile.events[0] ?? 0) ? null : profile.facts.events[event].name,
    frames: typeof frames === "number" ? profile.frames.number[frames] : frames,
    time: time && spanInSeconds(time),
    tids: threads.map((it) => profile.lanes[it].tid).join(),
  });
}

/** @param {Record<string, string | number | null>} values */
function withoutEmpty(values) {
  const entries = Object.entries(values).map(([key, value]) => [key, String(value ?? "")]);
  return entries.filter(([, value]) => value !== "");
}

/**
 * @param {Profile} profile
 * @param {State} state
 * @param {boolean} isNewStep Whether the back button should undo it.
 */
export function writeAddress(profile, state, isNewStep) {
  const rest = withoutEmpty({
    idle: state.idle ? 1 : null,
    own: state.own ? 1 : null,
    view: state.view && spanInSeconds(state.view),
    tab: state.tab === DEFAULT_TAB ? null : state.tab,
    search: state.search,
    finding: state.finding,
    function: state.focus,
    zoom: state.zoom.join(),
    sort: state.sort === DEFAULT_SORT ? null : state.sort,
    theme: state.theme,
  });
  const fragment = String(new URLSearchParams([...selectionFlags(profile, state), ...rest]));
  const address = `${location.href.split("#")[0]}#${fragment.replace(/%2C/g, ",")}`;
  try {
    if (isNewStep) history.pushState(OWN_ENTRY, "", address);
    else history.replaceState(OWN_ENTRY, "", address);
  } catch {
    // A tracker's sandboxed preview has no history, and Safari limits how often it may change.
  }
}
