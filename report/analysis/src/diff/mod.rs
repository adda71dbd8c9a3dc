//! What changed between two builds, in time and not in shares.
//!
//! A [`Run`] is what is kept of one recording or dump, with what is [`missing`] from it. [`checks`] refuses
//! runs that cannot be compared, [`matching`] joins the others by name into one [`tree`], [`judge`]
//! tells changes from chance, and [`moves`] finds the work that only went elsewhere. A [`Diff`]
//! holds the results, and a [`Gate`] checks one of them against a limit. A [`Limit`] checks a
//! single run.

mod aliases;
mod chances;
mod change;
mod checks;
mod comparison;
mod findings;
mod frame_figures;
mod frame_times;
mod functions;
mod gate;
mod judge;
mod limit;
mod matching;
mod missing;
mod moves;
mod names;
mod paths;
mod reading;
mod refusal;
mod run;
mod sameness;
mod sampling;
mod seen;
mod sides;
mod stripped;
mod sum;
mod tails;
#[cfg(test)]
pub(crate) mod tests;
mod timed;
mod timed_changes;
mod tree;

pub use chances::FALSE_ALARMS;
pub use change::{Change, Found};
pub use comparison::{Diff, Side};
pub use findings::FindingChange;
pub use frame_figures::{FrameFigure, FrameTime};
pub use functions::FunctionChange;
pub use gate::{Gate, Outcome, Verdict};
pub use limit::Limit;
pub use moves::Move;
pub use paths::Path;
pub use refusal::Refusal;
pub use run::{Per, Run};
pub use timed_changes::{SectionChange, StateChange};
