// The frames that inferno drew.

/** @param {string} id */
export const byId = (id) => /** @type {SVGTextElement} */ (document.querySelector(`#${id}`));

export const allTiles = () => [...byId("frames").children];

/**
 * The two parts of a tile's tooltip.
 * @param {Element} tile
 */
export function describe(tile) {
  const tooltip = tile.children[0].textContent ?? "";
  const end = tooltip.lastIndexOf(" (");
  return { name: tooltip.slice(0, end), figures: tooltip.slice(end) };
}

/**
 * @param {Element} tile
 * @param {"x" | "y" | "width" | "fg:x" | "fg:w"} name
 */
export const measure = (tile, name) => parseFloat(tile.children[1].getAttribute(name) ?? "0");

/**
 * The tiles as a tree of names. Neighbours of one name, from two libraries, are one node.
 * @returns {TileNode}
 */
export function tileTree() {
  const depthOrder = inverted ? 1 : -1;
  const places = allTiles().map((tile) => ({ tile, left: measure(tile, "fg:x"), level: depthOrder * measure(tile, "y") }));
  places.sort((a, b) => a.left - b.left || a.level - b.level);
  /** @type {{node: TileNode, level: number}[]} */
  const path = [{ node: { tiles: [], children: new Map() }, level: -Infinity }];
  for (const { tile, level } of places) {
    while (path[path.length - 1].level >= level) path.pop();
    const [{ children }, { name }] = [path[path.length - 1].node, describe(tile)];
    /** @type {TileNode} */
    const node = children.get(name) ?? { tiles: [], children: new Map() };
    node.tiles.push(tile);
    children.set(name, node);
    path.push({ node, level });
  }
  return path[1].node;
}
