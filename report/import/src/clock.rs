//! Whether times from elsewhere can be matched with the samples'.
//!
//! Frames, sections and JIT code are on CLOCK_MONOTONIC. Samples cannot be converted to it, since
//! no recorder stores its clock's offset, so what does not fit is refused or flagged here.

use std::ops::Range;

use frameperf_perfdata::{AttrFlag, Recording};
use frameperf_profile::Time;

use crate::runs::Run;

/// Linux's number for the clock, on every architecture.
const CLOCK_MONOTONIC: i32 = 1;

const OTHER_CLOCK: &str = "the samples are not on CLOCK_MONOTONIC as frames are; \
    record with frameperf, `simpleperf record --clockid monotonic` or `perf record -k mono`";

pub fn is_monotonic(recording: &Recording) -> bool {
    let mut attrs = recording.events().iter().map(|event| &event.attr);
    attrs.all(|attr| attr.flag(AttrFlag::UseClockid) && attr.clockid() == CLOCK_MONOTONIC)
}

/// Where the samples lie in time.
pub struct Clock<'a> {
    pub sampled: Range<Time>,
    pub is_monotonic: bool,
    pub runs: &'a [Run],
}

impl Clock<'_> {
    /// Why a dump with frames in this time cannot be joined.
    pub fn refusal(&self, frames: Range<Time>) -> Option<String> {
        if self.runs.iter().any(|it| it.moved > 0) {
            let why = "recordings that overlapped were moved in time, and its frames could be of \
                any of them; give the dump with its own recording alone";
            return Some(why.to_owned());
        }
        Some(format!("its frames {}", self.distance_to(frames)?))
    }

    /// The warning about the frames that were joined.
    pub fn doubt(&self, frames: Option<Range<Time>>) -> Option<String> {
        match frames.and_then(|it| self.distance_to(it)) {
            Some(distance) => Some(format!("the stored frames {distance}")),
            None if self.is_monotonic => None,
            None => Some(format!(
                "samples may be matched with the wrong frames: {OTHER_CLOCK}"
            )),
        }
    }

    /// How far `frames` lie from the samples and what to do about it, unless the two overlap.
    fn distance_to(&self, frames: Range<Time>) -> Option<String> {
        let samples = &self.sampled;
        let seconds = |nanoseconds: u64| nanoseconds as f64 / 1e9;
        let distance = if samples.is_empty() {
            return None;
        } else if frames.end < samples.start {
            format!(
                "end {:.3} s before the first sample",
                seconds(samples.start - frames.end)
            )
        } else if frames.start > samples.end {
            format!(
                "begin {:.3} s after the last sample",
                seconds(frames.start - samples.end)
            )
        } else {
            return None;
        };
        let remedy = if !self.is_monotonic {
            OTHER_CLOCK
        } else {
            "capture both in the same run"
        };
        Some(format!(
            "{distance}, so the clocks do not overlap: {remedy}"
        ))
    }
}
