//! Totals, in the terms of Android's own summaries.

use std::collections::BTreeMap;

use crate::timeline::{Cause, Frame, Source, Timeline};
use crate::units::MS;

/// The percentiles that Android prints.
pub const PERCENTILES: [u32; 4] = [50, 90, 95, 99];

pub(crate) const JANKY_LEGACY: &str = "Janky frames (legacy)";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statistics {
    pub total: u64,
    pub janky: u64,
    pub janky_legacy: Option<u64>,
    pub exempt: u64,
    /// Milliseconds by percentile.
    pub percentiles: BTreeMap<u32, u32>,
    pub histogram: Histogram,
    pub gpu_histogram: Histogram,
    /// The causes that the source can tell, with the frames that had each.
    pub causes: Vec<(Cause, u64)>,
    /// The median budget in nanoseconds, or 0.
    pub budget: u64,
}

impl Statistics {
    pub fn janky_percent(&self) -> f64 {
        self.percent(self.janky)
    }

    pub fn percent(&self, frames: u64) -> f64 {
        100.0 * frames as f64 / self.total.max(1) as f64
    }
}

/// Frames by the label of their bucket, in milliseconds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Histogram(pub BTreeMap<u32, u64>);

impl Histogram {
    /// The label of Android's bucket for a frame time.
    pub fn bucket(nanoseconds: u64) -> u32 {
        match (nanoseconds / MS).min(4950) as u32 {
            ms @ ..32 => ms.max(5),
            ms @ 32..48 => ms / 2 * 2,
            48..52 => 48,
            ms @ 52..136 => ms / 4 * 4 + 1,
            ms => (ms / 50 * 50).max(150),
        }
    }

    pub fn add(&mut self, bucket: u32, frames: u64) {
        let count = self.0.entry(bucket).or_default();
        *count = count.saturating_add(frames);
    }

    /// Android's way: counted from the slowest bucket down, without interpolation.
    pub fn percentiles(&self) -> BTreeMap<u32, u32> {
        let total: u128 = self.0.values().map(|&count| u128::from(count)).sum();
        let at = |percent: u32| {
            let wanted = total - u128::from(percent) * total / 100;
            let mut seen = 0;
            let (&bucket, _) = self.0.iter().rev().find(|&(_, &count)| {
                seen += u128::from(count);
                seen >= wanted.max(1)
            })?;
            Some((percent, bucket))
        };
        PERCENTILES.into_iter().filter_map(at).collect()
    }
}

impl Timeline {
    pub fn statistics(&self) -> Statistics {
        let count = |test: &dyn Fn(&Frame) -> bool| {
            self.frames.iter().filter(|frame| test(frame)).count() as u64
        };
        let mut histogram = Histogram::default();
        // Android times its exempt frames. A pause or an unfinished frame has no frame time.
        let is_timed = |it: &&Frame| !it.is_exempt || self.source == Source::Framestats;
        for frame in self.frames.iter().filter(is_timed) {
            histogram.add(Histogram::bucket(frame.duration()), 1);
        }
        let known: &[Cause] = match self.source {
            Source::Framestats => &Cause::ALL,
            Source::Atrace => &[
                Cause::SlowUiThread,
                Cause::SlowBitmapUploads,
                Cause::SlowDraw,
            ],
            _ => &[],
        };
        let with = |&cause: &Cause| (cause, count(&|it| it.causes.contains(cause)));
        let has_legacy = self.frames.iter().any(|it| it.is_janky_legacy.is_some());
        Statistics {
            total: self.frames.len() as u64,
            janky: count(&|it| it.is_janky),
            janky_legacy: has_legacy.then(|| count(&|it| it.is_janky_legacy == Some(true))),
            exempt: count(&|it| it.is_exempt),
            percentiles: histogram.percentiles(),
            histogram,
            gpu_histogram: Histogram::default(),
            causes: known.iter().map(with).collect(),
            budget: median(self.frames.iter().map(|it| it.budget)).unwrap_or(0),
        }
    }
}

pub(crate) fn median(values: impl IntoIterator<Item = u64>) -> Option<u64> {
    let mut values: Vec<u64> = values.into_iter().collect();
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable(middle).1)
}
