// The steps that led to the state, for the back button and for Esc to undo.

import { writeAddress } from "./state.js";

/** How the page looks, which is no step. */
export const LOOKS = ["theme", "tab", "sort"];
/** What Esc drops. Where an address set several at once, it goes in this order. */
const UNSET = { search: "", focus: null, zoom: [], finding: null, threads: [], time: null, frames: null, view: null };

/**
 * @param {Partial<State>} before
 * @param {Partial<State>} after
 */
export function differingKeys(before, after) {
  const keys = /** @type {(keyof State)[]} */ (Object.keys(after));
  return keys.filter((key) => String(after[key]) !== String(before[key]));
}

/**
 * @param {Profile} profile
 * @param {State} state
 */
export function createSteps(profile, state) {
  /** @type {(keyof State)[][]} What each step set that had been unset. */
  let steps = [];
  /** @type {string | undefined} */
  let lastGesture;
  const keysSet = () => differingKeys(state, UNSET);

  return {
    /**
     * Makes a change, and notes it.
     * @param {Partial<State>} changes
     * @param {string | undefined} gesture Changes that follow each other under one name are one step.
     */
    take(changes, gesture) {
      const isStep = differingKeys(state, changes).some((it) => !LOOKS.includes(it));
      const continues = gesture !== undefined && gesture === lastGesture;
      const before = keysSet();
      Object.assign(state, changes);
      const now = keysSet();
      const added = [...((continues && steps.pop()) || []), ...now.filter((it) => !before.includes(it))];
      steps = [...steps, added].map((it) => it.filter((key) => now.includes(key))).filter((it) => it.length);
      if (isStep) lastGesture = gesture;
      writeAddress(profile, state, isStep && !continues);
    },

    /**
     * The state came from the address, so no gesture goes on.
     * @param {Partial<State>} changes
     */
    arrive(changes) {
      Object.assign(state, changes);
      steps = steps.map((it) => it.filter((key) => keysSet().includes(key))).filter((it) => it.length);
      lastGesture = undefined;
      writeAddress(profile, state, false);
    },

    /** @returns {Partial<State>} The changes that drop what was set last. */
    undoing() {
      const keys = steps[steps.length - 1] ?? keysSet().slice(0, 1);
      return Object.fromEntries(Object.entries(UNSET).filter(([key]) => keys.some((it) => it === key)));
    },
  };
}
