// The keys that work anywhere on the page, and the help that lists them.

import { byId, element, fill, showDialog } from "./dom.js";
import { moveView, stepFrame, zoomToSelection } from "./navigation.js";
import { switchOwnCode } from "./switches.js";
import { TABS, focusView } from "./tabs.js";
import { toggleTheme } from "./theme.js";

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
  [["n", "p"], "Next or previous late frame, of the chosen finding if there is one", (app, which) => stepFrame(app, which ? -1 : 1, true)],
  [["]", "["], "Next or previous frame", (app, which) => stepFrame(app, which ? -1 : 1, false)],
  [["w", "s"], "Zoom the timeline in or out", (app, which) => moveView(app, which ? 1.5 : 1 / 1.5, 0)],
  [["a", "d"], "Move the timeline left or right", (app, which) => moveView(app, 1, which ? 0.2 : -0.2)],
  [["z"], "Zoom the timeline to the selection", zoomToSelection],
  [["0"], "Fit the whole timeline", (app) => app.set({ view: null })],
  [TABS.map((_, index) => String(index + 1)), "Open a tab", openTab],
  [["/"], "Search for text, or for a /regular expression/", () => byId("search").focus()],
  [["Escape"], "Drop what was chosen last: a search, a zoom, a thread, a frame or a range", (app) => app.stepBack()],
  [["f"], "Go to the findings", () => (byId("findings").querySelector("button") ?? byId("findings")).focus()],
  [["l"], "Go to the timeline's lanes", () => byId("plots").focus()],
  [["m"], "Only my code, or all code", (app) => switchOwnCode(app)],
  [["i"], "Show or hide idle waits", (app) => app.set({ idle: app.profile.facts.hasIdleWaits && !app.state.idle })],
  [["c"], "Copy the name of the function that is open", () => document.getElementById("copy-name")?.click()],
  [["t"], "Light or dark", toggleTheme],
  [["?"], "This help", () => showDialog("help")],
];

/** @type {[keys: string[], meaning: string][]} */
const OTHER_HELP = [
  [["↑", "↓", "←", "→"], "Move in the timeline, the flame graph or a table; fold and unfold a tree"],
  [["Shift", "←", "→"], "Select a range of time in the timeline"],
  [["Enter"], "Select a thread or a section; zoom the flame graph; open a function; show the next match"],
  [["Space"], "Add a thread to the selection, or take it out"],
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
    // A menu would take a letter for the start of an entry's name, so there the page's keys win.
    const isField = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
    if (isField && key === "Escape") {
      event.preventDefault();
      focusView(app);
      // Esc only leaves a menu or an empty search.
      if (target instanceof HTMLInputElement && target.value) app.set({ search: "" });
      return;
    }
    if (target instanceof HTMLInputElement) return;
    const binding = KEYS.find(([keys]) => keys.includes(key));
    if (!binding) return;
    event.preventDefault();
    binding[2](app, binding[0].indexOf(key));
  });
}
