//! What to read besides the recording.

use std::path::PathBuf;

use frameperf_perfdata as perfdata;
use frameperf_symbols::SearchOptions;

use crate::debuginfod::DebuginfodOptions;
use crate::kernel_offsets::KernelWindows;

/// Where names come from, and how much detail they have.
#[derive(Default)]
pub struct LoadOptions {
    pub search: SearchOptions,
    /// A copy of the recorded machine's `/proc/kallsyms`.
    pub kallsyms: Option<PathBuf>,
    /// The recorded kernel's ELF file.
    pub vmlinux: Option<PathBuf>,
    pub debuginfod: Option<DebuginfodOptions>,
    /// Gives each inlined call a location of its own.
    pub expand_inlines: bool,
    pub source_lines: bool,
    /// With `source_lines`, fills the profile's `compiled_sources`.
    pub source_evidence: bool,
    /// Reads the instructions and lines of the functions that this name may mean.
    pub listings_of: Option<String>,
    pub keep_mangled: bool,
    /// Names all that a library's symbols miss `unknown`, not `lib.so[+offset]`.
    pub hide_addresses: bool,
    /// Keeps the unnamed addresses of one function apart, as simpleperf does.
    pub keeps_addresses_apart: bool,
    /// Leaves the table of waits empty, unless they were recorded on purpose. It is a third of a
    /// long run's memory, and findings need only the thread states.
    pub skips_wait_rows: bool,
    /// ProGuard's or R8's.
    pub mapping_files: Vec<PathBuf>,
    /// Keeps the profiled program's arguments in the command line.
    pub shows_arguments: bool,
    /// Fills the profile's `sample_set`.
    pub identifies_samples: bool,
    pub kernel_windows: KernelWindows,
    /// Each load is one pass.
    pub progress: perfdata::Progress,
}
