//! Tells functions that share one copy of their code from mere aliases of one function.
//!
//! Linkers and compilers keep one copy of equal functions, and leave no trace but several symbols
//! at one address. Aliases look the same, so only the names can tell the two apart. An address in
//! shared code cannot tell which function ran, and is named as ART's shared code is.

use crate::art::{ALTERNATIVE, MOST_ALTERNATIVES, SHARED_CODE};
use crate::names::{demangle, is_mangled};

/// Allocators and C libraries export these under several unrelated names.
const MUCH_ALIASED: &str = "malloc calloc realloc free memalign posix_memalign aligned_alloc \
    malloc_usable_size memcpy memmove memcmp strchr strrchr";
/// The operators `new` and `delete`.
const ALLOCATING_OPERATORS: [&[u8]; 4] = [b"_Znw", b"_Zna", b"_Zdl", b"_Zda"];
/// End the names of the C library's variants for large files, locales and sizes of numbers.
const VARIANTS: [&str; 8] = [
    "f32x",
    "f64x",
    "f32",
    "f64",
    "f128",
    "64",
    "_l",
    "_unlocked",
];

/// What may have folded a file's functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Folder {
    /// It merges only C++ and Rust functions, and those of C that are local to a file.
    Compiler,
    Linker,
}

/// One of the function symbols at an address.
#[derive(Clone, Copy)]
pub(crate) struct Sharer<'a> {
    pub name: &'a [u8],
    pub is_weak: bool,
    pub is_local: bool,
}

/// `A or B`, or `A [DEDUPED]` if there are too many to list. `None` if all are one function.
pub(crate) fn shared_name(mut symbols: Vec<Sharer>, folder: Folder) -> Option<Vec<u8>> {
    if symbols.len() < 2 || symbols.iter().any(|it| is_much_aliased(it.name)) {
        return None;
    }
    symbols.retain(|it| it.may_be_folded(folder));
    // In the same order in every build. An app's C++ names sort before the standard library's.
    symbols.sort_unstable_by_key(|it| it.name);
    let (mut names, mut identities) = (Vec::new(), Vec::new());
    for symbol in symbols {
        let identity = identity(symbol.name);
        if !identities.contains(&identity) {
            identities.push(identity);
            names.push(symbol.name);
        }
        if names.len() > MOST_ALTERNATIVES {
            return Some([names[0], b" ", SHARED_CODE.as_bytes()].concat());
        }
    }
    (names.len() > 1).then(|| names.join(ALTERNATIVE.as_bytes()))
}

impl Sharer<'_> {
    fn may_be_folded(&self, folder: Folder) -> bool {
        if is_mangled(self.name) {
            return true;
        }
        // In C, a second name is mostly weak, or one that is reserved for the implementation.
        let is_reserved = matches!(self.name, [b'_', b'_' | b'A'..=b'Z', ..]);
        // ART's names have spaces, and a mark of their own.
        let is_plain = !self.is_weak && !is_reserved && !self.name.contains(&b' ');
        is_plain && (self.is_local || folder == Folder::Linker)
    }
}

fn is_much_aliased(name: &[u8]) -> bool {
    MUCH_ALIASED.split(' ').any(|it| it.as_bytes() == name)
        || ALLOCATING_OPERATORS.iter().any(|it| name.starts_with(it))
}

/// What the names of one function have in common: a constructor's variants, a compiler's clones.
fn identity(name: &[u8]) -> String {
    let text = demangle(name);
    if is_mangled(name) {
        return text.split(" (.").next().unwrap_or_default().to_owned();
    }
    let stem = text.trim_start_matches(['_', '.']);
    let stem = stem.split(['.', '$', '@']).next().unwrap_or_default();
    let mut shorter = VARIANTS.iter().filter_map(|it| stem.strip_suffix(it));
    shorter.next().unwrap_or(stem).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A name may start with `weak:` or `local:`.
    fn shown(names: &str, folder: Folder) -> Option<String> {
        let symbols = names.split(' ').map(|it| Sharer {
            name: it.rsplit(':').next().unwrap().as_bytes(),
            is_weak: it.starts_with("weak:"),
            is_local: it.starts_with("local:"),
        });
        shared_name(symbols.collect(), folder).map(|name| demangle(&name).into_owned())
    }

    #[test]
    fn aliases_are_one_function() {
        for names in [
            "malloc __libc_malloc",
            "tc_free free _ZdlPv",
            "__write weak:write local:__GI___libc_write",
            "open open64",
            "fputs _IO_fputs",
            "step local:step.localalias",
            "_ZN4MeshC1Ev _ZN4MeshC2Ev",
            "weak:_ZN4MeshD1Ev weak:_ZN4MeshD2Ev local:_ZN4MeshD2Ev.localalias",
            "_ZN4game4draw17h0123456789abcdefE _ZN4game4draw17hfedcba9876543210E",
        ] {
            assert_eq!(shown(names, Folder::Linker), None, "{names}");
        }
        assert_eq!(shown("draw draw_compat", Folder::Compiler), None);
    }

    #[test]
    fn folded_functions_are_listed_or_marked() {
        for (names, folder, expected) in [
            ("mix_all mix", Folder::Linker, "mix or mix_all"),
            ("local:b local:a", Folder::Compiler, "a or b"),
            (
                "_ZN1BC1Ev _ZN1BC2Ev weak:_ZN1AC2Ev",
                Folder::Compiler,
                "A::A() or B::B()",
            ),
            (
                "_Z1ev _Z1dv _Z1cv _Z1bv _Z1av",
                Folder::Linker,
                "a() [DEDUPED]",
            ),
        ] {
            assert_eq!(shown(names, folder).as_deref(), Some(expected));
        }
    }
}
