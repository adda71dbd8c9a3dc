// Keeps the keyboard's place while parts of the page are made anew, hidden or disabled.

/** @param {Element | null | undefined} it */
const canHoldFocus = (it) => it instanceof HTMLElement && it.getClientRects().length > 0 && !it.matches(":disabled");

/**
 * If the focus is lost, it goes to the element that took over its `data-key`, or else to the part
 * of the page that held it, or else to the open tab.
 * @param {() => void} change
 */
export function keepingFocus(change) {
  const before = document.activeElement;
  const [key, panel] = [before?.getAttribute("data-key"), before?.closest("[tabindex]")];
  const region = before?.closest("aside, #timeline, main");
  change();
  if (!before || before === document.body || document.activeElement !== before && document.activeElement !== document.body) return;
  if (canHoldFocus(before)) return;
  const places = [
    ...(key ? document.querySelectorAll(`[data-key="${key}"]`) : []),
    panel,
    ...(region?.querySelectorAll("[tabindex]") ?? []),
    ...document.querySelectorAll("main [tabindex]"),
  ];
  /** @type {HTMLElement | undefined} */ (places.find(canHoldFocus))?.focus({ preventScroll: true });
}
