//! When a fetched recording's samples were taken, on which clock, and of which threads.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use frameperf_perfdata::{AttrFlag, Record, Recording, Sample};

/// The device's number for it, whatever this machine runs.
const CLOCK_MONOTONIC: i32 = 1;

#[derive(Default)]
pub(crate) struct Sampled {
    /// `None` without samples, or if they are on another clock, of which reports warn.
    pub span: Option<Range<u64>>,
    pub pids_by_tid: BTreeMap<u32, u32>,
}

impl Sampled {
    pub fn read(path: &Path) -> Result<Sampled> {
        let recording = Recording::open(path)?;
        let (mut first, mut last, mut pids_by_tid) = (u64::MAX, 0, BTreeMap::new());
        // What keeps the samples from being read is told later.
        let _ = recording.read(|_, record| {
            if let Record::Sample(Sample { stamp, .. }) = record {
                (first, last) = (first.min(stamp.time), last.max(stamp.time));
                pids_by_tid.insert(stamp.tid, stamp.pid);
            }
        });
        let is_known = is_monotonic(&recording) && first <= last;
        let span = is_known.then_some(first..last.saturating_add(1));
        Ok(Sampled { span, pids_by_tid })
    }

    /// All time, if the span is not known.
    pub fn time(&self) -> Range<u64> {
        self.span.clone().unwrap_or(0..u64::MAX)
    }

    pub fn overlaps(&self, start: u64, end: u64) -> bool {
        start < self.time().end && end >= self.time().start
    }
}

pub(crate) fn is_monotonic(recording: &Recording) -> bool {
    let attr = &recording.events()[0].attr;
    attr.flag(AttrFlag::UseClockid) && attr.clockid() == CLOCK_MONOTONIC
}
