// Places the flame graph's boxes. Only those that are wide enough to see are visited.

import { firstAtLeast } from "./sorted.js";
import { sumThrough } from "./tree.js";

/** In pixels. */
const MARK_WIDTH = 4;

/**
 * `left` and `width` are fractions of the graph's width. The box of all samples has node and name -1.
 * @typedef {{node: number, name: number, root: number, depth: number, left: number, width: number,
 *   parent: Box | null, match?: number}} Box
 * A box that is too narrow to see is placed only if it holds a `match`: the node of the first.
 */

/**
 * The selected children of a node, in the order of their names, so that a function keeps its side
 * from one selection to the next.
 * @param {App} app
 * @param {number} parent
 */
function weighChildren({ selection }, parent) {
  const { tree } = selection;
  const children = [];
  const end = parent < 0 ? tree.size : tree.end[parent];
  for (let node = parent + 1; node < end; node = tree.end[node]) {
    const weight = sumThrough(tree, selection.weights, node);
    if (weight > 0) children.push({ node, name: tree.name[node], weight });
  }
  return children.sort((a, b) => a.name - b.name);
}

/**
 * @param {Box} parent
 * @param {{node: number, name: number}} child
 * @param {number} left
 * @param {number} width
 * @returns {Box}
 */
function boxUnder(parent, { node, name }, left, width) {
  return { node, name, root: parent.depth ? parent.root : name, depth: parent.depth + 1, left, width, parent };
}

/**
 * The boxes of each row, from left to right. A zoom is followed as far as the selection has it.
 * @param {App} app
 * @param {number} pixels
 */
export function layOutFlames(app, pixels) {
  /** @type {Box} */
  let base = { node: -1, name: -1, root: -1, depth: 0, left: 0, width: 1, parent: null };
  let whole = app.selection.weight;
  const rows = whole > 0 ? [[base]] : [];
  for (const name of app.state.zoom) {
    const child = weighChildren(app, base.node).find((it) => it.name === name);
    if (!child) break;
    [base, whole] = [boxUnder(base, child, 0, 1), child.weight];
    rows.push([base]);
  }
  const least = Math.max(app.selection.leastBranch, whole / pixels);
  const matched = app.matches?.places().map((it) => it.node) ?? [];
  for (let row = [base]; ; rows.push(row)) {
    const parents = row.filter((it) => it.match === undefined);
    row = [];
    for (const parent of parents) {
      let { left } = parent;
      for (const child of weighChildren(app, parent.node)) {
        if (child.weight >= least) {
          row.push(boxUnder(parent, child, left, child.weight / whole));
        } else if (matched.length) {
          const [match, last] = [matched[firstAtLeast(matched, child.node)], row[row.length - 1]];
          const isApart = last?.match === undefined || left >= last.left + last.width;
          if (match < app.selection.tree.end[child.node] && isApart) row.push({ ...boxUnder(parent, child, left, MARK_WIDTH / pixels), match });
        }
        left += child.weight / whole;
      }
    }
    if (row.length === 0) return { rows, base };
  }
}

/**
 * The names from the root down to a box.
 * @param {Box} box
 */
export function pathTo(box) {
  const names = [];
  for (let at = box; at.parent; at = at.parent) names.push(at.name);
  return names.reverse();
}

/**
 * The box that an arrow key leads to.
 * @param {Box[][]} rows
 * @param {Box} box
 * @param {string} key
 * @returns {Box | undefined}
 */
export function boxBeside(rows, box, key) {
  const row = rows[box.depth];
  if (key === "ArrowLeft") return row[row.indexOf(box) - 1];
  if (key === "ArrowRight") return row[row.indexOf(box) + 1];
  if (key === "ArrowUp") return box.parent ?? undefined;
  return rows[box.depth + 1]?.filter((it) => it.parent === box).sort((a, b) => b.width - a.width)[0];
}
