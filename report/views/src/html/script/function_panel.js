// The side panel's account of one function: its callers, its callees and its hot lines.

import { calleesOf, callersOf } from "./branches.js";
import { shortName } from "./cells.js";
import { button, byId, element, fill, withAttributes } from "./dom.js";
import { amount, grouped, percent } from "./format.js";
import { hotLines } from "./line_table.js";
import { listings } from "./listing.js";
import { functionEntry, lead, part, remark } from "./parts.js";
import { NameKind } from "./profile.js";
import { SELECTION_KEYS } from "./state.js";

const MOST_NEIGHBOURS = 6;
const MOST_LINES = 12;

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
 * Where the browser refuses the clipboard, as in a tracker's preview, the name is left selected.
 * @param {HTMLElement} whole It holds the name.
 */
function copyButton(whole) {
  const copy = button(".link", async () => {
    try {
      await navigator.clipboard.writeText(whole.textContent ?? "");
      copy.textContent = "Copied";
    } catch {
      getSelection()?.selectAllChildren(whole);
      whole.scrollIntoView({ block: "nearest" });
      copy.textContent = "Selected";
    }
  }, "Copy name");
  return withAttributes(copy, { id: "copy-name", title: "Copy the whole name (c)" });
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
  const whole = element("code.signature", profile.names[name]);
  return [
    element("h2", shortName(profile.names[name]), copyButton(whole), button(".link", () => app.set({ focus: null }), "Close")),
    total > 0
      ? lead(amount(app, total), `total (${percent(total, selection.weight)})${self ? `, ${amount(app, self)} self` : ""}`)
      : element("p", "Not in the selection."),
    profile.nameKind[name] === NameKind.UNRESOLVED && element("p.warning", "No symbol covers this address."),
    part("Called by", ...neighbours(app, callersOf(app, name))),
    part("Calls", ...neighbours(app, calleesOf(app, name))),
    part("Hot lines", ...listings(profile, hot.map((it) => [it, selection.byLine().weights[it]]), selection.weight)),
    part("Whole name and library", whole, remark(profile.libraryOf(name)?.path ?? "")),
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
