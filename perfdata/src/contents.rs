//! What a recording holds besides its records: host, binaries, symbols and counts.

use std::collections::BTreeMap;
use std::fmt;

use crate::record::FileId;

/// Which tool wrote a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Frameperf,
    Simpleperf,
    LinuxPerf,
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Dialect::Frameperf => "frameperf",
            Dialect::Simpleperf => "simpleperf",
            Dialect::LinuxPerf => "Linux perf",
        })
    }
}

/// The machine and the command that made a recording. What is not known is empty.
#[derive(Clone, PartialEq, Eq, prost::Message)]
pub struct Host {
    /// As `uname -m` prints it.
    #[prost(string, tag = "1")]
    pub arch: String,
    #[prost(string, tag = "2")]
    pub os_release: String,
    #[prost(string, repeated, tag = "3")]
    pub cmdline: Vec<String>,
    #[prost(uint32, tag = "4")]
    pub cpus: u32,
}

/// What the recorder kept and what it lost.
#[derive(Clone, Copy, PartialEq, Eq, prost::Message)]
pub struct RecordStats {
    #[prost(uint64, tag = "1")]
    pub samples: u64,
    #[prost(uint64, tag = "2")]
    pub lost_in_kernel: u64,
    #[prost(uint64, tag = "3")]
    pub dropped_by_recorder: u64,
    #[prost(uint64, tag = "4")]
    pub lost_side_records: u64,
    #[prost(uint64, tag = "5")]
    pub shortened_stacks: u64,
    #[prost(uint64, tag = "6")]
    pub throttles: u64,
}

impl RecordStats {
    pub(crate) fn add(&mut self, other: &RecordStats) {
        for (total, more) in [
            (&mut self.samples, other.samples),
            (&mut self.lost_in_kernel, other.lost_in_kernel),
            (&mut self.dropped_by_recorder, other.dropped_by_recorder),
            (&mut self.lost_side_records, other.lost_side_records),
            (&mut self.shortened_stacks, other.shortened_stacks),
            (&mut self.throttles, other.throttles),
        ] {
            *total = total.saturating_add(more);
        }
    }
}

/// A tracepoint's `format` file, and the system that it belongs to.
#[derive(Clone, PartialEq, Eq, prost::Message)]
pub struct Tracepoint {
    #[prost(string, tag = "1")]
    pub system: String,
    #[prost(string, tag = "2")]
    pub format: String,
}

impl Tracepoint {
    /// The `config` of its events, and their name.
    pub(crate) fn identity(&self) -> Option<(u64, String)> {
        let value = |label| self.format.lines().find_map(|it| it.strip_prefix(label));
        let name = format!("{}:{}", self.system, value("name:")?.trim());
        Some((value("ID:")?.trim().parse().ok()?, name))
    }
}

/// Numbered as in simpleperf's files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum BinaryKind {
    Kernel = 0,
    KernelModule = 1,
    Elf = 2,
    Dex = 3,
    SymbolMap = 4,
    #[default]
    Unknown = 5,
}

impl BinaryKind {
    pub(crate) fn from_number(number: u32) -> BinaryKind {
        match number {
            0 => BinaryKind::Kernel,
            1 => BinaryKind::KernelModule,
            2 => BinaryKind::Elf,
            3 => BinaryKind::Dex,
            4 => BinaryKind::SymbolMap,
            _ => BinaryKind::Unknown,
        }
    }
}

/// Where a part of a file lies among the file's own addresses.
#[derive(Clone, Copy, PartialEq, Eq, prost::Message)]
pub struct Segment {
    #[prost(uint64, tag = "1")]
    pub file_offset: u64,
    #[prost(uint64, tag = "2")]
    pub address: u64,
    #[prost(uint64, tag = "3")]
    pub size: u64,
}

impl Segment {
    /// simpleperf's value for an offset that it does not know: a mapping starts at `address`.
    pub const UNKNOWN_OFFSET: u64 = u64::MAX;
}

/// The tags are also those of a symbol in simpleperf's `file2` section.
#[derive(Clone, PartialEq, Eq, prost::Message)]
pub struct EmbeddedSymbol {
    #[prost(uint64, tag = "1")]
    pub address: u64,
    #[prost(uint64, tag = "2")]
    pub size: u64,
    /// Mangled.
    #[prost(bytes = "vec", tag = "3")]
    pub name: Vec<u8>,
}

/// A binary as the recorder saw it, with the symbols that were hit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EmbeddedBinary {
    pub path: Vec<u8>,
    pub kind: BinaryKind,
    /// Equals the `file` of its mappings in our files; unknown in simpleperf's.
    pub file: FileId,
    pub build_id: Vec<u8>,
    /// A hash of the code, or 0.
    pub fingerprint: u64,
    /// The executable ones. simpleperf stores only where the first begins, so its one segment
    /// has no end, and in old files no offset.
    pub segments: Vec<Segment>,
    /// Sorted by address when read from a file.
    pub symbols: Vec<EmbeddedSymbol>,
    /// The functions that were hit and have no symbol, as the unwind tables delimit them. Their
    /// names are empty, and other tools do not see them.
    pub unnamed_functions: Vec<EmbeddedSymbol>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BuildIdEntry {
    pub path: Vec<u8>,
    pub build_id: Vec<u8>,
    pub is_kernel: bool,
}

/// The writer gathers this for the feature sections, and the reader from them or the journal.
#[derive(Default)]
pub(crate) struct Contents {
    pub host: Host,
    pub meta: BTreeMap<String, String>,
    pub stats: Option<RecordStats>,
    pub binaries: Vec<EmbeddedBinary>,
    pub tracepoints: Vec<Tracepoint>,
    pub kallsyms: Option<Vec<u8>>,
    /// By path.
    pub dex_offsets: BTreeMap<Vec<u8>, Vec<u64>>,
}

impl Contents {
    pub fn sort_symbols(&mut self) {
        self.binaries
            .iter_mut()
            .for_each(EmbeddedBinary::sort_symbols);
    }
}

impl EmbeddedBinary {
    pub(crate) fn sort_symbols(&mut self) {
        for list in [&mut self.symbols, &mut self.unnamed_functions] {
            list.sort_by_key(|symbol| symbol.address);
            list.dedup();
        }
    }

    pub(crate) fn build_id_entry(&self) -> Option<BuildIdEntry> {
        (!self.build_id.is_empty()).then(|| BuildIdEntry {
            path: self.path.clone(),
            build_id: self.build_id.clone(),
            is_kernel: matches!(self.kind, BinaryKind::Kernel | BinaryKind::KernelModule),
        })
    }
}

/// The meta entry of a merged file whose input lacked records.
pub(crate) const LACKS_RECORDS_KEY: &str = "lacks_records";
