//! What every view reads: a recording with each address resolved and each stack interned once.

mod compiled_sources;
mod listing;
mod merge;
mod samples;
mod schedule;
mod table;
mod thinning;

use std::ops::Range;
use std::sync::OnceLock;

pub use compiled_sources::{CompiledSource, CompiledSources};
use frameperf_frames::{Capture, Timeline};
use frameperf_perfdata::SampleSet;
pub use frameperf_symbols::BuildId;
pub use listing::{FileLine, Instruction, Listing, Place};
pub use samples::{Completeness, Sample, Samples};
pub use schedule::{Change, Schedule, Step, Waker};
pub use table::{Id, Table};
pub use thinning::Thinning;

use frameperf_speed::parallel;

/// Enough names to be worth starting a thread for.
const NAMES_AT_A_TIME: usize = 256;

/// One recording, resolved. Times are nanoseconds on the samples' clock.
#[derive(Debug, Default)]
pub struct Profile {
    /// Without the profiled program's arguments, unless they were asked for.
    pub cmdline: String,
    /// The architecture, spelled as simpleperf prints it.
    pub arch: String,
    pub events: Table<Event>,
    pub threads: Table<Thread>,
    pub libraries: Table<Library>,
    pub functions: Table<Function>,
    pub source_files: Table<String>,
    pub compiled_sources: CompiledSources,
    pub locations: Table<Location>,
    /// Only of the functions that [`LoadOptions::listings_of`](crate::LoadOptions) names.
    pub listings: Vec<Listing>,
    /// A prefix tree: a stack's parent always has a lower id.
    pub stacks: Table<Stack>,
    pub samples: Samples,
    /// Tells whether another recording has the same samples. Empty unless asked for.
    pub sample_set: SampleSet,
    pub schedule: Schedule,
    /// Frames and sections as they were observed, and as they were judged.
    pub capture: Capture,
    pub timeline: Timeline,
    /// Whether the samples' clock is not the CLOCK_MONOTONIC that frames are on.
    pub has_other_clock: bool,
    /// The times between merged recordings, when nothing was sampled.
    pub pauses: Vec<Range<u64>>,
    /// The times in which samples were lost, in order.
    pub sample_gaps: Vec<Range<u64>>,
    pub thinning: Thinning,
    pub losses: Losses,
    /// Whether the recording is unfinished, cut or damaged, so that uncounted samples are missing.
    pub lacks_records: bool,
    /// Whether some samples do not say on which CPU, or when, they were taken. They then have 0.
    pub lacks_cpus: bool,
    pub lacks_times: bool,
    /// What the reader stepped over or refused, for the user to see.
    pub warnings: Vec<String>,
    /// What the recording says of its run, such as an app's compilation state.
    pub notes: Vec<String>,
}

impl Profile {
    /// The locations of a stack, from the leaf to the root.
    pub fn walk(&self, stack: Id<Stack>) -> impl Iterator<Item = Id<Location>> + '_ {
        std::iter::successors(Some(stack), |&id| self.stacks[id].parent)
            .map(|id| self.stacks[id].location)
    }

    /// From the first sample to just after the last.
    pub fn sampled_span(&self) -> Range<u64> {
        let times = self
            .samples
            .iter()
            .map(|it| it.time..it.time.saturating_add(1));
        let span = times.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        span.unwrap_or_default()
    }

    /// Has all cores work out the names of functions that are about to be shown.
    pub fn demangle_ahead(&self, functions: &[Id<Function>]) {
        let parts: Vec<_> = functions.chunks(NAMES_AT_A_TIME).collect();
        let demangle = |&id| _ = self.functions[id].name();
        parallel::map(&parts, || (), |(), part| part.iter().for_each(demangle));
    }

    pub fn function_at(&self, location: Id<Location>) -> &Function {
        &self.functions[self.locations[location].function]
    }
}

#[derive(Debug, Clone)]
pub struct Event {
    /// With its `:u` or `:k`.
    pub name: String,
    pub kind: u32,
    pub config: u64,
    /// Whether this event's weights are nanoseconds.
    pub counts_time: bool,
    /// Whether they include time that threads spent off the CPU.
    pub includes_off_cpu: bool,
}

/// A thread under one name: a renamed thread has a row for each.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Thread {
    pub pid: u32,
    pub tid: u32,
    pub name: String,
    /// The name of the process's main thread at the time.
    pub process_name: String,
}

#[derive(Debug, Clone)]
pub struct Library {
    pub path: String,
    pub build_id: Option<BuildId>,
    pub origin: Origin,
    /// Whether a file of this very build was found on this machine.
    pub has_binary: bool,
}

impl Library {
    pub fn file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}

/// Whose code a library holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    App,
    System,
    Kernel,
    Jit,
    /// The address lay in no mapping.
    Unknown,
}

/// A symbol of a library; or one address that no symbol covers, named `lib.so[+offset]`.
#[derive(Debug, Clone)]
pub struct Function {
    pub library: Id<Library>,
    pub is_resolved: bool,
    raw_name: Box<[u8]>,
    name: OnceLock<Box<str>>,
}

impl Function {
    pub fn new(library: Id<Library>, raw_name: &[u8], is_resolved: bool) -> Self {
        Self {
            library,
            is_resolved,
            raw_name: raw_name.into(),
            name: OnceLock::new(),
        }
    }

    /// Shows the name as the binary spells it.
    pub fn without_demangling(self) -> Self {
        let name = OnceLock::from(Box::from(frameperf_symbols::printable(&self.raw_name)));
        Self { name, ..self }
    }

    /// The name as the binary spells it.
    pub fn raw_name(&self) -> &[u8] {
        &self.raw_name
    }

    /// The name to show. It is demangled on first use, since most names are never printed.
    pub fn name(&self) -> &str {
        self.name
            .get_or_init(|| frameperf_symbols::demangle(&self.raw_name).into())
    }
}

/// One address in one function. Inlined calls give an address several locations.
#[derive(Debug, Clone, Copy)]
pub struct Location {
    pub function: Id<Function>,
    /// The address as the library's own symbols count it. In the kernel it is an offset, which does
    /// not reveal where the kernel was loaded.
    pub address: u64,
    pub line: Option<SourceLine>,
    pub is_inlined: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SourceLine {
    pub file: Id<String>,
    pub line: u32,
}

/// A leaf location and the stack of its caller.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stack {
    pub parent: Option<Id<Stack>>,
    pub location: Id<Location>,
}

/// What never reached the file.
#[derive(Debug, Default, Clone, Copy)]
pub struct Losses {
    pub samples: u64,
    /// Mappings, names and the like, whose loss can leave code unnamed.
    pub side_records: u64,
    pub shortened_stacks: u64,
    pub throttles: u64,
}
