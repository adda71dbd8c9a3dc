// Which names a search finds, and where they are in the selection.

import { placesOf } from "./places.js";
import { NameKind } from "./profile.js";
import { lazy } from "./sorted.js";

/**
 * The functions of the libraries and source files whose names hold the text.
 * @param {Profile} profile
 * @param {RegExp} pattern
 * @param {Uint8Array} names To add them to.
 */
function addFiles({ facts, lines, functionCount, libraryOf }, pattern, names) {
  const libraries = new Set(facts.libraries.filter((it) => pattern.test(it.name)));
  const files = facts.source.map((it) => pattern.test(it.path));
  for (let name = 0; name < functionCount; name++) {
    const library = libraryOf(name);
    if (library && libraries.has(library)) names[name] = 1;
  }
  for (let line = 0; line < lines.count; line++) if (files[lines.file[line]]) names[lines.name[line]] = 1;
}

/**
 * 1 for each name that is found, ignoring case and outer spaces. The term is text, since `operator+`
 * is, unless it stands between slashes. A term that names no function is tried on files.
 * @param {Profile} profile
 * @param {string} term
 * @returns {{names: Uint8Array, isByFile: boolean, isMalformed: boolean} | null}
 */
export function findNames(profile, term) {
  const text = term.trim();
  if (!text) return null;
  const names = new Uint8Array(profile.names.length);
  /** @type {RegExp} */
  let pattern;
  try {
    pattern = new RegExp(/^\/(.+)\/$/.exec(text)?.[1] ?? text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
  } catch {
    return { names, isByFile: false, isMalformed: true };
  }
  for (let name = 0; name < profile.functionCount; name++) names[name] = Number(pattern.test(profile.names[name]));
  // An address without a symbol goes by its library's name, and must not stand for all of that library.
  const isByFile = !names.some((it, name) => it && profile.nameKind[name] === NameKind.FUNCTION);
  if (isByFile) addFiles(profile, pattern, names);
  return { names, isByFile, isMalformed: false };
}

/**
 * @param {ReturnType<typeof findNames>} found
 * @param {Chosen} selection
 */
export const locate = (found, selection) => found && { ...found, places: lazy(() => placesOf(selection, (it) => found.names[it])) };
