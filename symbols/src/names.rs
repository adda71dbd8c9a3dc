//! Turns the bytes of a name into text for people.

use std::borrow::Cow;
use std::fmt::{self, Write};

use crate::itanium;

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

/// As C++ on Linux, Rust, or C++ on Windows.
pub(crate) fn is_mangled(name: &[u8]) -> bool {
    matches!(name, [b'_', b'Z' | b'R', ..] | [b'?', ..])
}

fn demangle_plain(name: &[u8]) -> Cow<'_, str> {
    #[cfg(feature = "windows")]
    if let Some(text) = crate::msvc_names::demangle(name) {
        return Cow::Owned(printable(text.as_bytes()).into_owned());
    }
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
    let (mut text, suffix) = itanium::demangle(str::from_utf8(mangled).ok()?, LONGEST_DEMANGLED)?;
    match without_hash(suffix) {
        "" => {}
        clone if clone.starts_with('.') => text.extend([" (", clone, ")"]),
        _ => return None,
    }
    Some(text)
}

/// Under control-flow integrity, Clang ends a local function's name with `$` and its module's hash.
fn without_hash(suffix: &str) -> &str {
    match suffix
        .strip_prefix('$')
        .and_then(|it| it.split_at_checked(32))
    {
        Some((hash, rest)) if hash.bytes().all(|it| it.is_ascii_hexdigit()) => rest,
        _ => suffix,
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
            (
                "_ZNSsC1Ev",
                "std::basic_string<char, std::char_traits<char>, std::allocator<char> >::basic_string()",
            ),
            ("_ZThn8_N4MeshD1Ev", "non-virtual thunk to Mesh::~Mesh()"),
            (
                "_Z1fPFPA2_iPKcEM1AKFvvE",
                "f(int (* (*)(char const*)) [2], void (A::*)() const)",
            ),
            (
                "_Z1fIJRiOcEJEEvDpOT_DpT0_",
                "void f<int&, char&&>(int&, char&&)",
            ),
            ("_ZN5WorldcvPT_IiEEv", "World::operator int*<int>()"),
            (
                "_Z1fIiEDTmlplfp_Li1ELi2EET_",
                "decltype((fp + 1) * 2) f<int>(int)",
            ),
            ("_Z4nameB5cxx11v", "name[abi:cxx11]()"),
            ("_Z1av or _Z1bi", "a() or b(int)"),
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
    fn demangles_what_cpp20_added() {
        for (mangled, expected) in [
            (
                "_Z4loadPZ4loadiE14_Z4loadi.Frame.actor",
                "load(load(int)::_Z4loadi.Frame*) (.actor)",
            ),
            ("_Z4loadi.resume", "load(int) (.resume)"),
            (
                "_ZZ4drawvENKUlTyT_E_clIiEEDaS_",
                "auto draw()::'lambda'<typename $T>($T)::operator()<int>(int) const",
            ),
            (
                "_ZZ1fvENKUlTpTyDpOT_E_clIJidEEEDaS1_",
                "auto f()::'lambda'<typename ...$T>($T&&...)::operator()<int, double>(int&&, double&&) const",
            ),
            ("_Z4stepITk5ShapeiEvT_", "void step<int>(int)"),
            (
                "_Z5step2IiQaa5ShapeIT_EltstS0_Li9EEvS0_",
                "void step2<int>(int)",
            ),
            ("_Z1fIiEvT_QrQS0__Xplfp_Li1ENR4SameIiEE", "void f<int>(int)"),
            ("_ZN4gameW6engine4initEv", "game::init@engine()"),
            (
                "_ZN4gameW6engineW4core4Mesh4drawEPS2_",
                "game::Mesh@engine.core::draw(game::Mesh@engine.core*)",
            ),
            ("_ZGIW6engineWP4part", "initializer for module engine:part"),
            ("_ZNH5World4pokeES_", "World::poke(this World)"),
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
