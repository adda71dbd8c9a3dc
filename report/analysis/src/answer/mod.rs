//! The answer to "what made my frames late?", as plain data and the words that every view prints.

mod cause;
mod findings;
mod names;
mod story;
mod verdict;
mod verdict_text;

pub use cause::{Activity, Awaited, Cause, Lack, Part, Site};
pub use findings::{
    Culprit, Finding, FindingKind, Findings, FrameThread, Judged, LateFrame, NO_STATES_HINT,
};
pub use names::short_name;
pub use story::{Growth, Step, Story};
pub use verdict::{Code, Kind, Other, Remark, Speed, Times, Verdict, Wait};
