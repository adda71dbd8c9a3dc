// The table of hot source lines.

import { nameCell, weightCells, weightColumns, whyEmpty } from "./cells.js";
import { byId, clipped, element } from "./dom.js";
import { fileName, grouped } from "./format.js";
import { NARROW, createGrid } from "./grid.js";
import { indicesWhere } from "./sorted.js";
import { SELECTION_KEYS } from "./state.js";

const NO_LINES =
  "No sample has a source line. Build with debug information, and pass the folder of the unstripped binaries to --symdir.";

/**
 * The selected lines of the functions that pass, the hottest first.
 * @param {App} app
 * @param {(name: number) => unknown} passes
 */
export function hotLines({ profile: { lines }, selection }, passes) {
  const { weights } = selection.byLine();
  const hit = indicesWhere(lines.count, (it) => weights[it] > 0 && passes(lines.name[it]));
  return hit.sort((a, b) => weights[b] - weights[a]);
}

/**
 * @param {App} app
 * @returns {View}
 */
export function createLineView(app) {
  const { lines, facts } = app.profile;
  const hasText = facts.source.some((it) => Object.keys(it.text).length > 0);
  const grid = createGrid(byId("lines"), "grid", [
    ...weightColumns("Self"),
    { label: "Samples", width: "72px", isNumber: true, goneWhen: NARROW },
    { label: "Line", width: "minmax(0, 2fr)" },
    { label: "Function", width: "minmax(0, 3fr)" },
    ...(hasText ? [{ label: "Source", width: "minmax(0, 5fr)" }] : []),
  ]);

  /** @param {number} line */
  function cells(line) {
    const [{ path, text }, number] = [facts.source[lines.file[line]], lines.number[line]];
    return [
      ...weightCells(app, app.selection.byLine().weights[line]),
      element("span.number", grouped(app.selection.byLine().counts[line])),
      clipped(`${fileName(path)}:${number}`, `${path}:${number}`),
      nameCell(app, lines.name[line]),
      ...(hasText ? [element("code.clip", clipped(text[number]?.trim() ?? ""))] : []),
    ];
  }

  return {
    keys: [...SELECTION_KEYS, "search"],
    update() {
      const hot = hotLines(app, (name) => !app.matches || app.matches.names[name]);
      const isSelectionBare = app.selection.count > 0 && !app.selection.byLine().weights.some(Boolean);
      grid.show({
        count: hot.length,
        whyEmpty: () => (isSelectionBare ? [NO_LINES] : whyEmpty(app)),
        cells: (index) => cells(hot[index]),
        choose: (index) => app.set({ focus: lines.name[hot[index]] }),
      });
    },
  };
}
