//! What can be worked out from a profile: a [`Selected`] part of it, that part's totals and
//! [`Findings`], and the difference between two builds.

mod activity;
pub mod aggregate;
mod answer;
mod attribution;
mod blame;
pub mod diff;
mod error;
mod excess;
mod explanation;
mod findings;
mod lateness;
mod named_waits;
mod path;
mod quality;
#[cfg(test)]
mod scripted_run;
mod select;
mod startup;
mod statistics;
mod story;
mod verdict;

pub use activity::is_own_code;
pub use answer::{
    Activity, Awaited, Cause, Code, Culprit, Finding, FindingKind, Findings, FrameThread, Growth,
    Judged, Kind, Lack, LateFrame, NO_STATES_HINT, Other, Part, Site, Speed, Step, Story, Times,
    Verdict, Wait, short_name,
};
pub use attribution::ThreadChoice;
pub use error::Error;
pub use excess::{Excess, weighed_samples};
pub use named_waits::{NamedWaits, passes_display_wait};
pub use quality::Quality;
pub use select::{
    Filter, FrameChoice, NamePattern, OffCpuMode, Selected, Selection, TimeRange, Weighing, cut,
};
pub use startup::Breakdown;
pub use story::Stories;
