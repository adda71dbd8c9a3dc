// The heading, and the figures of the whole recording.

import { byId, element, fill } from "./dom.js";
import { duration, grouped, milliseconds, percent } from "./format.js";

/**
 * @param {string} label
 * @param {string} value
 * @param {string} classes Each after a dot.
 */
const figure = (label, value, classes = "") => element(`div${classes}`, element("dt", label), element("dd", value));

/** @param {Jank} jank */
function frameFigures({ total, janky, percentiles, longest }) {
  const [median, slow] = [percentiles[50], percentiles[99]];
  return [
    figure("Frames", grouped(total)),
    figure("Janky", `${grouped(janky)} (${percent(janky, total)})`, janky ? ".bad" : ""),
    median !== undefined && figure("Median", `${median} ms`, ".minor"),
    slow !== undefined && figure("99th percentile", `${slow} ms`, ".minor"),
    figure("Longest", milliseconds(longest)),
  ];
}

/** @param {App} app */
export function startHeader({ profile: { facts, samples, lanes } }) {
  byId("title").textContent = facts.title;
  Object.assign(byId("command"), { textContent: facts.about.command, title: facts.about.command });
  const others = facts.jank
    ? frameFigures(facts.jank)
    : [figure("Samples", grouped(samples.count)), figure("Threads", grouped(lanes.length))];
  fill(byId("figures"), figure("Duration", duration(facts.span[1] - facts.span[0])), ...others);
}
