// The heading, and the figures of the whole recording.

import { byId, element, fill } from "./dom.js";
import { duration, grouped, percent } from "./format.js";

/**
 * @param {string} label
 * @param {string} value
 * @param {string} classes Each after a dot.
 */
const figure = (label, value, classes = "") => element(`div${classes}`, element("dt", label), element("dd", value));

/** @param {Jank} jank */
function frameFigures({ total, janky, fps, typical, longest }) {
  return [
    figure("Frames", grouped(total)),
    figure("Janky", `${grouped(janky)} (${percent(janky, total)})`, janky ? ".bad" : ""),
    fps && figure("Average", `${grouped(fps[0])} fps`, ".minor"),
    fps && figure("1% low", `${grouped(fps[1])} fps`, ".minor"),
    typical !== null && figure("Typical", duration(typical), ".minor"),
    figure("Longest", duration(longest)),
  ];
}

/** @param {App} app */
export function startHeader({ profile: { facts, samples, lanes } }) {
  byId("title").textContent = facts.title;
  Object.assign(byId("command"), { textContent: facts.about.command, title: facts.about.command });
  const others = facts.jank
    ? frameFigures(facts.jank)
    : [figure("Samples", grouped(samples.total)), figure("Threads", grouped(lanes.length))];
  fill(byId("figures"), figure("Duration", duration(facts.span[1] - facts.span[0])), ...others);
}
