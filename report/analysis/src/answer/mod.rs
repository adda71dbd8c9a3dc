//! The answer to "what made my frames late?", as plain data and the words that every view prints.

mod cause;
mod findings;
mod verdict;
mod verdict_text;

pub use cause::{Awaited, Cause};
pub use findings::{Culprit, Finding, FindingKind, Findings, Judged, LateFrame, NO_STATES_HINT};
pub use verdict::{Code, Kind, Other, Speed, Times, Verdict, Wait};
