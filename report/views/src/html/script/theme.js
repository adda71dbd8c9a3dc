// Light or dark, and the theme's colours for the canvases.

import { byId } from "./dom.js";

/** @type {Map<string, string>} */
const themeValues = new Map();

/** @param {string} name A variable of theme.css. */
export function themed(name) {
  let value = themeValues.get(name);
  if (value === undefined) {
    value = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
    themeValues.set(name, value);
  }
  return value;
}

/** @param {App} app */
export function toggleTheme(app) {
  app.set({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" });
}

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/** @param {State["theme"]} chosen Null follows the system. */
export function applyTheme(chosen) {
  document.documentElement.dataset.theme = chosen ?? (systemIsDark.matches ? "dark" : "light");
  themeValues.clear();
}

/** @param {App} app */
export function startTheme(app) {
  app.follow(["theme"], () => applyTheme(app.state.theme));
  systemIsDark.addEventListener("change", () => app.set({ theme: app.state.theme }));
  byId("theme").addEventListener("click", () => toggleTheme(app));
}
