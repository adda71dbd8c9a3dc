//! Demangles the names of Microsoft's C++ compiler, and spells them like those of GCC and Clang.

use undname::Flags;

/// The demangler takes a stack frame for each level of nesting, and sets no limit.
const LONGEST_MANGLED: usize = 2048;

pub(crate) fn demangle(name: &[u8]) -> Option<String> {
    (name.starts_with(b"?") && name.len() <= LONGEST_MANGLED).then_some(())?;
    let flags = Flags::NO_CALLING_CONVENTION
        | Flags::NO_TAG_SPECIFIER
        | Flags::NO_ACCESS_SPECIFIER
        | Flags::NO_MEMBER_TYPE
        | Flags::NO_RETURN_TYPE
        | Flags::NO_MS_KEYWORDS;
    let text = undname::demangle(str::from_utf8(name).ok()?, flags).ok()?;
    let text = text.replace("`anonymous namespace'", "(anonymous namespace)");
    Some(
        text.replace("(void)", "()")
            .replace(" *", "*")
            .replace(" &", "&"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_read_like_other_compilers() {
        for (mangled, expected) in [
            ("?draw@@YAXXZ", "draw()"),
            ("?tick@Game@@QEBAHPEBD@Z", "Game::tick(char const*) const"),
            ("??0Level@@QEAA@AEBV0@@Z", "Level::Level(Level const&)"),
            ("??$mix@M@audio@@YAMM@Z", "audio::mix<float>(float)"),
            ("?f@?A0x1a2b3c4d@@YAXXZ", "(anonymous namespace)::f()"),
        ] {
            assert_eq!(demangle(mangled.as_bytes()).as_deref(), Some(expected));
        }
        assert_eq!(demangle(b"?nonsense"), None);
    }

    #[test]
    fn the_deepest_nesting_fits_a_threads_stack() {
        let pointers = |count| format!("?f@@YAX{}H@Z", "PA".repeat(count));
        assert!(demangle(pointers(LONGEST_MANGLED / 2 - 5).as_bytes()).is_some());
        assert_eq!(demangle(pointers(100_000).as_bytes()), None);
    }
}
