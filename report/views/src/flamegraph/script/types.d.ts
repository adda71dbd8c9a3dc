// What the script uses of inferno's.

declare const inverted: boolean;
declare const details: Text;
declare const known_font_width: number;
declare const total_samples: number;
declare function unzoom(): void;
declare function get_params(): Record<string, string>;
declare function parse_params(parameters: Record<string, string>): string;

// And its own.

interface TileNode {
  tiles: Element[];
  children: Map<string, TileNode>;
}

interface SearchIndex {
  /** Null where threads are merged. */
  threads: (string | null)[];
  names: string[];
  /** As search_index.rs lists them. */
  stacks: number[][];
  isThinned: boolean;
  root: TileNode;
}
