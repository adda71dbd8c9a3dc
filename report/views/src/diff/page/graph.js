// Opens the flame graph in its frame, with graph_keys.js added to it.

const SVG_TYPE = "image/svg+xml";
const XHTML = "http://www.w3.org/1999/xhtml";
/** The frame shows the focus, and its root has the theme's background. */
const FRAME_STYLE = ":root > svg { display: block; width: 100%; outline: none } :root > svg > rect { fill: none }";

/** @param {string} selector */
const only = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/**
 * @param {string} text
 * @param {string} type
 */
const addressOf = (text, type) => URL.createObjectURL(new Blob([text], { type }));

/**
 * The picture as the body of a page, since Chromium does not scroll a frame that holds an SVG file.
 * @param {HTMLElement} picture
 */
function pageAround(picture) {
  const page = document.implementation.createDocument(XHTML, "html");
  /**
   * @param {string} tag
   * @param {string} textContent
   */
  const make = (tag, textContent) => Object.assign(page.createElementNS(XHTML, tag), { textContent });
  // In a function, so that its names do not meet those of the graph's own script.
  const keys = make("script", `(() => {${only("#graph-script").textContent}})();`);
  page.documentElement.append(make("style", FRAME_STYLE), keys, picture);
  // Chromium's Tab skips a frame with nothing to focus in it.
  picture.tabIndex = 0;
  return new XMLSerializer().serializeToString(page);
}

/** @param {HTMLIFrameElement} frame */
function openGraph(frame) {
  const svg = new TextDecoder().decode(Uint8Array.from(atob(frame.dataset.svg ?? ""), (it) => it.charCodeAt(0)));
  Object.assign(only("#graph a"), { href: addressOf(svg, SVG_TYPE), hidden: false });
  const picture = new DOMParser().parseFromString(svg, SVG_TYPE).documentElement;
  frame.style.height = `${picture.getAttribute("height")}px`;
  frame.addEventListener("load", () => frame.classList.add("ready"));
  Object.assign(frame, { hidden: false, src: addressOf(pageAround(picture), "application/xhtml+xml") });
}

/**
 * @param {HTMLIFrameElement} frame
 * @param {GraphNews} news
 */
function hear(frame, { place, hasFocus, switchesTheme }) {
  if (place !== undefined) only("#graph-place").textContent = place;
  // A frame matches no :focus while the focus is inside it.
  if (hasFocus !== undefined) frame.classList.toggle("focused", hasFocus);
  if (switchesTheme) only("#theme").click();
}

const graphFrame = document.querySelector("iframe");
if (graphFrame) {
  addEventListener("message", ({ source, data }) => source === graphFrame.contentWindow && hear(graphFrame, data));
  openGraph(graphFrame);
}
