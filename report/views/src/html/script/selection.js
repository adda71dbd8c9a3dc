// Adds up the selected samples.

import { Flaw, NameKind, findingsOn, frameKind } from "./profile.js";
import { firstAtLeast, lazy } from "./sorted.js";

const SQUARES = 3;

/**
 * 1 for each value of a sample's `frame` that is selected.
 * @param {Profile} profile
 * @param {State["frames"]} choice
 */
function keptFrames(profile, choice) {
  const kept = new Uint8Array(profile.frames.count + 1);
  if (choice === null) return kept.fill(1);
  return kept.map((_, it) => Number(it > 0 && (choice === it - 1 || choice === frameKind(profile, it - 1))));
}

// Each loop over samples is a small function of its own, which browsers optimise at once.

/**
 * The indices of the selected samples.
 * @param {Profile} profile
 * @param {State} state
 */
function keptSamples(profile, state) {
  const { samples } = profile;
  const lanes = new Uint8Array(profile.lanes.length).fill(state.threads.length ? 0 : 1);
  for (const thread of state.threads) lanes[thread] = 1;
  const [first, last] = state.time?.map((it) => firstAtLeast(samples.time, it)) ?? [0, samples.count];
  const frames = keptFrames(profile, state.frames);
  const count = listKept(samples, first, last, state.event, lanes, frames);
  return samples.kept.subarray(0, profile.waits.sample.length ? cutWaits(profile, state, lanes, frames, count) : count);
}

/**
 * Gives each wait the weight of its selected part, and lists those that have one. Returns the new count.
 * @param {Profile} profile
 * @param {State} state
 * @param {Uint8Array} lanes
 * @param {Uint8Array} frames
 * @param {number} listed How many samples were listed by their starts alone.
 */
function cutWaits({ samples, waits }, state, lanes, frames, listed) {
  const [from, until] = state.time ?? [-Infinity, Infinity];
  const isWait = new Uint8Array(samples.count);
  for (const index of waits.sample) isWait[index] = 1;
  let count = 0;
  for (let at = 0; at < listed; at++) if (!isWait[samples.kept[at]]) samples.kept[count++] = samples.kept[at];
  for (let part = 0; part < waits.sample.length; ) {
    const index = waits.sample[part];
    let [reached, selected] = [samples.time[index], 0];
    for (; waits.sample[part] === index; reached += waits.length[part++]) {
      const overlap = Math.min(reached + waits.length[part], until) - Math.max(reached, from);
      if (overlap > 0 && frames[waits.frame[part]]) selected += overlap;
    }
    samples.weight[index] = Math.round((waits.weight[index] * selected) / (reached - samples.time[index]));
    if (selected > 0 && samples.event[index] === state.event && lanes[samples.lane[index]]) samples.kept[count++] = index;
  }
  return count;
}

/**
 * @param {Profile["samples"]} samples
 * @param {number} first
 * @param {number} last
 * @param {number} wantedEvent
 * @param {Uint8Array} lanes
 * @param {Uint8Array} frames
 */
function listKept({ event, lane, frame, kept }, first, last, wantedEvent, lanes, frames) {
  let count = 0;
  for (let index = first; index < last; index++) {
    if (event[index] === wantedEvent && lanes[lane[index]] & frames[frame[index]]) kept[count++] = index;
  }
  return count;
}

/**
 * The weight and the number of samples that have each value of a column, from the second place on.
 * @param {Uint32Array} kept
 * @param {Uint32Array} column
 * @param {Float64Array} weight
 * @param {number} values
 */
function sumBy(kept, column, weight, values) {
  const sums = { weights: new Float64Array(values + 1), counts: new Float64Array(values + 1) };
  const { weights, counts } = sums;
  for (let at = 0; at < kept.length; at++) {
    const place = column[kept[at]] + 1;
    weights[place] += weight[kept[at]];
    counts[place]++;
  }
  return sums;
}

/**
 * How many stacks have each flaw, and then the sum of the weights' squares.
 * @param {Uint32Array} kept
 * @param {Profile["samples"]} samples
 */
function sumDoubts(kept, { flaw, weight }) {
  const sums = new Float64Array(4);
  for (let at = 0; at < kept.length; at++) {
    const index = kept[at];
    if (flaw[index]) sums[flaw[index]]++;
    sums[SQUARES] += weight[index] * weight[index];
  }
  return sums;
}

/**
 * Gives each stack's sum to the function that it ends in, and makes the sums running ones.
 * @param {Profile} profile
 * @param {Float64Array} sums
 */
function accumulate(profile, sums) {
  const { leafName } = profile.tree;
  const byName = new Float64Array(profile.names.length);
  for (let stack = 0; stack < leafName.length; stack++) {
    byName[leafName[stack]] += sums[stack + 1];
    sums[stack + 1] += sums[stack];
  }
  return byName;
}

/**
 * The weight of the samples that have each name anywhere in their stack.
 * @param {Profile} profile
 * @param {Float64Array} weights
 */
function sumTotals(profile, weights) {
  const { size, name, end, firstStack, isOutermost } = profile.tree;
  const totals = new Float64Array(profile.names.length);
  for (let node = 0; node < size; ) {
    const after = end[node];
    const weight = weights[firstStack[after]] - weights[firstStack[node]];
    if (weight === 0) {
      node = after;
      continue;
    }
    // A run of single calls has one weight.
    const stack = firstStack[node];
    do totals[name[node]] += weight * isOutermost[node];
    while (++node < after && end[node] === after && firstStack[node] === stack);
  }
  return totals;
}

/**
 * The result is good until the next call.
 * @param {Profile} profile
 * @param {State} state
 */
export function select(profile, state) {
  const { samples, tree, lines } = profile;
  const kept = keptSamples(profile, state);
  const { weights, counts } = sumBy(kept, samples.stack, samples.weight, tree.leaf.length);
  const doubts = sumDoubts(kept, samples);
  const [self, selfCounts] = [weights, counts].map((it) => accumulate(profile, it));
  const weight = weights[weights.length - 1];
  const { frames } = state;
  const blamed = typeof frames === "number" ? findingsOn(profile, frames) : profile.facts.jank;
  return {
    event: profile.facts.events[state.event] ?? { name: "", countsTime: false, includesOffCpu: false },
    weight,
    count: kept.length,
    /** Over all stacks before each. */
    weights,
    counts,
    /** By name. */
    self,
    selfCounts,
    totals: lazy(() => sumTotals(profile, weights)),
    byLine: lazy(() => {
      const sums = sumBy(kept, samples.line, samples.weight, lines.count + 1);
      return { weights: sums.weights.subarray(2), counts: sums.counts.subarray(2) };
    }),
    cut: doubts[Flaw.CUT],
    joined: doubts[Flaw.JOINED],
    unresolved: selfCounts.reduce((sum, it, name) => (profile.nameKind[name] === NameKind.UNRESOLVED ? sum + it : sum), 0),
    /** In points, at 95%, for a share of a half, as quality.rs has it. */
    samplingError: weight > 0 ? Math.min(50, (1.96 * 50 * Math.sqrt(doubts[SQUARES])) / weight) : null,
    /** The least weight of a branch that is shown. */
    leastBranch: Math.max(weight * profile.facts.minBranchShare, Number.MIN_VALUE),
    culprits: (frames !== "smooth" && blamed?.culprits) || [],
  };
}
