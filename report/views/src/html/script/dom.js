// Builds elements. Strings only ever become text nodes, so no name can be markup.

const LONGEST_CLIPPED = 200;

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`its part "${id}" is missing`);
  return found;
}

/**
 * @param {string} selector A tag, and any classes after dots.
 * @param {Child[]} children
 */
export function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  if (classes.length) made.className = classes.join(" ");
  return fill(made, ...children);
}

/**
 * @param {HTMLElement} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
  return parent;
}

/**
 * @param {HTMLElement} made
 * @param {Record<string, string | number | boolean>} attributes
 */
export function withAttributes(made, attributes) {
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, String(value));
  return made;
}

/**
 * @param {string} classes Each after a dot.
 * @param {() => void} action
 * @param {Child[]} children
 */
export function button(classes, action, ...children) {
  const made = element(`button${classes}`, ...children);
  made.addEventListener("click", action);
  return made;
}

/**
 * Laying out the unseen part of long C++ names would take most of a table's time.
 * @param {string} text
 */
export const shortened = (text) => (text.length > LONGEST_CLIPPED ? `${text.slice(0, LONGEST_CLIPPED)}…` : text);

/**
 * Text that is cut to fit, and whole in its tooltip.
 * @param {string} text
 * @param {string} [whole]
 */
export const clipped = (text, whole = text) => withAttributes(element("span.clip", shortened(text)), { title: whole });

/** @param {string} colour The name of a variable of the theme. */
export function swatch(colour) {
  const made = element("span.swatch");
  made.style.background = `var(--${colour})`;
  return made;
}

/** @param {[colour: string, label: string][]} entries */
export function legendItems(entries) {
  return entries.map(([colour, label]) => element("li", swatch(colour), label));
}

/** @param {string} id */
export function showDialog(id) {
  /** @type {HTMLDialogElement} */ (byId(id)).showModal();
}
