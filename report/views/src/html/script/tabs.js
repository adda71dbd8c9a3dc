// The tabs. A view that is hidden does no work until it shows.

import { button, byId, withAttributes } from "./dom.js";
import { createFlameView } from "./flame.js";
import { createFunctionView } from "./function_table.js";
import { createLineView } from "./line_table.js";
import { DEFAULT_TAB } from "./state.js";
import { createTreeView } from "./tree_table.js";

/** @type {{id: string, label: string, create: (app: App) => View}[]} */
export const TABS = [
  { id: "flame", label: "Flame graph", create: createFlameView },
  { id: "callees", label: "Callees", create: (app) => createTreeView(app, "callees") },
  { id: "callers", label: "Callers", create: (app) => createTreeView(app, "callers") },
  { id: "functions", label: "Functions", create: createFunctionView },
  { id: "lines", label: "Source lines", create: createLineView },
];

/** @param {App} app */
const currentTab = (app) => (TABS.some((it) => it.id === app.state.tab) ? app.state.tab : DEFAULT_TAB);

/**
 * Gives the keys to the view that shows.
 * @param {App} app
 */
export function focusView(app) {
  /** @type {HTMLElement} */ (byId(currentTab(app)).firstElementChild).focus();
}

/** @param {App} app */
export function startTabs(app) {
  const tabs = TABS.map(({ id, label }, index) => {
    const tab = button("", () => app.set({ tab: id }), label);
    return withAttributes(tab, { role: "tab", "aria-controls": id, title: `${label} (${index + 1})` });
  });
  byId("tabs").append(...tabs);
  app.follow(["tab"], () => {
    TABS.forEach(({ id }, index) => {
      byId(id).hidden = id !== currentTab(app);
      withAttributes(tabs[index], { "aria-selected": id === currentTab(app) });
    });
  });
  for (const { id, create } of TABS) {
    const view = create(app);
    let isStale = true;
    app.follow(view.keys, () => (isStale = true));
    app.follow([...view.keys, "tab"], () => {
      if (!isStale || id !== currentTab(app)) return;
      isStale = false;
      view.update();
    });
  }
}
