//! Demangles C++ by the grammar of the Itanium C++ ABI, with the additions for C++20 and C++23.
//!
//! Names are spelled as LLVM spells them, so that they match those of Android's tools. Constraints
//! are read and left out: they are long, and tell no two functions of one program apart.
//!
//! The crate `cpp_demangle` knows neither template lambdas, constraints nor modules. Each of these
//! shifts the numbers by which a name refers to its earlier parts, so they cannot be cut out
//! beforehand by anything less than a whole parser.

mod expressions;
mod names;
mod operators;
mod parser;
mod printer;
mod templates;
mod tree;
mod types;

use self::parser::Parser;

/// The text, and what follows the mangled name, such as `.cold`.
pub(crate) fn demangle(symbol: &str, longest: usize) -> Option<(String, &str)> {
    let attempt = |has_gcc_qualifiers| {
        let mut parser = Parser::new(symbol.strip_prefix("_Z")?, has_gcc_qualifiers);
        let root = parser.encoding()?.0;
        let is_whole = parser.is_at_suffix();
        let text = is_whole.then(|| printer::print(&parser.tree, root, longest))??;
        Some((text, parser.rest))
    };
    attempt(false).or_else(|| attempt(true))
}
