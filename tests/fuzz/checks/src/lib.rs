//! What each fuzz target does with its input.
//!
//! A check panics at a broken promise. It returns how many things it understood, by which the
//! tests know that the seeds get past the parsers' first doors.
#![cfg(target_os = "linux")]

mod binaries;
mod frames;
mod generated_code;
mod marker_buffer;
mod recording;
mod scratch;
mod stack_maps;
mod symbol_lists;

pub use binaries::{art, dex, ehabi, go, names, windows};
pub use frames::traces;
pub use marker_buffer::markers;
pub use recording::{perf_data, perfetto};
pub use stack_maps::stack_maps;

/// Dumps of frames, and the other small files that a user hands in.
pub fn dumps(input: &[u8]) -> usize {
    frames::dump(input) + symbol_lists::read(input)
}
