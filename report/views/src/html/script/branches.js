// Trees of callees and of callers. Each opens one level at a time, so what nobody sees costs nothing.

import { lazy } from "./sorted.js";
import { sumAt, sumThrough } from "./tree.js";

/** @type {(a: Branch, b: Branch) => number} */
const heaviestFirst = (a, b) => b.total - a.total || a.name - b.name;

/**
 * Nodes of one function, and the weight that each counts for.
 * @typedef {{nodes: number[], weights: number[], total: number}} Places
 */

/**
 * @param {Map<number, Places>} byName
 * @param {number} name
 * @param {number} node
 * @param {number} weight
 */
function addPlace(byName, name, node, weight) {
  let places = byName.get(name);
  if (!places) byName.set(name, (places = { nodes: [], weights: [], total: 0 }));
  places.nodes.push(node);
  places.weights.push(weight);
  places.total += weight;
}

/**
 * @param {App} app
 * @param {number[]} parents -1 stands for the parent of the threads.
 * @param {number} least
 * @returns {Branch[]}
 */
function openCallees(app, parents, least) {
  const { tree, weights } = app.selection;
  const byName = new Map();
  for (const parent of parents) {
    const end = parent < 0 ? tree.size : tree.end[parent];
    for (let node = parent + 1; node < end; node = tree.end[node]) {
      const weight = sumThrough(tree, weights, node);
      if (weight > 0) addPlace(byName, tree.name[node], node, weight);
    }
  }
  return toBranches(byName, least, (name, { nodes, total }) => ({
    name,
    total,
    self: nodes.reduce((sum, node) => sum + sumAt(tree, weights, node), 0),
    open: (least) => openCallees(app, nodes, least),
  }));
}

/**
 * @param {App} app
 * @param {Omit<Places, "total">} callees
 * @param {number} least
 * @returns {Branch[]}
 */
function openCallers(app, { nodes, weights }, least) {
  const { name, parent } = app.selection.tree;
  const byName = new Map();
  for (let index = 0; index < nodes.length; index++) {
    const caller = parent[nodes[index]];
    if (caller >= 0 && weights[index] > 0) addPlace(byName, name[caller], caller, weights[index]);
  }
  return toBranches(byName, least, (name, places) => ({
    name,
    total: places.total,
    self: 0,
    open: (least) => openCallers(app, places, least),
  }));
}

/**
 * @param {Map<number, Places>} byName
 * @param {number} least
 * @param {(name: number, places: Places) => Branch} toBranch
 */
function toBranches(byName, least, toBranch) {
  const heavy = [...byName].filter(([, places]) => places.total >= least);
  return heavy.map(([name, places]) => toBranch(name, places)).sort(heaviestFirst);
}

/**
 * The selected nodes of a function, in depth-first order.
 * @param {App} app
 * @param {number} name
 */
function occurrences({ selection: { tree, weights } }, name) {
  const nodes = [];
  for (let node = tree.name.indexOf(name); node >= 0; node = tree.name.indexOf(name, node + 1)) {
    if (sumThrough(tree, weights, node) > 0) nodes.push(node);
  }
  return nodes;
}

/** @param {App} app */
export const threadBranches = (app) => openCallees(app, [-1], app.selection.leastBranch);

/**
 * The outermost of the calls that lead straight from a function to itself. Overloads share a name
 * in Java, so such a call tells nothing of who wanted the work.
 * @param {Tree} tree
 * @param {number} node
 */
function firstOfItsName({ name, parent }, node) {
  while (name[parent[node]] === name[node]) node = parent[node];
  return node;
}

/**
 * A function and what it calls, other than itself. In a longer recursion, the outermost call counts.
 * @param {App} app
 * @param {number} name
 * @returns {Branch}
 */
export function calleesOf(app, name) {
  const { tree, totals, self } = app.selection;
  const nodes = lazy(() => occurrences(app, name).filter((it) => tree.isOutermost[firstOfItsName(tree, it)]));
  const open = (/** @type {number} */ least) => openCallees(app, nodes(), least).filter((it) => it.name !== name);
  return { name, total: totals()[name], self: self[name], open };
}

/**
 * A function and what calls it, other than itself. In a longer recursion, the innermost call counts.
 * @param {App} app
 * @param {number} name
 * @returns {Branch}
 */
export function callersOf(app, name) {
  const { tree } = app.selection;
  const places = lazy(() => {
    const nodes = occurrences(app, name);
    const weights = nodes.map((node) => sumThrough(tree, app.selection.weights, node));
    /** @type {number[]} */
    const outer = [];
    nodes.forEach((node, index) => {
      while (outer.length && tree.end[nodes[outer[outer.length - 1]]] <= node) outer.pop();
      if (outer.length) weights[outer[outer.length - 1]] -= weights[index];
      outer.push(index);
    });
    return { nodes: nodes.map((it) => firstOfItsName(tree, it)), weights };
  });
  const { totals, self } = app.selection;
  return { name, total: totals()[name], self: self[name], open: (least) => openCallers(app, places(), least) };
}

/**
 * The samples that were taken in a function itself, and what called it then.
 * @param {App} app
 * @param {number} name
 * @returns {Branch}
 */
export function callersOfSelf(app, name) {
  const self = app.selection.self[name];
  return { name, total: self, self, open: (least) => openCallers(app, leavesOf(app, name), least) };
}

/**
 * @param {App} app
 * @param {number} name
 */
function leavesOf({ selection: { tree, weights } }, name) {
  const stacks = [];
  for (let at = tree.leafName.indexOf(name); at >= 0; at = tree.leafName.indexOf(name, at + 1)) stacks.push(at);
  return { nodes: stacks.map((it) => tree.leaf[it]), weights: stacks.map((it) => weights[it + 1] - weights[it]) };
}
