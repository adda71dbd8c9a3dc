//! Every way to look at a selection. Views print totals and findings, and decide nothing.

pub mod annotate;
pub mod diff;
pub mod escape;
pub mod export;
mod finding_words;
pub mod flamegraph;
pub mod folded;
pub mod frames;
pub mod html;
mod ranges;
pub mod report;
pub mod script;
#[cfg(feature = "sqlite")]
pub mod sql;
pub mod styled;

mod annotations;
#[cfg(test)]
mod testing;
mod threads;
mod units;

pub use annotations::{Annotations, stretch_lines};
pub use threads::Threads;
