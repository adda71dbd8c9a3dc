// Source lines with their shares, among whatever text the page has around them.

import { shareCell } from "./cells.js";
import { clipped, element } from "./dom.js";
import { fileName } from "./format.js";

const LINES_AROUND = 2;

/**
 * @param {Facts["source"][number]} file
 * @param {Map<number, number>} weights By line number.
 * @param {number} whole
 */
function listing({ path, text, doubts }, weights, whole) {
  for (const number of [...weights.keys()]) {
    for (let near = number - LINES_AROUND; near <= number + LINES_AROUND; near++) {
      if (text[near]?.trim() && !weights.has(near)) weights.set(near, 0);
    }
  }
  const numbers = [...weights.keys()].sort((a, b) => a - b);
  const indent = Math.min(...numbers.map((it) => text[it]?.search(/\S/) ?? -1).filter((it) => it >= 0));
  const cells = numbers.flatMap((number, index) => [
    index > 0 && numbers[index - 1] < number - 2 && text[number] !== undefined && element("span.gap"),
    shareCell(weights.get(number) ?? 0, whole),
    element("span.number.muted", text[number] === undefined ? `line ${number}` : String(number)),
    element("span", text[number]?.slice(indent) ?? ""),
  ]);
  const warnings = doubts.map((it) => element("p.warning", it));
  return element("div", element("p.muted", clipped(fileName(path), path)), ...warnings, element("div.listing", ...cells));
}

/**
 * One listing for each file.
 * @param {Profile} profile
 * @param {[line: number, weight: number][]} hot
 * @param {number} whole The weight of 100%.
 */
export function listings({ lines, facts }, hot, whole) {
  return [...new Set(hot.map(([line]) => lines.file[line]))].map((file) => {
    const inFile = hot.filter(([line]) => lines.file[line] === file);
    return listing(facts.source[file], new Map(inFile.map(([line, weight]) => [lines.number[line], weight])), whole);
  });
}
