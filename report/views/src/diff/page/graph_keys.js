// Runs inside the flame graph's frame, and lets keys do there what the pointer does.
// The frame has an origin of its own, so the page hears of it only through messages.

const CURSOR_STYLE = "stroke: #1f63c6; stroke-width: 3";

/** @typedef {{tile: Element, box: DOMRect}} Placed */

/**
 * The tiles that the zoom leaves in sight.
 * @returns {Placed[]}
 */
function shownTiles() {
  const tiles = Array.from(document.querySelectorAll("#frames > g:not(.hide) > rect"));
  return tiles.map((tile) => ({ tile, box: tile.getBoundingClientRect() }));
}

/**
 * The next tile to the left or right, or the widest that touches `from` above or below.
 * @param {Placed[]} tiles
 * @param {DOMRect} from
 * @param {string} key
 * @returns {Placed | undefined}
 */
function neighbour(tiles, from, key) {
  const rows = { ArrowUp: -1, ArrowDown: 1 }[key] ?? 0;
  const row = tiles.filter(({ box }) => Math.round((box.y - from.y) / from.height) === rows);
  if (rows) {
    /** @param {Placed} placed */
    const overlap = ({ box }) => Math.min(box.right, from.right) - Math.max(box.left, from.left);
    return row.filter((it) => overlap(it) > 0.1).sort((a, b) => overlap(b) - overlap(a))[0];
  }
  const way = key === "ArrowLeft" ? -1 : 1;
  return row.filter(({ box }) => way * (box.x - from.x) > 0).sort((a, b) => way * (a.box.x - b.box.x))[0];
}

/**
 * @param {Element | null | undefined} target
 * @param {string} type
 */
function pointAt(target, type) {
  target?.dispatchEvent(new MouseEvent(type, { bubbles: true }));
}

/** @param {GraphNews} news */
function tellPage(news) {
  parent.postMessage(news, "*");
}

/** @type {Element | undefined} */
let cursor;

/** @param {Placed | undefined} placed */
function moveCursor(placed) {
  if (!placed) return;
  cursor = placed.tile;
  cursor.setAttribute("style", CURSOR_STYLE);
  // The graph's header stays in view, and covers the tiles that scroll under it.
  const headerEnd = document.getElementById("header")?.getBoundingClientRect().height ?? 0;
  scrollBy(0, Math.min(0, placed.box.top - headerEnd) + Math.max(0, placed.box.bottom - innerHeight));
  pointAt(cursor, "mouseover");
  tellPage({ place: cursor.parentElement?.querySelector("title")?.textContent ?? "" });
}

/**
 * The first step goes to the root.
 * @param {string} key
 */
function step(key) {
  // Firefox counts the cursor's outline into its box.
  cursor?.removeAttribute("style");
  const tiles = shownTiles();
  const from = tiles.find((it) => it.tile === cursor);
  moveCursor(from ? neighbour(tiles, from.box, key) ?? from : tiles.sort((a, b) => b.box.y - a.box.y)[0]);
}

addEventListener("keydown", (event) => {
  const { key } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (key.startsWith("Arrow")) step(key);
  else if (key === "Enter") pointAt(cursor, "click");
  else if (key === "Escape") pointAt(document.getElementById("unzoom"), "click");
  else if (key === "/") pointAt(document.getElementById("search"), "click");
  else if (key === "t") tellPage({ switchesTheme: true });
  else return;
  event.preventDefault();
});
addEventListener("focus", () => tellPage({ hasFocus: true }));
addEventListener("blur", () => tellPage({ hasFocus: false }));

// The graph keeps its zoom and search in its address, which a blob's document may not change.
history.replaceState = () => {};

/** The frame may be lower than the graph. Chromium may give it its size only after it has loaded. */
function showRoot() {
  if (innerHeight) scrollTo(0, document.documentElement.scrollHeight);
  else addEventListener("resize", showRoot, { once: true });
}

addEventListener("load", showRoot);
