// Rebuilds the call tree that calls.rs describes.
//
// Nodes are in depth-first order, so a node's subtree is a range of nodes, and the stacks that pass
// through it are a range of stacks. With running sums over the stacks, a node's weight in any
// selection is one subtraction, and no selection builds a tree of its own.

import { readIndices } from "./columns.js";

export async function loadTree() {
  const [calleeCounts, callees, shared, added, calls] = await Promise.all(
    ["callee-count", "callee", "stack-shared", "stack-added", "call"].map(readIndices),
  );
  // The counts are of the roots, and then of each name.
  const firstCallee = new Uint32Array(calleeCounts.length + 1);
  calleeCounts.forEach((count, index) => (firstCallee[index + 1] = firstCallee[index] + count));
  return buildTree(calls, shared, added, calleeCounts.length, (caller, rank) => callees[firstCallee[caller + 1] + rank]);
}

/**
 * @param {Uint32Array} calls They become the nodes' names.
 * @param {ArrayLike<number>} shared
 * @param {ArrayLike<number>} added
 * @param {number} nameCount
 * @param {(caller: number, call: number) => number} nameOf The caller of a thread is -1.
 */
export function buildTree(calls, shared, added, nameCount, nameOf) {
  const [size, name] = [calls.length, calls];
  /** -1 for a thread. */
  const parent = new Int32Array(size);
  /** The node after its subtree. */
  const end = new Uint32Array(size);
  /** How many stacks end before it. */
  const firstStack = new Uint32Array(size + 1);
  /** 1 if its function is not among its callers, so that recursion counts once. */
  const isOutermost = new Uint8Array(size);
  /** The node at which each stack ends, and its name. */
  const [leaf, leafName] = [0, 1].map(() => new Uint32Array(shared.length));
  const timesOnPath = new Uint32Array(nameCount);
  let [next, top, depth] = [0, -1, 0];
  for (let stack = 0; stack < shared.length; stack++) {
    for (; depth > shared[stack]; depth--, top = parent[top]) {
      end[top] = next;
      timesOnPath[name[top]]--;
    }
    for (let left = added[stack]; left > 0; left--, depth++, top = next++) {
      const callee = nameOf(top < 0 ? -1 : name[top], calls[next]);
      name[next] = callee;
      parent[next] = top;
      firstStack[next] = stack;
      isOutermost[next] = timesOnPath[callee]++ === 0 ? 1 : 0;
    }
    leaf[stack] = top;
    leafName[stack] = name[top];
  }
  for (; top >= 0; top = parent[top]) end[top] = next;
  firstStack[next] = shared.length;
  return { size, name, parent, end, firstStack, isOutermost, leaf, leafName };
}

/**
 * The sum over the stacks that pass through a node.
 * @param {Tree} tree
 * @param {Float64Array} sums Over all stacks before each.
 * @param {number} node
 */
export const sumThrough = (tree, sums, node) => sums[tree.firstStack[tree.end[node]]] - sums[tree.firstStack[node]];

/**
 * The sum over the stack that ends at a node, if one does.
 * @param {Tree} tree
 * @param {Float64Array} sums
 * @param {number} node
 */
export const sumAt = (tree, sums, node) => sums[tree.firstStack[node + 1]] - sums[tree.firstStack[node]];
