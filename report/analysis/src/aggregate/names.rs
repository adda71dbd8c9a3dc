//! Finds the functions that show the same name, while demangling few of them.
//!
//! Different symbols can read alike: a constructor's variants, a Rust function's instances.
//! Demangling every C++ name to find out would cost more than the rest of a report. But C++ symbols
//! that read alike spell the same identifiers, so only those that share their lower-case letters
//! with another need a closer look.

use std::hash::BuildHasher;

use frameperf_profile::{Function, Id, Profile};
use frameperf_symbols::lookup::PairMap;
use frameperf_symbols::parallel;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// Enough names to be worth starting a thread for.
const OUTLINES_AT_A_TIME: usize = 4096;

/// For each function, the first one with the same shown name; `None` if no other has that name.
pub fn namesakes(profile: &Profile) -> Vec<Option<Id<Function>>> {
    let functions = &profile.functions;
    let ids: Vec<_> = functions.iter().map(|(id, _)| id).collect();
    // A name that was stored demangled could equal any mangled one.
    let has_demangled =
        (functions.iter()).any(|(_, it)| memchr::memchr(b'(', it.raw_name()).is_some());
    let parts: Vec<_> = ids.chunks(OUTLINES_AT_A_TIME).collect();
    let outlines = parallel::map(&parts, Vec::new, |letters, part| {
        let of = |&id: &Id<Function>| match &functions[id] {
            it if !it.is_resolved => Some(FxBuildHasher.hash_one(it.raw_name())),
            _ if has_demangled => None,
            it => outline(it.raw_name(), letters),
        };
        part.iter().map(of).collect::<Vec<_>>()
    });

    let mut needs_look = vec![true; ids.len()];
    let mut by_outline = PairMap::default();
    for (index, outline) in outlines.into_iter().flatten().enumerate() {
        if let Some(outline) = outline {
            let key = [(outline >> 32) as u32, outline as u32];
            let first = by_outline.get_or_insert(key, index as u32) as usize;
            needs_look[first] = first != index;
        }
    }
    let doubtful: Vec<_> = ids
        .into_iter()
        .filter(|id| needs_look[id.index()])
        .collect();
    profile.demangle_ahead(&doubtful);
    let mut firsts = vec![None; functions.len()];
    let mut by_name = FxHashMap::default();
    for id in doubtful {
        let first = *by_name.entry(functions[id].name()).or_insert(id);
        if first != id {
            (firsts[first.index()], firsts[id.index()]) = (Some(first), Some(first));
        }
    }
    firsts
}

/// A hash on which C++ symbols that read alike agree. Other names, cheap to demangle, have none.
fn outline(symbol: &[u8], letters: &mut Vec<u8>) -> Option<u64> {
    let may_be_rust = memchr::memchr_iter(b'h', symbol).any(|at| symbol[..at].ends_with(b"17"));
    if !symbol.starts_with(b"_Z") || may_be_rust {
        return None;
    }
    let end = memchr::memchr3(b'.', b'$', b'@', symbol).unwrap_or(symbol.len());
    letters.resize(letters.len().max(end), 0);
    // Without a branch, which would often be mispredicted.
    let mut count = 0;
    for &byte in &symbol[..end] {
        letters[count] = byte;
        count += usize::from(byte.is_ascii_lowercase());
    }
    Some(FxBuildHasher.hash_one(&letters[..count]))
}
