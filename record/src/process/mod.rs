//! Turns the kernel's records, in time order, into those of the file.
//!
//! `processor` drops repeats and routes the rest. `programs` gives mappings their build-ids, unwinds
//! stacks and notes the symbols that were hit. `sink` holds the results back, and writes them.

mod art;
mod copies;
mod delay;
mod duplicates;
mod files;
mod flight;
mod former_program;
mod hits;
mod image;
mod jit;
mod kernel_names;
mod open_waits;
mod outsiders;
mod processor;
mod programs;
mod sink;
mod stacks;
mod system;
mod tally;
mod vdso;
mod versions;
mod wine_calls;

pub use self::art::listed_art_code;
pub use self::processor::Processor;
pub use self::tally::Tally;
