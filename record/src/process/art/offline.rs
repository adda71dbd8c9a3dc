//! Reads one of ART's lists from a copy of memory, for the fuzzer.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use frameperf_perfdata::Mmap;
use frameperf_symbols::Arch;
use frameperf_unwind::Module;

use super::budget::{BUDGET, Budget};
use super::code::{Code, CodeMap, Source, Symfile};
use super::dex;
use super::list::List;
use super::runtime::ALLOWANCE;

/// Where each method and dex file lies, and a method's unwind rules. `memory` starts at address 0,
/// with a descriptor whose list may hold symfiles and dex files alike.
pub fn listed_art_code(arch: Arch, memory: &[u8]) -> Vec<(Range<u64>, Option<Arc<Module>>)> {
    let read = &|address: u64, buffer: &mut [u8]| {
        let rest = memory.get(address.try_into().ok()?..)?;
        buffer.copy_from_slice(rest.get(..buffer.len())?);
        Some(())
    };
    let mappings = [Mmap {
        len: memory.len() as u64,
        ..Mmap::default()
    }];
    let (budget, mut allowance) = (Budget::new(BUDGET), ALLOWANCE);
    let new = List::new(arch, 0).read_new(read, true, |entry| {
        match Symfile::copy(read, entry, &budget, &mut allowance) {
            Some(symfile) => Some(Rc::new(symfile).methods().collect()),
            None => dex::locate(read, entry, &mappings, &budget).map(|dex| vec![Code::of_dex(dex)]),
        }
    });

    let (mut map, mut listed) = (CodeMap::default(), Vec::new());
    let mut add = |code: Code| {
        let module = match &code.source {
            Source::Method(symfile, _) => Some(Arc::clone(&symfile.module)),
            Source::Dex(_) => None,
        };
        listed.push((code.range.clone(), module));
        if !map.has(&code) {
            map.remove(&code.range);
            map.insert(code);
        }
    };
    for (_, codes) in new.unwrap_or_default() {
        codes.into_iter().for_each(&mut add);
    }
    listed
}
