// The call tree with only the app's code. The time of all other code goes to the app's function
// that called it, or to the thread if none did.

import { buildTree } from "./tree.js";

/**
 * Merges the nodes that have the same path once the other code is gone. Node 0 is above the threads.
 * @param {Tree} tree
 * @param {ArrayLike<number>} isOwn By function. The names after them are threads.
 */
function mergeOwnNodes(tree, isOwn) {
  const nodes = [{ name: -1, depth: -1, stack: -1, children: /** @type {Map<number, number>} */ (new Map()) }];
  const merged = new Uint32Array(tree.size);
  for (let node = 0; node < tree.size; node++) {
    const [name, parent] = [tree.name[node], merged[tree.parent[node]] ?? 0];
    const { children, depth } = nodes[parent];
    if (isOwn[name] !== 0 && !children.has(name)) {
      children.set(name, nodes.push({ name, depth: depth + 1, stack: -1, children: new Map() }) - 1);
    }
    merged[node] = children.get(name) ?? parent;
  }
  return { nodes, ends: tree.leaf.map((it) => merged[it]) };
}

/**
 * @param {Tree} whole
 * @param {ArrayLike<number>} isOwn
 * @param {number} nameCount
 * @returns {{tree: Tree, stackOf: Uint32Array}} With the new stack of each of the whole tree's.
 */
export function buildOwnTree(whole, isOwn, nameCount) {
  const { nodes, ends } = mergeOwnNodes(whole, isOwn);
  const isEnd = new Set(ends);
  const [calls, shared, added] = /** @type {number[][]} */ ([[], [], []]);
  const pending = [...nodes[0].children.values()];
  for (let at = pending.pop(), newCalls = 1; at !== undefined; at = pending.pop(), newCalls++) {
    const node = nodes[at];
    calls.push(node.name);
    for (const child of node.children.values()) pending.push(child);
    if (!isEnd.has(at)) continue;
    node.stack = shared.push(node.depth + 1 - newCalls) - 1;
    added.push(newCalls);
    newCalls = 0;
  }
  const tree = buildTree(Uint32Array.from(calls), shared, added, nameCount, (_, name) => name);
  return { tree, stackOf: ends.map((it) => nodes[it].stack) };
}
