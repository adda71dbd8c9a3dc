//! Frame timing, from the bytes of a dump to a verdict on each frame.
//!
//! A [`Capture`] holds what was observed and is what recordings store. A [`Timeline`] is a capture
//! judged by [`Rules`]. Instants are CLOCK_MONOTONIC nanoseconds. Nothing here does I/O.

mod apps;
mod cadence;
mod capture;
mod history;
mod judge;
mod layers;
mod left_out;
mod merge;
mod parse;
mod role;
mod runs;
mod statistics;
mod timeline;
mod totals;

pub use capture::{
    ATTACHMENT, Boundary, Capture, Closed, FrameStats, Gap, Layer, MarkedFrame, NOTES, SchedEvent,
    SchedKind, Slice, Summary, TimedFunction,
};
pub use history::History;
pub use layers::layers_of;
pub use left_out::{LeftOut, Reason};
pub use statistics::{Histogram, PERCENTILES, Statistics};
pub use timeline::{Cause, Causes, Frame, Rules, Section, Source, Timeline, Who, Work};
pub use totals::Total;

/// Nanoseconds in a millisecond.
const MS: u64 = 1_000_000;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "not frame data: {0}; give the output of `dumpsys gfxinfo PKG framestats`, `dumpsys \
         graphicsstats`, `dumpsys SurfaceFlinger --latency LAYER` or `atrace`"
    )]
    Unrecognised(&'static str),
    #[error("{0}")]
    DumpFailed(String),
    #[error("the compressed trace {0}: capture it again, with `adb exec-out` or without -z")]
    Compressed(&'static str),
    #[error("the stored frame data is damaged ({0}): record again")]
    Damaged(#[from] prost::DecodeError),
}
