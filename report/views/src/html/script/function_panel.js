// The side panel's account of one function: its callers, its callees and its hot lines.

import { calleesOf, callersOf } from "./branches.js";
import { shareCell, shortName } from "./cells.js";
import { button, byId, clipped, element, fill } from "./dom.js";
import { amount, fileName, grouped, percent } from "./format.js";
import { hotLines } from "./line_table.js";
import { functionEntry, lead, part, remark } from "./parts.js";
import { NameKind } from "./profile.js";
import { SELECTION_KEYS } from "./state.js";

const MOST_NEIGHBOURS = 6;
const MOST_LINES = 12;
const LINES_AROUND = 2;

/**
 * @param {App} app
 * @param {Branch} branch
 */
function neighbours(app, branch) {
  const all = branch.open(app.selection.leastBranch);
  const entries = all.slice(0, MOST_NEIGHBOURS).map((it) => functionEntry(app, it.name, it.total));
  return [...entries, all.length > entries.length && remark(`and ${grouped(all.length - entries.length)} more`)];
}

/**
 * Some lines of one file in their order, among whatever text the page has around them.
 * @param {App} app
 * @param {number} file
 * @param {number[]} hot
 */
function listing(app, file, hot) {
  const { path, text, doubts } = app.profile.facts.source[file];
  const weights = new Map(hot.map((it) => [app.profile.lines.number[it], app.selection.byLine().weights[it]]));
  for (const number of [...weights.keys()]) {
    for (let near = number - LINES_AROUND; near <= number + LINES_AROUND; near++) {
      if (text[near] !== undefined && !weights.has(near)) weights.set(near, 0);
    }
  }
  const numbers = [...weights.keys()].sort((a, b) => a - b);
  const indent = Math.min(...numbers.map((it) => text[it]?.search(/\S/) ?? -1).filter((it) => it >= 0));
  const cells = numbers.flatMap((number, index) => [
    index > 0 && numbers[index - 1] !== number - 1 && text[number] !== undefined && element("span.gap"),
    shareCell(app, weights.get(number) ?? 0),
    element("span.number.muted", text[number] === undefined ? `line ${number}` : String(number)),
    element("span", text[number]?.slice(indent) ?? ""),
  ]);
  const warnings = doubts.map((it) => element("p.warning", it));
  return element("div", element("p.muted", clipped(fileName(path), path)), ...warnings, element("div.listing", ...cells));
}

/**
 * @param {App} app
 * @param {number} name
 * @returns {Child[]}
 */
function aboutFunction(app, name) {
  const { profile, selection } = app;
  const [total, self] = [selection.totals()[name], selection.self[name]];
  const hot = hotLines(app, (it) => it === name).slice(0, MOST_LINES);
  const files = [...new Set(hot.map((it) => profile.lines.file[it]))];
  const heading = shortName(profile.names[name]);
  return [
    element("h2", heading, button(".link", () => app.set({ focus: null }), "Close")),
    total > 0
      ? lead(amount(app, total), `total (${percent(total, selection.weight)})${self ? `, ${amount(app, self)} self` : ""}`)
      : element("p", "Not in the selection."),
    heading.textContent !== heading.title && element("p.muted.signature", heading.title),
    remark(profile.libraryOf(name)?.path ?? ""),
    profile.nameKind[name] === NameKind.UNRESOLVED && element("p.warning", "No symbol covers this address."),
    part("Called by", ...neighbours(app, callersOf(app, name))),
    part("Calls", ...neighbours(app, calleesOf(app, name))),
    part("Hot lines", ...files.map((file) => listing(app, file, hot.filter((it) => profile.lines.file[it] === file)))),
  ];
}

/** @param {App} app */
export function startFunctionPanel(app) {
  const panel = byId("function");
  app.follow([...SELECTION_KEYS, "focus"], () => {
    const { focus } = app.state;
    panel.hidden = focus === null;
    fill(panel, ...(focus === null ? [] : aboutFunction(app, focus)));
    panel.scrollTop = 0;
  });
}
