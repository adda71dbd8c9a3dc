// Finds functions in the stacks that search_index.rs wrote, which hold those that are not drawn too.

import { byId, tileTree } from "./tiles.js";

/** @param {string} list */
async function readList(list) {
  const parts = [...byId("index").querySelectorAll(`.${list}`)].map((part) => {
    const bytes = Uint8Array.from(atob(part.textContent ?? ""), (it) => it.charCodeAt(0));
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
  });
  return (await Promise.all(parts)).flat();
}

/** @returns {Promise<SearchIndex>} */
export async function readIndex() {
  const [threads, names, stacks] = await Promise.all(["threads", "names", "stacks"].map(readList));
  return { threads, names, stacks, root: tileTree(), isThinned: byId("index").dataset.thinned === "true" };
}

/**
 * Follows a stack as far as it is drawn. Null if a match is drawn on the way.
 * @param {SearchIndex} index
 * @param {number[]} stack
 * @param {boolean[]} isMatch
 */
function findHolder({ root, threads, names }, [thread, ...functions], isMatch) {
  const threadName = threads[thread];
  let node = threadName === null ? root : root.children.get(threadName);
  if (!node) return root;
  for (const place of inverted ? functions.reverse() : functions) {
    /** @type {TileNode | undefined} */
    const child = node.children.get(names[place]);
    if (!child) break;
    if (isMatch[place]) return null;
    node = child;
  }
  return node;
}

/**
 * How many functions match, what the stacks with any of them weigh, and how much of that weight
 * each tile holds with no match drawn.
 * @param {SearchIndex} index
 * @param {(name: string) => boolean} matches
 */
export function findStacks(index, matches) {
  const isMatch = index.names.map(matches);
  /** @type {Map<Element, number>} */
  const held = new Map();
  /** @type {number[]} */
  let stack = [];
  let weight = 0;
  for (const [own, shared, ...added] of index.stacks) {
    stack = stack.slice(0, shared).concat(added);
    if (!stack.some((place, depth) => depth > 0 && isMatch[place])) continue;
    weight += own;
    for (const tile of findHolder(index, stack, isMatch)?.tiles ?? []) held.set(tile, (held.get(tile) ?? 0) + own);
  }
  return { count: isMatch.filter(Boolean).length, weight, held };
}
