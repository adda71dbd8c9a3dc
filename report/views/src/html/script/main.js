// Opens the profile, and ties each part of the page to the state.

import { byId } from "./dom.js";
import { startFindings } from "./findings.js";
import { keepingFocus } from "./focus.js";
import { startFunctionPanel } from "./function_panel.js";
import { startHeader } from "./header.js";
import { startKeys } from "./keys.js";
import { loadProfile } from "./profile.js";
import { findNames, locate } from "./search.js";
import { startSearch } from "./search_bar.js";
import { select } from "./selection.js";
import { OWN_ENTRY, SELECTION_KEYS, readAddress, unmetWishes } from "./state.js";
import { startStatus } from "./status.js";
import { LOOKS, createSteps, differingKeys } from "./steps.js";
import { startSwitches } from "./switches.js";
import { startTabs } from "./tabs.js";
import { applyTheme, startTheme } from "./theme.js";
import { startTimeline } from "./timeline.js";
import { startToolbar } from "./toolbar.js";

/** @param {State} state */
function tellUnmetWishes(state) {
  const wishes = unmetWishes(state);
  byId("notice").hidden = wishes.length === 0;
  byId("notice").textContent = `The address asks for ${wishes.join(" and ")}, which this recording does not have.`;
}

/** @param {Profile} profile */
function createApp(profile) {
  /** @type {{keys: (keyof State)[], update: () => void}[]} */
  const followers = [];
  const state = readAddress(profile);
  const [steps, selection] = [createSteps(profile, state), select(profile, state)];
  let found = findNames(profile, state.search);
  /** @type {App} */
  const app = {
    profile,
    state,
    selection,
    matches: locate(found, selection),
    set(changes, gesture) {
      const changed = differingKeys(state, changes);
      steps.take(changes, gesture);
      byId("notice").hidden = true;
      // What is set to the same value is drawn again, as after a change of the system's theme.
      update(Object.keys(changes), changed);
    },
    stepBack: () => app.set(steps.undoing()),
    follow(keys, update) {
      followers.push({ keys, update });
      update();
    },
  };

  /**
   * @param {string[]} touched
   * @param {string[]} changed
   */
  function update(touched, changed) {
    const isNewSelection = SELECTION_KEYS.some((it) => changed.includes(it));
    if (isNewSelection) app.selection = select(profile, state);
    if (changed.includes("search")) found = findNames(profile, state.search);
    if (isNewSelection || changed.includes("search")) app.matches = locate(found, app.selection);
    keepingFocus(() => {
      for (const { keys, update } of followers) if (keys.some((it) => touched.includes(it))) update();
    });
  }

  tellUnmetWishes(state);
  steps.arrive({});
  addEventListener("hashchange", () => {
    const asked = readAddress(profile);
    tellUnmetWishes(asked);
    const isKept = (/** @type {string} */ key) => history.state === OWN_ENTRY && LOOKS.includes(key);
    const changed = differingKeys(state, asked).filter((it) => !isKept(it));
    steps.arrive(Object.fromEntries(changed.map((it) => [it, asked[it]])));
    update(changed, changed);
  });
  return app;
}

async function openPage() {
  applyTheme(null);
  const app = createApp(await loadProfile());
  byId("app").hidden = false;
  byId("app").classList.toggle("without-samples", app.profile.samples.count === 0);
  // What takes room comes before what fills the rest.
  const parts = [startTheme, startHeader, startToolbar, startStatus, startSearch, startSwitches, startTimeline];
  for (const start of [...parts, startFindings, startFunctionPanel, startTabs, startKeys]) start(app);
  byId("loading").hidden = true;
}

openPage().catch((error) => {
  byId("app").hidden = true;
  const remedy = "If the file was damaged, write it again with frameperf html.";
  byId("loading").textContent = `This profile cannot be opened (${error.message}). ${remedy}`;
  throw error;
});
