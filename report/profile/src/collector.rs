//! Knows ART's garbage collector by its functions.

use crate::code::Function;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Collector {
    Collecting,
    /// Waits for another thread's collection to end.
    Awaiting,
}

impl Collector {
    /// Allocating is neither.
    pub fn of(function: &Function) -> Option<Self> {
        // By the raw name, which spares the demangling. Old recordings of simpleperf have it plain.
        let raw = function.raw_name();
        let starts = ["_ZN3art2gc", "_ZNK3art2gc", "art::gc::"];
        if !starts.iter().any(|it| raw.starts_with(it.as_bytes())) {
            return None;
        }
        let has = |part: &str| raw.windows(part.len()).any(|it| it == part.as_bytes());
        let is_in_collector = has("3art2gc9collector") || raw.starts_with(b"art::gc::collector::");
        if has("WaitForGcToComplete") {
            Some(Self::Awaiting)
        } else {
            (is_in_collector || has("CollectGarbageInternal")).then_some(Self::Collecting)
        }
    }
}
