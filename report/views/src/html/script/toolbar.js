// The controls above the timeline.

import { byId, fill, legendItems, withAttributes } from "./dom.js";
import { clearSelection, selectedSpan, stepFrame, zoomToSelection } from "./navigation.js";
import { STATES, isLate, stateColour } from "./profile.js";
import { SELECTION_KEYS } from "./state.js";

/** @param {App} app */
function startButtons(app) {
  /** @type {Record<string, State["frames"]>} */
  const choices = { "all-frames": null, "janky-frames": "janky", "smooth-frames": "smooth" };
  const hasJank = () => app.profile.frames.flags.some((_, it) => isLate(app.profile, it));
  const isPart = () => [app.state.frames, app.state.time, app.state.finding].some((it) => it !== null) || app.state.threads.length > 0;
  /** @type {[id: string, action: () => void, isEnabled: () => boolean][]} */
  const buttons = [
    ["previous-janky", () => stepFrame(app, -1, true), hasJank],
    ["next-janky", () => stepFrame(app, 1, true), hasJank],
    ["clear", () => clearSelection(app), isPart],
    ["zoom-in", () => zoomToSelection(app), () => selectedSpan(app) !== null],
    ["zoom-out", () => app.set({ view: null }), () => app.state.view !== null],
  ];
  for (const [id, action] of buttons) byId(id).addEventListener("click", action);
  for (const [id, frames] of Object.entries(choices)) byId(id).addEventListener("click", () => app.set({ frames, finding: null }));
  for (const id of ["frame-choices", "frame-steps"]) byId(id).hidden = app.profile.frames.count === 0;
  app.follow([...SELECTION_KEYS, "view"], () => {
    for (const [id, , isEnabled] of buttons) byId(id).toggleAttribute("disabled", !isEnabled());
    for (const [id, frames] of Object.entries(choices)) {
      withAttributes(byId(id), { "aria-pressed": app.state.frames === frames && app.state.finding === null });
    }
  });
}

/** @param {App} app */
function startMenus(app) {
  const { lanes, events, facts } = app.profile;
  const [thread, event] = ["thread", "event"].map((id) => /** @type {HTMLSelectElement} */ (byId(id)));
  const several = new Option("Several threads", "several");
  several.hidden = true;
  thread.append(new Option("All threads", ""), several);
  lanes.forEach((it, index) => thread.append(new Option(`${it.name} (${it.tid})`, String(index))));
  thread.addEventListener("change", () => app.set({ threads: thread.value ? [Number(thread.value)] : [] }));
  fill(event, ...events.map((it) => new Option(facts.events[it].name, String(it))));
  thread.hidden = lanes.length === 0;
  event.hidden = events.length < 2;
  event.addEventListener("change", () => app.set({ event: Number(event.value) }));
  app.follow(["threads", "event"], () => {
    thread.value = app.state.threads.length > 1 ? several.value : app.state.threads.join();
    event.value = String(app.state.event);
  });
}

/** @param {App} app */
export function startToolbar(app) {
  startButtons(app);
  startMenus(app);
  const { lanes } = app.profile;
  const drawn = STATES.filter((_, state) => lanes.some((it) => it.states.value.includes(state)));
  /** @type {[string, string][]} */
  const legend = drawn.map((it) => [stateColour(it), it]);
  if (app.profile.samples.count && (app.profile.facts.omitsStates || lanes.some((it) => !it.stateCount))) legend.push(["activity", "samples"]);
  if (lanes.some((it) => it.sections.length)) legend.push(["section", "sections"]);
  fill(byId("lane-legend"), ...legendItems(legend));
}
