//! What can be worked out from a profile: a [`Selected`] part of it, that part's totals and
//! [`Findings`], and the difference between two builds.

pub mod aggregate;
mod answer;
mod attribution;
mod blame;
mod comparison;
pub mod diff;
mod error;
mod excess;
mod findings;
mod named_waits;
mod quality;
mod select;
mod statistics;
mod verdict;

pub use answer::{
    Awaited, Cause, Code, Culprit, Finding, FindingKind, Findings, Judged, Kind, LateFrame,
    NO_STATES_HINT, Other, Speed, Times, Verdict, Wait,
};
pub use attribution::{FrameThread, ThreadChoice};
pub use error::Error;
pub use excess::{Excess, weighed_samples};
pub use named_waits::{NamedWaits, passes_display_wait};
pub use quality::Quality;
pub use select::{
    Filter, FrameChoice, NamePattern, OffCpuMode, Selected, Selection, TimeRange, Weighing, cut,
};
