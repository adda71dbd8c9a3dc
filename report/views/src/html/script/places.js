// Finds where functions are in the selection's call tree.

import { sumThrough } from "./tree.js";

/**
 * The outermost nodes whose names pass, in depth-first order.
 * @param {Chosen} selection
 * @param {(name: number) => unknown} passes
 */
export function placesOf({ tree, weights }, passes) {
  const places = [];
  for (let node = 0; node < tree.size; ) {
    const weight = sumThrough(tree, weights, node);
    const isPlace = weight > 0 && passes(tree.name[node]);
    if (isPlace) places.push({ node, weight });
    node = isPlace || weight === 0 ? tree.end[node] : node + 1;
  }
  return places;
}

/**
 * The least zoom of the flame graph at which a node takes this share of its width.
 * @param {Chosen} selection
 * @param {number} node
 * @param {number} share
 */
export function zoomFor({ tree, weights, weight }, node, share) {
  const most = sumThrough(tree, weights, node) / share;
  if (weight <= most) return [];
  let base = node;
  while (tree.parent[base] >= 0 && sumThrough(tree, weights, tree.parent[base]) <= most) base = tree.parent[base];
  const names = [];
  for (; base >= 0; base = tree.parent[base]) names.push(tree.name[base]);
  return names.reverse();
}
