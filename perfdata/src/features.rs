//! The feature sections that follow the data, by their bit in the header.
//!
//! A `decode_` function gives `None` at the first fault, and keeps what it had read before it.

mod bits;
pub mod perf;
pub mod simpleperf;
pub mod tracing_data;

use rustc_hash::FxHashMap;

use crate::attr::Event;
use crate::contents::{Contents, EmbeddedBinary};

pub use self::bits::*;

/// The names of perf's sections from bit 1, and of simpleperf's from bit 128.
const PERF_NAMES: [&str; 31] = [
    "tracing_data",
    "build_id",
    "hostname",
    "osrelease",
    "version",
    "arch",
    "nrcpus",
    "cpudesc",
    "cpuid",
    "total_mem",
    "cmdline",
    "event_desc",
    "cpu_topology",
    "numa_topology",
    "branch_stack",
    "pmu_mappings",
    "group_desc",
    "auxtrace",
    "stat",
    "cache",
    "sample_time",
    "mem_topology",
    "clockid",
    "dir_format",
    "bpf_prog_info",
    "bpf_btf",
    "compressed",
    "cpu_pmu_caps",
    "clock_data",
    "hybrid_topology",
    "pmu_caps",
];
const SIMPLEPERF_NAMES: [&str; 7] = [
    "file",
    "meta_info",
    "debug_unwind",
    "debug_unwind_file",
    "file2",
    "etm_branch_list",
    "init_map",
];

/// The name of the feature section with this bit, if we have heard of it.
pub fn name(bit: u8) -> Option<&'static str> {
    match bit {
        0 => None,
        JOURNAL_INDEX => Some("journal_index"),
        TRACING_DATA..FILE => PERF_NAMES.get(usize::from(bit - TRACING_DATA)).copied(),
        FILE.. => SIMPLEPERF_NAMES.get(usize::from(bit - FILE)).copied(),
    }
}

/// The sections through which perf and simpleperf learn what the journal holds.
pub fn for_other_tools(events: &[Event], contents: &Contents) -> Vec<(u8, Vec<u8>)> {
    let binaries = one_per_path(&contents.binaries);
    let mut sections = vec![
        (BUILD_ID, perf::encode_build_ids(&binaries)),
        (EVENT_DESC, perf::encode_event_desc(events)),
        (FILE, simpleperf::encode_files(&binaries)),
        (META_INFO, simpleperf::encode_meta_info(events, contents)),
        (
            TRACING_DATA,
            tracing_data::encode(&contents.tracepoints, &contents.host),
        ),
    ];
    sections.extend(perf::encode_host(&contents.host));
    sections.retain(|(_, section)| !section.is_empty());
    sections
}

/// Those tools know a binary by its path alone. Where a path stood for different code at different
/// times it is left out, since they would give one build's names to the other's addresses.
fn one_per_path(binaries: &[EmbeddedBinary]) -> Vec<EmbeddedBinary> {
    let mut by_path: FxHashMap<&[u8], Option<EmbeddedBinary>> = FxHashMap::default();
    for binary in binaries {
        let is_same_code = |kept: &EmbeddedBinary| {
            (&kept.build_id, kept.fingerprint) == (&binary.build_id, binary.fingerprint)
                && (!kept.build_id.is_empty()
                    || kept.fingerprint != 0
                    || symbols_agree(kept, binary))
        };
        by_path
            .entry(&binary.path)
            .and_modify(|slot| match slot {
                Some(kept) if is_same_code(kept) => {
                    kept.symbols.extend_from_slice(&binary.symbols);
                    kept.sort_symbols();
                }
                _ => *slot = None,
            })
            .or_insert_with(|| Some(binary.clone()));
    }
    let mut kept: Vec<_> = by_path.into_values().flatten().collect();
    kept.sort_by(|a, b| a.path.cmp(&b.path));
    kept
}

/// Whether no symbol of one overlaps a different symbol of the other. `kept` is sorted.
fn symbols_agree(kept: &EmbeddedBinary, other: &EmbeddedBinary) -> bool {
    other.symbols.iter().all(|symbol| {
        let end = symbol.address.saturating_add(symbol.size.max(1));
        let before_end = kept.symbols.partition_point(|it| it.address < end);
        let last = kept.symbols[..before_end].last();
        last.is_none_or(|it| {
            it == symbol || it.address.saturating_add(it.size.max(1)) <= symbol.address
        })
    })
}
