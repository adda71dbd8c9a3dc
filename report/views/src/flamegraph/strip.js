// Shows a bar's tooltip at once, on the line where inferno shows a flame's.
/* global details, g_to_text */
"use strict";

for (const type of ["mouseover", "mouseout"]) {
  window.addEventListener(type, (event) => {
    const bar = event.target instanceof Element && event.target.closest(".bar");
    if (bar) details.nodeValue = type === "mouseover" ? g_to_text(bar) : " ";
  });
}
