// Runs after inferno's script, which it adds to.
/* global searching, matchedtxt, inverted, search:writable, g_to_func:writable, g_to_text */
/* global known_font_width, update_text_for_elements:writable, labelForms */
/* exported g_to_func, update_text_for_elements */
"use strict";

/**
 * Searches see the name, and not the figures after it.
 * @param {Element} frame
 * @returns {string}
 */
g_to_func = (frame) => g_to_text(frame).replace(/ \([^(]*\)$/, "");

/**
 * Gives each frame the longest form of its name that fits, and none where only dots would.
 * @param {ArrayLike<Element>} groups
 * @returns {void}
 */
update_text_for_elements = (groups) => {
  const graphWidth = Number(document.getElementById("frames")?.getAttribute("width"));
  for (const group of Array.from(groups)) {
    const [, box, text] = Array.from(group.children);
    const [left, width] = ["x", "width"].map((it) => parseFloat(box.getAttribute(it) ?? "0"));
    const room = Math.floor(((width * graphWidth) / 100 - 5) / (known_font_width || 7.2));
    const forms = room < 3 ? [""] : labelForms(g_to_func(group));
    const fitting = forms.find((it) => it.length <= Math.max(room, 0));
    text.setAttribute("x", `${left + 300 / graphWidth}%`);
    text.textContent = fitting ?? `${[...forms[forms.length - 1]].slice(0, room - 1).join("")}…`;
  }
};

const searchByPattern = search;

/**
 * Takes the term as plain text where it is no pattern, and says so if nothing matches.
 * @param {string} term
 * @returns {void}
 */
search = (term) => {
  try {
    searchByPattern(term);
  } catch {
    // Not a regular expression, as with "operator[" or "run(int".
  }
  if (!searching) searchByPattern(term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  if (!searching) {
    matchedtxt.classList.remove("hide");
    matchedtxt.textContent = "No match";
  }
};

window.addEventListener("scroll", () => {
  document.getElementById("header")?.setAttribute("transform", `translate(0 ${window.scrollY})`);
});

// One deep stack makes the graph tall, and its top nearly empty.
window.addEventListener("load", () => {
  // Headless Chrome takes a blank screenshot of a scrolled page.
  if (inverted || navigator.userAgent.includes("Headless")) return;
  window.scrollTo(0, document.documentElement.scrollHeight);
});
