//! When a fetched recording's samples were taken, and on which clock.

use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::Result;
use frameperf_perfdata::{AttrFlag, Record, Recording};

/// The device's number for it, whatever this machine runs.
const CLOCK_MONOTONIC: i32 = 1;

/// `None` without samples, or if they are on another clock, of which reports warn.
pub(crate) fn sampled_span(path: &Path) -> Result<Option<RangeInclusive<u64>>> {
    let recording = Recording::open(path)?;
    let (mut first, mut last) = (u64::MAX, 0);
    // What keeps the samples from being read is told later.
    let _ = recording.read(|_, record| {
        if let Record::Sample(sample) = record {
            (first, last) = (first.min(sample.stamp.time), last.max(sample.stamp.time));
        }
    });
    Ok((is_monotonic(&recording) && first <= last).then_some(first..=last))
}

pub(crate) fn is_monotonic(recording: &Recording) -> bool {
    let attr = &recording.events()[0].attr;
    attr.flag(AttrFlag::UseClockid) && attr.clockid() == CLOCK_MONOTONIC
}
