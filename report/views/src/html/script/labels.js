// Shortens names, from what matters least. The SVG flame graph has this file too.

/** What a part of a name is. The higher, the sooner it gives way. */
export const NamePart = { METHOD: 0, OWNER: 1, SCOPE: 2, BRACKETS: 3 };

/**
 * Cuts a name at its outermost brackets, and after each separator outside them.
 * @param {string} name
 * @param {boolean} isJava It has no templates in its names, but constructors are called <init>.
 */
function cutName(name, isJava) {
  const tokens = isJava ? /[().]/g : /\boperator(?:\(\)|[<>=-]+)|->|::|[<>()]/g;
  /** @type {{text: string, isBrackets: boolean, endsScope: boolean}[]} */
  const pieces = [];
  let [depth, reached] = [0, 0];
  /** @type {(end: number, isBrackets: boolean, endsScope: boolean) => void} */
  const add = (end, isBrackets, endsScope) => {
    if (end > reached) pieces.push({ text: name.slice(reached, end), isBrackets, endsScope });
    reached = end;
  };
  for (const { 0: token, index = 0 } of name.matchAll(tokens)) {
    if (token === "<" || token === "(") {
      if (depth++ === 0) add(index, false, false);
    } else if (token === ">" || token === ")") {
      if (depth > 0 && --depth === 0) add(index + 1, true, false);
    } else if (depth === 0 && (token === "::" || token === ".")) {
      add(index + token.length, false, true);
    }
  }
  add(name.length, depth > 0 || /^( const| &&?| \[clone .*\])+$/.test(name.slice(reached)), false);
  return pieces;
}

/**
 * The parts of a name in order, each with its `NamePart`. Together they are the name.
 * @param {string} name
 * @returns {[text: string, kind: number][]}
 */
export function nameParts(name) {
  const isJava = /^([a-z]\w*\.)+[A-Z$-]/.test(name);
  if (!isJava && !name.includes("::") && !/^\w[\w ]*[<(].*\)$/.test(name)) return [[name, NamePart.METHOD]];
  const pieces = cutName(name, isJava);
  // Rust writes a trait's method as `<Type as Trait>::method`.
  if (name.startsWith("<")) pieces[0].isBrackets = false;
  let scopesAfter = pieces.filter((it) => it.endsScope).length;
  /** @type {[string, number][]} */
  const parts = [];
  for (const { text, isBrackets, endsScope } of pieces) {
    const kind = isBrackets ? NamePart.BRACKETS : Math.min(scopesAfter, NamePart.SCOPE);
    const last = parts[parts.length - 1];
    if (last?.[1] === kind) last[0] += text;
    else parts.push([text, kind]);
    scopesAfter -= Number(endsScope);
  }
  return parts;
}

/**
 * Ever shorter forms of a name: whole, without brackets, the class and the method, the method.
 * Cutting its end instead would leave a column of `android.view…`.
 * @param {string} name
 */
export function labelForms(name) {
  const parts = nameParts(name);
  if (parts.length === 1) return [name];
  /** @param {number} most */
  const upTo = (most) => parts.flatMap(([text, kind]) => (kind <= most ? text : [])).join("").replace(/^::/, "");
  return [name, ...[NamePart.SCOPE, NamePart.OWNER, NamePart.METHOD].map(upTo)].filter(Boolean);
}
