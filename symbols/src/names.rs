//! Turns the bytes of a name into text for people.

use std::borrow::Cow;
use std::fmt::{self, Write};

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

use crate::spelling;

/// Deep enough for real templates, shallow enough for a thread's default stack.
const RECURSION_LIMIT: u32 = 512;
/// Back-references let a short name expand exponentially.
const LONGEST_DEMANGLED: usize = 64 * 1024;
/// Android's dynamic linker puts this before each of its symbols.
const LINKER_PREFIX: &str = "__dl_";

/// Text that is safe to print: bad UTF-8 and control characters become U+FFFD.
pub fn printable(bytes: &[u8]) -> Cow<'_, str> {
    let text = String::from_utf8_lossy(bytes);
    if text.contains(is_unprintable) {
        Cow::Owned(text.replace(is_unprintable, "\u{fffd}"))
    } else {
        text
    }
}

/// Terminal controls, line separators, and the marks that reorder the rest of a line.
pub fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        // XML forbids these two.
        || matches!(character, '\u{fffe}' | '\u{ffff}')
}

/// The printable source name of a Rust or C++ symbol. Any other name comes back as it is.
pub fn demangle(name: &[u8]) -> Cow<'_, str> {
    if let Some(rest) = name.strip_prefix(LINKER_PREFIX.as_bytes()) {
        return Cow::Owned(format!("[linker]{}", demangle_plain(rest)));
    }
    // Shared code has several names, or a mark.
    if name.contains(&b' ') && name.split(|&it| it == b' ').any(is_mangled) {
        let words = name.split(|&it| it == b' ').map(demangle_plain);
        return Cow::Owned(Vec::from_iter(words).join(" "));
    }
    demangle_plain(name)
}

fn is_mangled(name: &[u8]) -> bool {
    name.starts_with(b"_Z") || name.starts_with(b"_R")
}

fn demangle_plain(name: &[u8]) -> Cow<'_, str> {
    if !is_mangled(name) {
        return printable(name);
    }
    // `@plt` and symbol versions are not part of the mangling.
    let (mangled, tag) = split_before(name, b'@');
    // Rust first: its legacy names also parse as C++.
    let Some(text) = demangle_rust(mangled).or_else(|| demangle_cpp(mangled)) else {
        return printable(name);
    };
    // Escapes in a mangled name can spell control characters.
    Cow::Owned(printable(&[text.as_bytes(), tag].concat()).into_owned())
}

fn demangle_rust(mangled: &[u8]) -> Option<String> {
    let symbol = rustc_demangle::try_demangle(str::from_utf8(mangled).ok()?).ok()?;
    let mut text = BoundedText::default();
    write!(text, "{symbol:#}").ok()?;
    Some(text.0)
}

fn demangle_cpp(mangled: &[u8]) -> Option<String> {
    let (function, clone) = split_before(mangled, b'.');
    let parsing = ParseOptions::default().recursion_limit(RECURSION_LIMIT);
    let printing = DemangleOptions::new().recursion_limit(RECURSION_LIMIT);
    let symbol = Symbol::new_with_options(without_hash(function), &parsing).ok()?;
    let mut text = BoundedText::default();
    symbol.structured_demangle(&mut text, &printing).ok()?;
    if !clone.is_empty() {
        write!(text, " ({})", String::from_utf8_lossy(clone)).ok()?;
    }
    Some(spelling::as_llvm(text.0))
}

/// Under control-flow integrity, Clang ends a local function's name with `$` and its module's hash.
fn without_hash(name: &[u8]) -> &[u8] {
    match name.split_last_chunk::<33>() {
        Some((rest, [b'$', hash @ ..])) if hash.iter().all(u8::is_ascii_hexdigit) => rest,
        _ => name,
    }
}

fn split_before(name: &[u8], separator: u8) -> (&[u8], &[u8]) {
    name.split_at(memchr::memchr(separator, name).unwrap_or(name.len()))
}

#[derive(Default)]
struct BoundedText(String);

impl Write for BoundedText {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        if self.0.len() + piece.len() > LONGEST_DEMANGLED {
            return Err(fmt::Error);
        }
        self.0.write_str(piece)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn demangles_cpp_and_both_rust_schemes() {
        for (mangled, expected) in [
            ("main", "main"),
            ("i", "i"),
            ("_Znonsense", "_Znonsense"),
            (
                "_ZN6engine5MixerImE3runEi",
                "engine::Mixer<unsigned long>::run(int)",
            ),
            ("_ZN12_GLOBAL__N_14drawEv", "(anonymous namespace)::draw()"),
            ("_Z4drawv.cold", "draw() (.cold)"),
            ("_Z4drawv$0123456789abcdef0123456789abcdef", "draw()"),
            ("_Z1fILj128ELln5EEvl", "void f<128u, -5l>(long)"),
            (
                "_ZZ1fvENKUliE_clEi",
                "f()::'lambda'(int)::operator()(int) const",
            ),
            (
                "_ZZ1fvENKUlvE0_clEv",
                "f()::'lambda0'()::operator()() const",
            ),
            ("_Znwm@plt", "operator new(unsigned long)@plt"),
            ("__dl__Z4loadPKc", "[linker]load(char const*)"),
            ("_ZN4game4draw17h0123456789abcdefE", "game::draw"),
            ("_ZN4game4draw17h0123456789abcdefE.llvm.123", "game::draw"),
            ("_RNvCs1234_4game4draw", "game::draw"),
        ] {
            assert_eq!(demangle(mangled.as_bytes()), expected);
        }
    }

    #[test]
    fn a_name_that_nests_or_expands_without_end_stays_mangled() {
        let nested = format!("_Z1f{}i", "P".repeat(100_000));
        let doubling = "123456789ABCDEFGHIJKLMNOPQRSTUVW".chars();
        let doubling: String = doubling.map(|it| format!("S_IS{it}_S{it}_E")).collect();
        for name in [nested, format!("_Z1f1AIiiES_IS0_S0_E{doubling}")] {
            assert!(demangle(name.as_bytes()) == name);
        }
    }

    #[test]
    fn only_harmless_text_is_printable() {
        assert_eq!(printable("größe<T> 描画".as_bytes()), "größe<T> 描画");
        assert_eq!(printable(b"a\x1b[2J\n\xff"), "a\u{fffd}[2J\u{fffd}\u{fffd}");
        assert_eq!(printable("a\u{202e}\u{9b}".as_bytes()), "a\u{fffd}\u{fffd}");
        assert!(!demangle(b"_ZN7a$u1b$b17h0123456789abcdefE").contains(char::is_control));
    }
}
