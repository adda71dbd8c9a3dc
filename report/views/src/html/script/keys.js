// The keys that work anywhere on the page, and the help that lists them.

import { byId, element, fill, showDialog } from "./dom.js";
import { moveView, stepFrame, zoomToSelection } from "./navigation.js";
import { TABS, focusView } from "./tabs.js";
import { toggleTheme } from "./theme.js";

/**
 * Undoes one thing, the narrowest first.
 * @param {App} app
 */
function stepOut(app) {
  const { search, zoom, focus, finding, frames, time, threads } = app.state;
  if (search) app.set({ search: "" });
  else if (zoom.length || focus !== null || finding !== null) app.set({ zoom: [], focus: null, finding: null });
  else if (threads.length) app.set({ threads: [] });
  else if (frames !== null || time) app.set({ frames: null, time: null });
  else app.set({ view: null });
}

/**
 * @param {App} app
 * @param {number} index
 */
function openTab(app, index) {
  app.set({ tab: TABS[index].id });
  focusView(app);
}

/** @type {[keys: string[], meaning: string, action: (app: App, which: number) => void][]} */
const KEYS = [
  [["n", "p"], "Next or previous janky frame", (app, which) => stepFrame(app, which ? -1 : 1, true)],
  [["]", "["], "Next or previous frame", (app, which) => stepFrame(app, which ? -1 : 1, false)],
  [["w", "s"], "Zoom the timeline in or out", (app, which) => moveView(app, which ? 1.5 : 1 / 1.5, 0)],
  [["a", "d"], "Move the timeline left or right", (app, which) => moveView(app, 1, which ? 0.2 : -0.2)],
  [["z"], "Zoom the timeline to the selection", zoomToSelection],
  [["0"], "Fit the whole timeline", (app) => app.set({ view: null })],
  [TABS.map((_, index) => String(index + 1)), "Open a tab", openTab],
  [["/"], "Search for text, or for a /regular expression/", () => byId("search").focus()],
  [["Escape"], "Drop the search, the zoom, the threads, the time and the timeline's zoom, in turn", stepOut],
  [["t"], "Light or dark", toggleTheme],
  [["?"], "This help", () => showDialog("help")],
];

/** @type {[keys: string[], meaning: string][]} */
const OTHER_HELP = [
  [["↑", "↓", "←", "→"], "Move in the flame graph or a table; fold and unfold a tree"],
  [["Enter"], "Zoom the flame graph; show a function's callers, callees and lines"],
  [["Click"], "Select a frame, a section or a thread; with Shift, add a thread"],
  [["Drag"], "Select a range of time"],
  [["Ctrl", "Wheel"], "Zoom the timeline; with Shift in place of Ctrl, move it"],
];

/** @param {App} app */
export function startKeys(app) {
  const help = [...KEYS, ...OTHER_HELP].flatMap(([keys, meaning]) => [
    element("dt", ...keys.map((it) => element("kbd", it))),
    element("dd", meaning),
  ]);
  fill(byId("help-text"), ...help);
  byId("show-help").addEventListener("click", () => showDialog("help"));
  document.addEventListener("keydown", (event) => {
    const { target, key } = event;
    // Many layouts type brackets with Alt, or with Ctrl and Alt.
    const isShortcut = event.metaKey || (event.ctrlKey && !event.altKey) || (event.altKey && /^\w$/.test(key));
    if (isShortcut || event.isComposing || document.querySelector("dialog[open]")) return;
    if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) {
      if (key !== "Escape" && !(key === "Enter" && target instanceof HTMLInputElement)) return;
      event.preventDefault();
      focusView(app);
      // Esc only leaves a menu or an empty search.
      if (target instanceof HTMLSelectElement || !target.value) return;
    }
    const binding = KEYS.find(([keys]) => keys.includes(key));
    if (!binding) return;
    event.preventDefault();
    binding[2](app, binding[0].indexOf(key));
  });
}
