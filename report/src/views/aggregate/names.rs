//! Finds the functions that show the same name, while demangling few of them.
//!
//! Different symbols can read alike: a constructor's variants, a Rust function's instances.
//! Demangling every C++ name to find out would cost more than the rest of a report. But C++ symbols
//! that read alike spell the same identifiers, so only those that share their lower-case letters
//! with another need a closer look.

use std::hash::Hasher;

use rustc_hash::{FxHashMap, FxHasher};

use crate::profile::{Function, Id, Profile};

/// For each function, the first one with the same shown name.
pub fn namesakes(profile: &Profile) -> Vec<Id<Function>> {
    let functions = &profile.functions;
    // A name that was stored demangled could equal any mangled one.
    let has_demangled = functions.iter().any(|(_, f)| f.raw_name().contains(&b'('));
    let outlines: Vec<Option<u64>> = functions
        .iter()
        .map(|(_, function)| outline(function.raw_name()).filter(|_| !has_demangled))
        .collect();
    let mut uses: FxHashMap<u64, u32> = FxHashMap::default();
    for &outline in outlines.iter().flatten() {
        *uses.entry(outline).or_default() += 1;
    }

    let needs_look = |id: &Id<Function>| outlines[id.index()].is_none_or(|it| uses[&it] > 1);
    let mut firsts: Vec<_> = functions.iter().map(|(id, _)| id).collect();
    let doubtful: Vec<_> = firsts.iter().copied().filter(needs_look).collect();
    profile.demangle_ahead(&doubtful);
    let mut by_name = FxHashMap::default();
    for id in doubtful {
        firsts[id.index()] = *by_name.entry(functions[id].name()).or_insert(id);
    }
    firsts
}

/// A hash on which C++ symbols that read alike agree. Other names, cheap to demangle, have none.
fn outline(symbol: &[u8]) -> Option<u64> {
    let may_be_rust = symbol.windows(3).any(|bytes| bytes == b"17h");
    if !symbol.starts_with(b"_Z") || may_be_rust {
        return None;
    }
    let mut hasher = FxHasher::default();
    symbol
        .iter()
        .take_while(|byte| !matches!(byte, b'.' | b'$' | b'@'))
        .filter(|byte| byte.is_ascii_lowercase())
        .for_each(|&byte| hasher.write_u8(byte));
    Some(hasher.finish())
}
