//! Turns recordings and frame dumps into one [`Profile`]: [`read`] each, then [`join`] them.
//! Dumps without a recording go through [`from_dumps`].

mod chain;
mod clock;
mod command_line;
mod counters;
mod debuginfod;
mod dump_file;
mod dumps;
mod error;
mod events;
mod frames;
mod grower;
mod idle;
mod images;
mod interner;
mod java;
mod jit;
mod jit_sources;
mod join;
mod kernel;
mod kernel_offsets;
mod lines;
mod listings;
mod merge;
mod merge_files;
mod method_trace;
mod namesakes;
mod needed;
mod options;
mod origin;
mod raw_stacks;
mod read;
mod regions;
mod replay;
mod resolve;
mod runs;
mod runtime_names;
mod sample_gaps;
mod schedule;
mod seams;
mod stacks;
mod symbol_maps;
mod threads;
mod trace;
mod traced_schedule;
mod wait_stacks;
mod waits;

use std::path::Path;

use frameperf_frames::Rules;
use frameperf_profile::Profile;

pub use command_line::{command_line, recorders_words};
pub use debuginfod::DebuginfodOptions;
pub use dump_file::{Dump, read_dump};
pub use dumps::from_dumps;
pub use error::Error;
pub use join::{Part, join};
pub use kernel_offsets::KernelWindows;
pub use merge_files::merge_files;
pub use method_trace::is_method_trace;
pub use needed::{NeededFile, needed_files};
pub use options::LoadOptions;
pub use read::read;

/// One recording, with its own frames judged by their own budgets.
pub fn load(path: &Path, options: &LoadOptions) -> Result<Profile, Error> {
    join(vec![read(path, options)?], &[], &Rules::default())
}
