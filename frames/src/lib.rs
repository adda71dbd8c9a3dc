//! Frame timing, from the bytes of a dump to a verdict on each frame.
//!
//! A [`Capture`] holds what was observed and is what recordings store. A [`Timeline`] is a capture
//! judged by [`Rules`]. Instants are CLOCK_MONOTONIC nanoseconds. Nothing here opens a file.

mod apps;
mod cadence;
mod capture;
mod error;
mod history;
mod ids;
mod jank_types;
mod judge;
mod layers;
mod left_out;
mod merge;
mod parse;
mod role;
mod runs;
mod slice;
mod statistics;
mod time;
mod timeline;
mod totals;
mod traced;
mod units;

pub use cadence::ramp;
pub use capture::{
    ATTACHMENT, Boundary, Capture, Closed, FrameStats, Gap, Layer, LeftOut, MarkedFrame, NOTES,
    Reason, STARTUP_SECTION, SchedEvent, SchedKind, Slice, Summary, TimedFunction,
};
pub use error::Error;
pub use history::History;
pub use ids::{Pid, Tid};
pub use jank_types::JankTypes;
pub use judge::judge_marked;
pub use layers::layers_of;
#[cfg(feature = "perfetto")]
pub use parse::perfetto;
pub use statistics::{Histogram, PERCENTILES, Rate, Statistics};
pub use time::Time;
pub use timeline::{
    Cause, Causes, DrawingProcess, Frame, Rules, Section, Source, Startup, StartupKind, Target,
    Timeline, Wanted, Who, Work,
};
pub use totals::{Total, section_stem};
pub use traced::{
    BINDER_REPLY, BINDER_TRANSACTION, BinderCall, TimelineFrame, Track, TrackKind,
    UninterruptibleWait,
};
