// What the Rust side writes into the page. Times are nanoseconds from the recording's first sample.

type Span = [start: number, end: number];
type Origin = "app" | "system" | "kernel" | "jit" | "unknown";

interface Facts {
  title: string;
  about: {
    version: string;
    command: string;
    arch: string;
    /** Samples, with those that the command line's selection left out of the page. */
    recorded: number;
    /** Whether that selection left nothing out. */
    isWhole: boolean;
    lost: number;
    summary: string | null;
    warnings: string[];
    notes: string[];
  };
  span: Span;
  /** From 0 to 1. */
  minFunctionShare: number;
  minBranchShare: number;
  /** Whether some samples are waits that no late frame depended on. A switch shows them. */
  hasIdleWaits: boolean;
  /** Whether thread states are there only for the worst frames. */
  omitsStates: boolean;
  events: { name: string; countsTime: boolean; includesOffCpu: boolean }[];
  libraries: { path: string; name: string; origin: Origin }[];
  /** Functions in alphabetical order, then groups of threads. The script's "name" is an index. */
  names: string[];
  lanes: LaneFacts[];
  sectionNames: string[];
  /** The files that have sampled lines, with any embedded text by line number. */
  source: { path: string; text: Record<number, string | undefined>; doubts: string[] }[];
  jank: Jank | null;
  verdicts: { others: Judged[]; missing: string[] };
}

interface LaneFacts {
  name: string;
  process: string;
  pid: number;
  tid: number;
  /** Whether it has work of its own in frames, and is not only awaited by them. */
  makesFrames: boolean;
  /** How many of the span columns' entries each of its rows takes. */
  stateCount: number;
  sectionCounts: number[];
  hiddenSections: number;
}

interface Jank {
  source: string;
  total: number;
  janky: number;
  lost: number;
  budget: number;
  longest: number;
  fps: [average: number, onePercentLow: number] | null;
  typical: number | null;
  notes: string[];
  /** The most late time first. */
  findings: Finding[];
  compared: [late: number, ordinary: number];
  culprits: Culprit[];
  whyNoCulprit: string;
  /** The late and the janky frames, by number. */
  frames: Record<number, FrameFindings | undefined>;
}

interface Finding {
  text: string;
  part: "busy" | "blocked" | "starved" | "gpu" | "display" | "unknown";
  places: string[];
  moments: string;
  /** Of a game that is too slow: where each frame's time goes. */
  breakdown: string[];
  /** That of its function, if it names one that the page has. */
  name: number | null;
  /** Where that function, or its caller if it is a library's, spent the frames' time. The most first. */
  lines: [line: number, weight: number][];
}

interface FrameFindings {
  cause: string;
  shares: [finding: number, late: number][];
  story: Story | null;
  androidCauses: string[];
  culprits: Culprit[];
  verdict: Verdict | null;
}

interface Story {
  typical: number;
  steps: PathStep[];
  grown: Growth[];
}

interface PathStep {
  time: Span;
  /** Null once the app's threads are done. */
  tid: number | null;
  /** The tid of the frame's own thread, if that waited for this one. */
  waiter: number | null;
  text: string;
  label: string;
  isInferred: boolean;
  isWoken: boolean;
}

interface Growth {
  name: string;
  thread: string;
  time: number;
  typical: number;
  count: number;
  sections: [tid: number, time: Span][];
}

interface Culprit {
  /** Null if the page was written without its samples. */
  name: number | null;
  root: number | null;
  function: string;
  thread: string;
  excessMs: number;
  intervalMs: [number, number];
  perJankyMs: number;
  perSmoothMs: number;
  frames: number;
}

interface Verdict {
  kind: string;
  headline: string;
  states: [state: string, time: number][];
  details: string[];
}

interface Judged {
  of: string;
  verdict: Verdict;
}

// What the script's modules share.

type Profile = Awaited<ReturnType<typeof import("./profile.js").loadProfile>>;
type Tree = ReturnType<typeof import("./tree.js").buildTree>;
type Chosen = ReturnType<typeof import("./selection.js").select>;
type Child = Node | string | null | false;

/** Spans in order that do not overlap. */
interface SpanRow {
  start: Float64Array;
  end: Float64Array;
  value: Uint32Array;
}

/** All that the address keeps. */
interface State {
  event: number;
  /** A frame's index, or a kind. */
  frames: number | "janky" | "smooth" | null;
  time: Span | null;
  /** Indices of lanes. Empty means all. */
  threads: number[];
  /** Whether the waits that no late frame depended on count. */
  idle: boolean;
  /** Whether the views show only the app's code. */
  own: boolean;
  /** What the timeline shows. */
  view: Span | null;
  tab: string;
  search: string;
  /** The finding whose frames are selected, unless one frame is. */
  finding: number | null;
  /** The function that the side panel describes. */
  focus: number | null;
  /** The names from the flame graph's root to the frame that fills it. */
  zoom: number[];
  /** A column of the function table, after a minus if it descends. */
  sort: string;
  theme: "light" | "dark" | null;
}

interface App {
  profile: Profile;
  state: State;
  selection: Chosen;
  /** Null without a search. */
  matches: ReturnType<typeof import("./search.js").locate>;
  /** The node that the flame graph is to scroll to when it is next drawn. */
  pointAt?: number;
  /** Changes that follow each other under the name of one gesture are undone together. */
  set(changes: Partial<State>, gesture?: string): void;
  /** Drops what was set last. */
  stepBack(): void;
  /** Calls `update` now, and after each change to one of `keys`. */
  follow(keys: (keyof State)[], update: () => void): void;
}

/** One function at one place in a tree of callers or callees. */
interface Branch {
  name: number;
  total: number;
  self: number;
  /** The branches of at least this weight that it leads to, the heaviest first. */
  open(least: number): Branch[];
}

/** One tab's content. */
interface View {
  keys: (keyof State)[];
  update(): void;
}

// Browser features that are newer than TypeScript 4.8.

declare class DecompressionStream extends TransformStream<Uint8Array, Uint8Array> {
  constructor(format: "deflate");
}

interface Uint8ArrayConstructor {
  fromBase64?(text: string): Uint8Array;
}
