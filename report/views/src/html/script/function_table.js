// The table of functions.

import { libraryCell, nameCell, weightCells, weightColumns, whyEmpty } from "./cells.js";
import { byId, element } from "./dom.js";
import { grouped } from "./format.js";
import { NARROW, createGrid } from "./grid.js";
import { compare, indicesWhere } from "./sorted.js";
import { SELECTION_KEYS } from "./state.js";

/**
 * What a column sorts by, for each name.
 * @param {App} app
 * @param {string} column
 */
function sortValues({ profile, selection }, column) {
  if (column === "name") return selection.self.map((_, name) => name);
  if (column === "library") {
    const libraries = profile.facts.libraries.map((it) => it.name).sort();
    const places = new Map(libraries.map((it, place) => [it, place]));
    return selection.self.map((_, name) => places.get(profile.libraryOf(name)?.name ?? "") ?? 0);
  }
  return column === "total" ? selection.totals() : column === "samples" ? selection.selfCounts : selection.self;
}

/**
 * @param {App} app
 * @returns {View}
 */
export function createFunctionView(app) {
  const columns = [
    ...weightColumns("Self", "self"),
    { label: "Samples", width: "72px", isNumber: true, sort: "samples", goneWhen: NARROW },
    ...weightColumns("Total", "total"),
    { label: "Function", width: "minmax(0, 1fr)", sort: "name" },
    { label: "Library", width: "minmax(0, 15%)", sort: "library", goneWhen: NARROW },
  ];
  const grid = createGrid(byId("functions"), "grid", columns, (column) => {
    const [first, second] = column === "name" || column === "library" ? ["", "-"] : ["-", ""];
    app.set({ sort: (app.state.sort === first + column ? second : first) + column });
  });
  return {
    keys: [...SELECTION_KEYS, "search", "sort"],
    update() {
      const { profile, selection, matches, state } = app;
      const totals = selection.totals();
      const least = Math.max(selection.weight * profile.facts.minFunctionShare, Number.MIN_VALUE);
      const names = indicesWhere(profile.functionCount, (it) => totals[it] >= least && (!matches || matches.names[it]));
      const values = sortValues(app, state.sort.replace("-", ""));
      /** @type {typeof compare} */
      const inOrder = state.sort.startsWith("-")
        ? (a, b) => compare(values[b], values[a])
        : (a, b) => compare(values[a], values[b]);
      names.sort((a, b) => inOrder(a, b) || compare(totals[b], totals[a]));
      /** @param {number} name */
      const cells = (name) => [
        ...weightCells(app, selection.self[name]),
        element("span.number", selection.selfCounts[name] > 0 && grouped(selection.selfCounts[name])),
        ...weightCells(app, totals[name]),
        nameCell(app, name),
        libraryCell(app, name),
      ];
      /** @type {import("./grid.js").GridRows} */
      const rows = {
        count: names.length,
        whyEmpty: () => whyEmpty(app),
        cells: (index) => cells(names[index]),
        choose: (index) => app.set({ focus: names[index] }),
      };
      grid.show(rows, state.sort);
    },
  };
}
