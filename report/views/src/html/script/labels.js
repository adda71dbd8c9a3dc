// Labels for narrow boxes. The SVG flame graph has this file too.

/**
 * Ever shorter forms of a name. Cutting its end instead would leave a column of `android.view…`.
 * @param {string} name
 */
export function labelForms(name) {
  const isJava = /^([a-z]\w*\.)+[A-Z]/.test(name);
  if (!isJava && !name.includes("::")) return [name];
  let bare = name;
  // Java has no templates in its names, but constructors are called <init>.
  const brackets = isJava ? /\([^()]*\)/g : /<[^<>]*>|\([^()]*\)/g;
  for (let before = ""; bare !== before; ) [before, bare] = [bare, bare.replace(brackets, "")];
  const separator = isJava ? "." : "::";
  const parts = bare.replace(/ const\b/g, "").replace(/\boperator$/, "operator()").split(separator).filter(Boolean);
  return [name, ...[0, -2, -1].map((from) => parts.slice(from).join(separator))].filter(Boolean);
}
