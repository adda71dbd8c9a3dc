// Adds up the selected samples.

import { Mark, NameKind, findingsOn } from "./profile.js";
import { LaneRule, scopeOf } from "./scope.js";
import { lazy } from "./sorted.js";

/** @typedef {ReturnType<typeof scopeOf>} Scope */

// Each loop over samples is a small function of its own, which browsers optimise at once.

/**
 * Gives each wait the weight of its selected part.
 * @param {Profile} profile
 * @param {Scope} scope
 */
function cutWaits({ samples, waits }, { from, until, frames, lanes, inFrames }) {
  for (let wait = 0, part = 0; wait < waits.sample.length; wait++) {
    const index = waits.sample[wait];
    const start = samples.time[index];
    let [reached, selected] = [start, 0];
    for (const last = part + waits.parts[wait]; part < last; reached += waits.length[part++]) {
      const overlap = Math.min(reached + waits.length[part], until) - Math.max(reached, from);
      if (overlap > 0 && frames[waits.frame[part]]) selected += overlap;
    }
    if (lanes[samples.lane[index]] === LaneRule.BY_TIME) selected = inFrames(start, reached);
    samples.weight[index] = Math.round((waits.weight[wait] * selected) / (reached - start));
  }
}

/**
 * Sets `isKept` for each sample.
 * @param {Profile["samples"]} samples
 * @param {Scope} scope
 */
function keepSamples({ count, time, weight, event, lane, frame, marks, isKept }, scope) {
  const { from, until, frames, lanes, hiddenMarks, inFrames, event: wantedEvent } = scope;
  for (let index = 0; index < count; index++) {
    const rule = lanes[lane[index]];
    if (rule === LaneRule.NONE || event[index] !== wantedEvent || marks[index] & hiddenMarks) isKept[index] = 0;
    else if (marks[index] & Mark.WAIT) isKept[index] = +(weight[index] > 0);
    else if (rule === LaneRule.BY_TIME) isKept[index] = +(inFrames(time[index], time[index] + 1) > 0);
    else isKept[index] = frames[frame[index]] & +(time[index] >= from) & +(time[index] < until);
  }
}

/**
 * The weight and the number of the kept samples of each stack, from the second place on.
 * @param {Profile["samples"]} samples
 * @param {Tree} tree
 * @param {Uint32Array | null} stackOf In the tree, if it is not the samples' own.
 */
function sumStacks({ ofStack, weight, size, isKept }, tree, stackOf) {
  const [weights, counts] = [0, 1].map(() => new Float64Array(tree.leaf.length + 1));
  for (let stack = 0, index = 0; stack < ofStack.length; stack++) {
    const place = (stackOf ? stackOf[stack] : stack) + 1;
    for (const last = index + ofStack[stack]; index < last; index++) {
      weights[place] += weight[index] * isKept[index];
      counts[place] += size[index] * isKept[index];
    }
  }
  return { weights, counts };
}

/**
 * @param {Profile["samples"]} samples
 * @param {Uint32Array} line Of each sample, from 1.
 * @param {number} lineCount
 */
function sumLines({ count, weight, size, isKept }, line, lineCount) {
  const [weights, counts] = [0, 1].map(() => new Float64Array(lineCount + 1));
  for (let index = 0; index < count; index++) {
    weights[line[index]] += weight[index] * isKept[index];
    counts[line[index]] += size[index] * isKept[index];
  }
  return { weights: weights.subarray(1), counts: counts.subarray(1) };
}

/** @param {Profile["samples"]} samples */
function sumDoubts({ count, marks, weight, size, isKept }) {
  let [joined, cut, squares] = [0, 0, 0];
  for (let index = 0; index < count; index++) {
    joined += size[index] * (isKept[index] & +((marks[index] & Mark.JOINED) !== 0));
    cut += size[index] * (isKept[index] & +((marks[index] & Mark.CUT) !== 0));
    // A wait is timed, and not sampled.
    if (!(marks[index] & Mark.WAIT)) squares += weight[index] * weight[index] * isKept[index];
  }
  return { joined, cut, squares };
}

/**
 * Gives each stack's sum to the function that it ends in, and makes the sums running ones.
 * @param {Uint32Array} leafName
 * @param {Float64Array} sums
 * @param {number} nameCount
 */
function accumulate(leafName, sums, nameCount) {
  const byName = new Float64Array(nameCount);
  for (let stack = 0; stack < leafName.length; stack++) {
    byName[leafName[stack]] += sums[stack + 1];
    sums[stack + 1] += sums[stack];
  }
  return byName;
}

/**
 * @param {Uint32Array} nameKind
 * @param {Float64Array} selfCounts
 */
function countUnresolved(nameKind, selfCounts) {
  let count = 0;
  for (let name = 0; name < nameKind.length; name++) if (nameKind[name] === NameKind.UNRESOLVED) count += selfCounts[name];
  return count;
}

/**
 * The weight of the samples that have each name anywhere in their stack.
 * @param {Tree} tree
 * @param {Float64Array} weights
 * @param {number} nameCount
 */
function sumTotals({ size, name, end, firstStack, isOutermost }, weights, nameCount) {
  const totals = new Float64Array(nameCount);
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
 * Self time by name, as time on a CPU and as waits. A wait goes to the app's innermost function,
 * since all of them end in the same few of the kernel's.
 * @param {Profile} profile
 * @param {Tree} tree
 * @param {Uint32Array | null} stackOf
 * @param {Float64Array} self
 */
function setWaitsApart({ samples, waits, isOwn }, tree, stackOf, self) {
  if (waits.sample.length === 0) return { running: self, waiting: new Float64Array(0) };
  const [running, waiting] = [self.slice(), new Float64Array(self.length)];
  waits.sample.forEach((index, wait) => {
    if (!samples.isKept[index]) return;
    const leaf = tree.leaf[stackOf ? stackOf[waits.stack[wait]] : waits.stack[wait]];
    let node = leaf;
    while (isOwn[tree.name[node]] === 0) node = tree.parent[node];
    running[tree.name[leaf]] -= samples.weight[index];
    waiting[tree.name[node]] += samples.weight[index];
  });
  return { running, waiting };
}

/**
 * The functions that are drawn red: the chosen finding's, or else the culprits.
 * @param {Profile} profile
 * @param {State} state
 * @returns {{name: number | null, root?: number | null}[]}
 */
function blamedFunctions(profile, { frames, finding }) {
  const { jank } = profile.facts;
  if (!jank || frames === "smooth") return [];
  if (finding !== null) return [jank.findings[finding]];
  return (typeof frames === "number" ? findingsOn(profile, frames) : jank)?.culprits ?? [];
}

/**
 * The result is good until the next call.
 * @param {Profile} profile
 * @param {State} state
 */
export function select(profile, state) {
  const { samples, lines, names } = profile;
  const { tree, stackOf } = state.own ? profile.ownTree() : { tree: profile.tree, stackOf: null };
  const scope = scopeOf(profile, state);
  cutWaits(profile, scope);
  keepSamples(samples, scope);
  const { weights, counts } = sumStacks(samples, tree, stackOf);
  const { cut, joined, squares } = sumDoubts(samples);
  const [self, selfCounts] = [weights, counts].map((it) => accumulate(tree.leafName, it, names.length));
  const weight = weights[weights.length - 1];
  return {
    event: profile.facts.events[state.event] ?? { name: "", countsTime: false, includesOffCpu: false },
    tree,
    weight,
    count: counts[counts.length - 1],
    /** Over all stacks before each. */
    weights,
    counts,
    /** By name. */
    self,
    selfCounts,
    ...setWaitsApart(profile, tree, stackOf, self),
    totals: lazy(() => sumTotals(tree, weights, names.length)),
    byLine: lazy(() => sumLines(samples, state.own ? samples.ownLine : samples.line, lines.count)),
    cut,
    joined,
    unresolved: countUnresolved(profile.nameKind, selfCounts),
    /** In points, at 95%, for a share of a half, as quality.rs has it. */
    samplingError: weight > 0 ? Math.min(50, (1.96 * 50 * Math.sqrt(squares)) / weight) : null,
    /** The least weight of a branch that is shown. */
    leastBranch: Math.max(weight * profile.facts.minBranchShare, Number.MIN_VALUE),
    blamed: blamedFunctions(profile, state),
  };
}
