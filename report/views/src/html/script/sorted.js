// Helps with lists of numbers.

/**
 * The first place in a rising list whose value is at least `value`, or the list's length.
 * @param {ArrayLike<number>} list
 * @param {number} value
 */
export function firstAtLeast(list, value) {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (list[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

/**
 * The indices below `count` that pass.
 * @param {number} count
 * @param {(index: number) => unknown} passes
 */
export function indicesWhere(count, passes) {
  const indices = [];
  for (let index = 0; index < count; index++) if (passes(index)) indices.push(index);
  return indices;
}

/**
 * For sorting. Unlike a difference, it gives small integers, which need no allocation.
 * @param {number} a
 * @param {number} b
 */
export const compare = (a, b) => (a > b ? 1 : a < b ? -1 : 0);

/**
 * The indices of the largest values above zero, in order, without sorting the rest.
 * @param {Float64Array} values
 * @param {number} count
 */
export function largestFew(values, count) {
  const few = [];
  for (let index = 0, least = 0; index < values.length; index++) {
    if (values[index] <= least) continue;
    few.push(index);
    few.sort((a, b) => values[b] - values[a]);
    if (few.length > count) few.pop();
    if (few.length === count) least = values[few[count - 1]];
  }
  return few;
}

/**
 * Makes a value when it is first asked for.
 * @template T
 * @param {() => T} make
 * @returns {() => T}
 */
export function lazy(make) {
  /** @type {T | undefined} */
  let made;
  return () => made ?? (made = make());
}
