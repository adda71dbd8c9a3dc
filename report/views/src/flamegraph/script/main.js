// Runs after inferno's script, which keeps the zoom. Its search and its labels are replaced.

import { fitLabels, fitLines, showDetails } from "./fitting.js";
import { askOrReset, literally, searchFor, showTileDetails, zoomToNextMark } from "./search.js";
import { byId } from "./tiles.js";

Object.assign(window, { search: searchFor, search_prompt: askOrReset, update_text_for_elements: fitLabels });

/**
 * @param {Event} event
 * @param {string} selector
 */
const targetOf = ({ target }, selector) => (target instanceof Element ? target.closest(selector) : null);

window.addEventListener("click", (event) => {
  const culprit = targetOf(event, ".finding")?.getAttribute("data-function");
  if (culprit) searchFor(`/^${literally(culprit)}$/`);
  if (targetOf(event, "#next")) zoomToNextMark();
});

window.addEventListener("mouseover", (event) => {
  const [tile, bar] = [targetOf(event, "#frames > g"), targetOf(event, ".bar")];
  if (tile) showTileDetails(tile);
  if (bar) showDetails("", bar.children[0].textContent ?? "");
});

window.addEventListener("mouseout", (event) => {
  if (targetOf(event, ".bar")) showDetails("", " ");
});

window.addEventListener("scroll", () => byId("header").setAttribute("transform", `translate(0 ${window.scrollY})`));

window.addEventListener("load", () => {
  // The graph's width says how much room the lines have, and inferno's script fits it to the window.
  new MutationObserver(fitLines).observe(byId("frames"), { attributeFilter: ["width"] });
  // One deep stack makes the graph tall, and its top nearly empty. But headless Chrome takes a
  // blank screenshot of a scrolled page.
  if (!inverted && !navigator.userAgent.includes("Headless")) window.scrollTo(0, document.documentElement.scrollHeight);
});
