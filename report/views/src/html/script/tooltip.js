// The one tooltip of the canvases.

import { byId, element, fill } from "./dom.js";
import { clamp } from "./sorted.js";

const LONGEST_HEADING = 400;

/**
 * @param {{clientX: number, clientY: number}} near
 * @param {(string | false | undefined)[] | null} lines A heading and details. Null hides it.
 */
export function showTooltip({ clientX, clientY }, lines) {
  const tip = byId("tooltip");
  tip.hidden = !lines;
  if (!lines) return;
  const [heading, ...details] = lines.filter(Boolean).map(String);
  const shown = heading.length > LONGEST_HEADING ? `${heading.slice(0, LONGEST_HEADING)}…` : heading;
  fill(tip, element("h3", shown), ...details.map((it) => element("p.muted", it)));
  tip.style.left = "0";
  const isLow = clientY + 16 + tip.offsetHeight > innerHeight;
  tip.style.left = `${clamp(clientX + 12, 0, innerWidth - tip.offsetWidth - 8)}px`;
  tip.style.top = `${isLow ? clientY - 10 - tip.offsetHeight : clientY + 16}px`;
}

export function hideTooltip() {
  byId("tooltip").hidden = true;
}
