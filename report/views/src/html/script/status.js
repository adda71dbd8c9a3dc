// The bottom line: how far the selection's numbers can be trusted.

import { byId, element, fill, showDialog, withAttributes } from "./dom.js";
import { amount, counted, exactAmount, grouped } from "./format.js";
import { SELECTION_KEYS, selectionFlags } from "./state.js";

/**
 * @param {number} count
 * @param {string} what
 * @param {string} title
 */
function flawCount(count, what, title) {
  return withAttributes(element(count ? "li.warning" : "li", `${grouped(count)} ${what}`), { title });
}

/** @param {App} app */
function showQuality(app) {
  const { selection, profile } = app;
  const { event, weight, count, samplingError } = selection;
  const all = Math.max(profile.facts.about.recorded, app.state.idle ? profile.samples.total : 0);
  const waits = profile.facts.hasIdleWaits && !app.state.idle ? ", with late frames’ waits" : ", with time off the CPU";
  const total = `${amount(app, weight)} of ${event.name}${event.includesOffCpu ? waits : ""}`;
  if (profile.samples.count === 0) return fill(byId("quality"), element("li", "No samples, so no function can be named"));
  fill(
    byId("quality"),
    element("li", `${count < all ? `${grouped(count)} of ` : ""}${counted(all, "sample")}`),
    withAttributes(element("li", total), { title: exactAmount(app, weight) }),
    flawCount(profile.facts.about.lost, "lost", "Samples that never reached the file, in the whole recording"),
    flawCount(selection.cut, "cut", "Stacks that stop short of their thread's entry point"),
    selection.joined > 0 && flawCount(selection.joined, "joined", "Stacks whose outer frames were inferred from a neighbour"),
    flawCount(selection.unresolved, "without a symbol", "Samples at addresses that no symbol covers"),
    samplingError !== null && element("li", `sampling error up to ±${samplingError.toFixed(1)} points`),
  );
}

/**
 * No flag selects all frames of a finding.
 * @param {App} app
 */
function showFlags({ profile, state }) {
  const flags = selectionFlags(profile, state).map(([flag, value]) => `--${flag} ${value}`);
  if (state.idle) flags.push("--trace-offcpu mixed-on-off-cpu");
  byId("flags").textContent = state.finding === null || typeof state.frames === "number" ? flags.join(" ") : "";
}

/** @param {Profile} profile */
function fillAbout({ facts: { about, jank, source }, frames }) {
  const outside = jank ? jank.total - frames.count : 0;
  const warnings = [...about.warnings, ...source.flatMap((it) => it.doubts)];
  if (jank?.lost) warnings.push(`${counted(jank.lost, "frame")} went unseen`);
  const notes = [...about.notes];
  if (outside) notes.push(`${counted(outside, "frame")} outside the sampled time: counted at the top, and not drawn`);
  const pairs = [
    ["Command", about.command],
    ["Architecture", about.arch],
    ["Samples", about.summary],
    ["Frames from", jank?.source],
    ["Written by", `frameperf ${about.version}`],
  ];
  /** @type {(heading: string, lines: string[]) => Child} */
  const list = (heading, lines) =>
    lines.length > 0 && element("div", element("h3", heading), element("ul", ...lines.map((it) => element("li", it))));
  fill(
    byId("about-text"),
    element("dl.pairs", ...pairs.flatMap(([key, value]) => (key && value ? [element("dt", key), element("dd", value)] : []))),
    list("Warnings", warnings),
    list("Notes", notes),
  );
  const opener = byId("show-about");
  opener.textContent = warnings.length ? counted(warnings.length, "warning") : "About this recording";
  opener.classList.toggle("warning", warnings.length > 0);
  opener.addEventListener("click", () => showDialog("about"));
}

/** @param {App} app */
export function startStatus(app) {
  fillAbout(app.profile);
  app.follow(SELECTION_KEYS, () => showQuality(app));
  app.follow(SELECTION_KEYS, () => showFlags(app));
}
