//! The binary cache: copies of a recording's binaries, laid out as simpleperf does it.

mod collect;
pub(crate) mod layout;
mod store;

pub use collect::{Collected, Fetched, LocalSource, Needed, Outcome, Source, collect};
pub use layout::{Catalog, beside, kallsyms_of};
