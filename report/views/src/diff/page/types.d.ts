/** What the flame graph's frame tells the page. */
interface GraphNews {
  /** The tooltip of the tile that the keys have reached. */
  place?: string;
  hasFocus?: boolean;
  switchesTheme?: boolean;
}
