// A table of any length. Only the rows that show are elements.

import { button, element, fill, withAttributes } from "./dom.js";
import { clamp } from "./sorted.js";

const ROW_HEIGHT = 26;
/** Widths of the window, which views.css defines. */
export const NARROW = ["narrow", "phone"];

/**
 * A column gives its room to the names in the windows that `goneWhen` lists.
 * @typedef {{label: string, width: string, isNumber?: boolean, sort?: string, goneWhen?: string[]}} GridColumn
 *
 * @typedef {object} GridRows
 * @property {number} count
 * @property {() => Child[]} whyEmpty
 * @property {(index: number) => HTMLElement[]} cells
 * @property {(index: number) => void} choose After a click, or Enter.
 * @property {(index: number) => Record<string, string | number | boolean>} [attributes]
 * @property {(index: number, isOpening: boolean) => number} [fold] Returns the row to go to.
 */

/**
 * @param {HTMLElement} panel
 * @param {"grid" | "treegrid"} role
 * @param {GridColumn[]} columns
 * @param {(sort: string) => void} [sortBy]
 */
export function createGrid(panel, role, columns, sortBy) {
  const headings = columns.map(({ label, isNumber, sort }) => {
    const content = sort && sortBy ? button("", () => sortBy(sort), label) : label;
    return withAttributes(element(isNumber ? "div.number" : "div", content), { role: "columnheader" });
  });
  /** @param {HTMLElement[]} cells */
  function inColumns(cells) {
    cells.forEach((cell, index) => columns[index].goneWhen?.forEach((it) => cell.classList.add(`gone-when-${it}`)));
    return cells;
  }
  const body = withAttributes(element("div.rows"), { role: "rowgroup" });
  const head = withAttributes(element("div.row.head", ...inColumns(headings)), { role: "row" });
  const grid = withAttributes(element("div.grid", head, body), { role, tabindex: 0 });
  for (const size of ["wide", ...NARROW]) {
    const kept = columns.filter((it) => !it.goneWhen?.includes(size));
    grid.style.setProperty(`--${size}-columns`, kept.map((it) => it.width).join(" "));
  }
  panel.append(grid);
  /** @type {GridRows | undefined} */
  let rows;
  let cursor = -1;

  function draw() {
    if (!rows) return;
    body.style.height = `${rows.count * ROW_HEIGHT}px`;
    const first = Math.floor(grid.scrollTop / ROW_HEIGHT);
    const last = Math.min(rows.count, first + Math.ceil(grid.clientHeight / ROW_HEIGHT) + 1);
    const shown = [];
    for (let index = first; index < last; index++) {
      const cells = inColumns(rows.cells(index)).map((it) => withAttributes(it, { role: "gridcell" }));
      const row = withAttributes(element("div.row", ...cells), {
        role: "row",
        id: `${panel.id}-${index}`,
        "aria-rowindex": index + 2,
        "aria-selected": index === cursor,
        ...rows.attributes?.(index),
      });
      row.style.top = `${index * ROW_HEIGHT}px`;
      shown.push(row);
    }
    fill(body, ...shown, rows.count === 0 && element("p.empty", ...rows.whyEmpty()));
    withAttributes(grid, { "aria-rowcount": rows.count + 1, "aria-activedescendant": `${panel.id}-${cursor}` });
  }

  /** @param {number} index */
  function moveTo(index) {
    cursor = clamp(index, 0, (rows?.count ?? 0) - 1);
    grid.scrollTop = clamp(grid.scrollTop, (cursor + 2) * ROW_HEIGHT - grid.clientHeight, cursor * ROW_HEIGHT);
    draw();
  }

  grid.addEventListener("scroll", draw);
  new ResizeObserver(draw).observe(grid);
  body.addEventListener("click", ({ target }) => {
    const row = target instanceof Element && target.closest(".row");
    if (!row || !rows) return;
    const index = Number(row.getAttribute("aria-rowindex")) - 2;
    if (target.matches(".foldable")) rows.fold?.(index, row.getAttribute("aria-expanded") !== "true");
    else rows.choose(index);
    moveTo(index);
  });
  grid.addEventListener("keydown", (event) => {
    if (!rows?.count || event.target !== grid || event.altKey) return;
    const page = Math.floor(grid.clientHeight / ROW_HEIGHT) - 1;
    /** @type {Record<string, number | undefined>} */
    const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -Infinity, End: Infinity };
    const [step, at] = [steps[event.key], Math.max(cursor, 0)];
    if (step) moveTo(cursor + step);
    else if (event.key === "Enter") rows.choose(at);
    else if (rows.fold && event.key.startsWith("Arrow")) moveTo(rows.fold(at, event.key === "ArrowRight"));
    else return;
    event.preventDefault();
  });

  return {
    /**
     * @param {GridRows} newRows
     * @param {string} [sort] A column's, after a minus if it descends.
     */
    show(newRows, sort = "") {
      [rows, cursor, grid.scrollTop] = [newRows, -1, 0];
      columns.forEach((it, index) => {
        if (it.sort !== sort.replace("-", "")) headings[index].removeAttribute("aria-sort");
        else withAttributes(headings[index], { "aria-sort": sort.startsWith("-") ? "descending" : "ascending" });
      });
      draw();
    },
  };
}
