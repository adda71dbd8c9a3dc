//! What is known of the text from which the binaries were compiled.

use std::collections::BTreeMap;
use std::time::SystemTime;

use frameperf_symbols::SourceEvidence;

/// One source file, as one binary knew it.
#[derive(Debug, Default, Clone)]
pub struct CompiledSource {
    pub evidence: SourceEvidence,
    /// The binary existed by then.
    pub built_by: Option<SystemTime>,
}

/// By the path in the DWARF. Two binaries may have compiled different texts at one path.
#[derive(Debug, Default, Clone)]
pub struct CompiledSources(BTreeMap<String, Vec<CompiledSource>>);

impl CompiledSources {
    pub fn of(&self, path: &str) -> &[CompiledSource] {
        self.0.get(path).map_or(&[], Vec::as_slice)
    }

    pub fn add(&mut self, path: &str, compiled: CompiledSource) {
        self.0.entry(path.to_owned()).or_default().push(compiled);
    }

    pub fn absorb(&mut self, other: Self) {
        for (path, all) in other.0 {
            self.0.entry(path).or_default().extend(all);
        }
    }
}
