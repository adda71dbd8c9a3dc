// Spells numbers.

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} number */
export const grouped = (number) => GROUPED.format(number);

/**
 * @param {number} number
 * @param {string} noun
 */
export const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} nanoseconds */
export const milliseconds = (nanoseconds) => `${(nanoseconds / 1e6).toFixed(1)} ms`;

/**
 * Rounded as in the terminal.
 * @param {number} nanoseconds
 */
export function duration(nanoseconds) {
  if (nanoseconds >= 1e11) return `${grouped(nanoseconds / 1e9)} s`;
  if (nanoseconds >= 9995e6) return `${(nanoseconds / 1e9).toFixed(1)} s`;
  if (nanoseconds >= 999.5e6) return `${(nanoseconds / 1e9).toFixed(2)} s`;
  if (nanoseconds >= 99.95e6) return `${Math.round(nanoseconds / 1e6)} ms`;
  if (nanoseconds >= 1e6) return milliseconds(nanoseconds);
  if (nanoseconds >= 1e3) return `${Math.round(nanoseconds / 1e3)} µs`;
  return nanoseconds ? `${Math.round(nanoseconds)} ns` : "0";
}

/**
 * As `--time` takes it.
 * @param {Span} span
 */
export const spanInSeconds = (span) => span.map((it) => Number((it / 1e9).toFixed(9))).join(",");

/**
 * Never rounds something to nothing.
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  const share = whole > 0 ? (100 * part) / whole : 0;
  return part > 0 && share < 0.05 ? "<0.1%" : `${share.toFixed(1)}%`;
}

/**
 * A time if the selected event counts time, else a short count.
 * @param {App} app
 * @param {number} weight
 */
export function amount(app, weight) {
  if (app.selection.event.countsTime) return duration(weight);
  if (weight >= 1e9) return `${(weight / 1e9).toFixed(2)} G`;
  return weight >= 1e6 ? `${(weight / 1e6).toFixed(1)} M` : grouped(weight);
}

/**
 * @param {App} app
 * @param {number} weight
 */
export function exactAmount(app, weight) {
  const { event } = app.selection;
  return `${grouped(weight)} ${event.countsTime ? "ns" : event.name}`;
}

/** @param {string} path */
export const fileName = (path) => path.slice(path.search(/[^/\\]*$/));
