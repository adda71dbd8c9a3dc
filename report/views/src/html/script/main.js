// Opens the profile, and ties each part of the page to the state.

import { byId } from "./dom.js";
import { startFindings } from "./findings.js";
import { startFunctionPanel } from "./function_panel.js";
import { startHeader } from "./header.js";
import { startKeys } from "./keys.js";
import { loadProfile } from "./profile.js";
import { findNames, startSearch } from "./search.js";
import { select } from "./selection.js";
import { SELECTION_KEYS, readAddress, writeAddress } from "./state.js";
import { startStatus } from "./status.js";
import { startTabs } from "./tabs.js";
import { applyTheme, startTheme } from "./theme.js";
import { startTimeline } from "./timeline.js";
import { startToolbar } from "./toolbar.js";

/** @param {Profile} profile */
function createApp(profile) {
  /** @type {{keys: (keyof State)[], update: () => void}[]} */
  const followers = [];
  const state = readAddress(profile);
  /** @type {App} */
  const app = {
    profile,
    state,
    selection: select(profile, state),
    matches: findNames(profile, state.search),
    set(changes) {
      const isNewStep = differing(changes).some((it) => it === "zoom" || it === "finding" || SELECTION_KEYS.includes(it));
      apply(changes, Object.keys(changes));
      writeAddress(profile, state, isNewStep);
    },
    follow(keys, update) {
      followers.push({ keys, update });
      update();
    },
  };

  /** @param {Partial<State>} changes */
  function differing(changes) {
    const keys = /** @type {(keyof State)[]} */ (Object.keys(changes));
    return keys.filter((key) => String(changes[key]) !== String(state[key]));
  }

  /**
   * @param {Partial<State>} changes
   * @param {string[]} changed
   */
  function apply(changes, changed) {
    Object.assign(state, changes);
    if (SELECTION_KEYS.some((it) => changed.includes(it))) app.selection = select(profile, state);
    if (changed.includes("search")) app.matches = findNames(profile, state.search);
    for (const { keys, update } of followers) if (keys.some((it) => changed.includes(it))) update();
  }

  addEventListener("hashchange", () => {
    const changes = readAddress(profile);
    apply(changes, differing(changes));
  });
  return app;
}

async function openPage() {
  applyTheme(null);
  const app = createApp(await loadProfile());
  byId("app").hidden = false;
  // What takes room comes before what fills the rest.
  const parts = [startTheme, startHeader, startToolbar, startStatus, startSearch, startTimeline];
  for (const start of [...parts, startFindings, startFunctionPanel, startTabs, startKeys]) start(app);
  byId("loading").hidden = true;
}

openPage().catch((error) => {
  byId("app").hidden = true;
  const remedy = "If the file was damaged, write it again with frameperf html.";
  byId("loading").textContent = `This profile cannot be opened (${error.message}). ${remedy}`;
  throw error;
});
