// The trees of callees and of callers. With a search, they start from the functions that it finds.

import { calleesOf, callersOf, callersOfSelf, threadBranches } from "./branches.js";
import { libraryCell, nameCell, weightCells, weightColumns, whyEmpty } from "./cells.js";
import { byId, element, withAttributes } from "./dom.js";
import { NARROW, createGrid } from "./grid.js";
import { compare, indicesWhere } from "./sorted.js";
import { SELECTION_KEYS } from "./state.js";

/** Callees with this share of the selection start unfolded, down to a depth. */
const UNFOLDED_SHARE = 0.2;
const UNFOLDED_DEPTH = 24;
const INDENT = 10;
/** The indent starts again at every multiple of this depth, so that it leaves room for the names. */
const INDENTED_DEPTH = 12;

/** @typedef {{branch: Branch, depth: number, isOpen: boolean}} TreeRow */

/**
 * @param {App} app
 * @param {"callees" | "callers"} direction
 */
function rootBranches(app, direction) {
  const { profile, selection, matches } = app;
  if (!matches && direction === "callees") return threadBranches(app);
  const weights = matches ? selection.totals() : selection.self;
  const toBranch = !matches ? callersOfSelf : direction === "callees" ? calleesOf : callersOf;
  return indicesWhere(profile.functionCount, (it) => weights[it] >= selection.leastBranch && (!matches || matches.names[it]))
    .sort((a, b) => compare(weights[b], weights[a]))
    .map((name) => toBranch(app, name));
}

/**
 * @param {App} app
 * @param {Branch[]} branches
 * @param {number} depth
 * @param {(branch: Branch, depth: number) => boolean} opens
 * @param {TreeRow[]} rows To add to.
 * @returns {TreeRow[]}
 */
function toRows(app, branches, depth, opens, rows = []) {
  for (const branch of branches) {
    const isOpen = opens(branch, depth);
    rows.push({ branch, depth, isOpen });
    if (isOpen) toRows(app, branch.open(app.selection.leastBranch), depth + 1, opens, rows);
  }
  return rows;
}

/**
 * @param {App} app
 * @param {"callees" | "callers"} direction
 * @returns {View}
 */
export function createTreeView(app, direction) {
  const isCallees = direction === "callees";
  const grid = createGrid(byId(direction), "treegrid", [
    ...weightColumns(isCallees ? "Total" : "Amount"),
    ...(isCallees ? weightColumns("Self").map((it, index) => (index ? { ...it, goneWhen: NARROW } : it)) : []),
    { label: isCallees ? "Function, and what it calls" : "Function, and what calls it", width: "minmax(0, 1fr)" },
    { label: "Library", width: "minmax(0, 15%)", goneWhen: NARROW },
  ]);
  /** @type {TreeRow[]} */
  let rows = [];
  /** @param {Branch} branch */
  const leadsOn = (branch) => (isCallees ? branch.total > branch.self : branch.name < app.profile.functionCount);

  /**
   * Unfolding goes on through single calls, which would each take a click and tell nothing.
   * @param {number} index
   * @param {boolean} isOpening
   */
  function fold(index, isOpening) {
    const row = rows[index];
    const isFoldable = leadsOn(row.branch);
    if (isOpening && (row.isOpen || !isFoldable)) return index + 1;
    if (!isOpening && !(row.isOpen && isFoldable)) {
      return row.depth ? rows.map((it) => it.depth).lastIndexOf(row.depth - 1, index) : index;
    }
    let after = index + 1;
    while (rows[after]?.depth > row.depth) after++;
    /** @type {(branch: Branch, depth: number) => boolean} */
    const opens = (it, depth) =>
      isOpening && (it === row.branch || (it.total === row.branch.total && depth < row.depth + UNFOLDED_DEPTH));
    rows = rows.slice(0, index).concat(toRows(app, [row.branch], row.depth, opens), rows.slice(after));
    return index;
  }

  /** @param {TreeRow} row */
  function cells({ branch, depth }) {
    const handle = element(leadsOn(branch) ? "span.fold.foldable" : "span.fold");
    handle.style.marginLeft = `${(depth % INDENTED_DEPTH) * INDENT}px`;
    const name = nameCell(app, branch.name, handle);
    if (depth >= INDENTED_DEPTH) name.append(withAttributes(element("span.badge", String(depth)), { title: "Its depth" }));
    const self = isCallees ? weightCells(app, branch.self) : [];
    return [...weightCells(app, branch.total), ...self, name, libraryCell(app, branch.name)];
  }

  return {
    keys: [...SELECTION_KEYS, "search"],
    update() {
      const least = isCallees && !app.matches ? UNFOLDED_SHARE * app.selection.weight : Infinity;
      rows = toRows(app, rootBranches(app, direction), 0, (it, depth) => it.total >= least && depth < UNFOLDED_DEPTH);
      grid.show({
        get count() {
          return rows.length;
        },
        whyEmpty: () => whyEmpty(app),
        cells: (index) => cells(rows[index]),
        attributes(index) {
          const { branch, depth, isOpen } = rows[index];
          return { "aria-level": depth + 1, ...(leadsOn(branch) && { "aria-expanded": isOpen }) };
        },
        choose(index) {
          const { name } = rows[index].branch;
          app.set({ focus: name < app.profile.functionCount ? name : null });
        },
        fold,
      });
    },
  };
}
