//! Totals, in the terms of Android's own summaries, and exactly where single frames are known.

use std::collections::BTreeMap;

use crate::timeline::{Cause, Frame, Source, Timeline};
use crate::units::{MS, SECOND};

/// The percentiles that Android prints.
pub const PERCENTILES: [u32; 4] = [50, 90, 95, 99];

pub(crate) const JANKY_LEGACY: &str = "Janky frames (legacy)";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statistics {
    pub total: u64,
    pub janky: u64,
    pub janky_legacy: Option<u64>,
    pub exempt: u64,
    /// Android's buckets by percentile, in milliseconds.
    pub percentiles: BTreeMap<u32, u32>,
    /// Frame times by percentile, in nanoseconds. Empty for a device's own counts.
    pub exact_percentiles: BTreeMap<u32, u64>,
    pub rate: Option<Rate>,
    pub histogram: Histogram,
    pub gpu_histogram: Histogram,
    /// The causes that the source can tell, with the frames that had each.
    pub causes: Vec<(Cause, u64)>,
    /// FrameTimeline's, with the frames that had each. A frame may have several.
    pub jank_types: BTreeMap<&'static str, u64>,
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

/// How fast frames followed each other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate {
    /// The sum of the frames' intervals, in nanoseconds.
    pub time: u64,
    pub average_fps: f64,
    /// The 1% low: the average over the hundredth of the frames with the longest intervals.
    pub low_fps: f64,
}

impl Rate {
    fn of(mut intervals: Vec<u64>) -> Option<Self> {
        intervals.sort_unstable();
        let sum = |times: &[u64]| times.iter().copied().fold(0, u64::saturating_add);
        let fps = |times: &[u64]| times.len() as f64 * SECOND as f64 / sum(times) as f64;
        let time = sum(&intervals);
        (time > 0).then(|| Self {
            time,
            average_fps: fps(&intervals),
            low_fps: fps(&intervals[intervals.len() * 99 / 100..]),
        })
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
        self.statistics_of(|_| true)
    }

    /// Of the frames that `counts` keeps.
    pub fn statistics_of(&self, counts: impl Fn(&Frame) -> bool) -> Statistics {
        let frames = Vec::from_iter(self.frames.iter().filter(|it| counts(it)));
        let count =
            |test: &dyn Fn(&Frame) -> bool| frames.iter().filter(|it| test(it)).count() as u64;
        // Android times its exempt frames. An idle pause or an unfinished frame has no frame time.
        let is_timed =
            |it: &&&Frame| !it.is_exempt || self.source == Source::Framestats && !it.is_polled;
        let timed = || frames.iter().filter(is_timed);
        let mut durations = Vec::from_iter(timed().map(|it| it.duration()));
        durations.sort_unstable();
        let mut histogram = Histogram::default();
        (durations.iter()).for_each(|&it| histogram.add(Histogram::bucket(it), 1));
        let exact = |at: u32| Some((at, *durations.get(durations.len() * at as usize / 100)?));
        let intervals = timed().map(|it| it.interval.unwrap_or(it.end - it.start));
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
        let mut jank_types = BTreeMap::new();
        for types in frames.iter().filter_map(|it| it.jank_types) {
            (types.names()).for_each(|name| *jank_types.entry(name).or_default() += 1);
        }
        Statistics {
            total: frames.len() as u64,
            janky: count(&|it| it.is_janky),
            janky_legacy: has_legacy.then(|| count(&|it| it.is_janky_legacy == Some(true))),
            exempt: count(&|it| it.is_exempt),
            percentiles: histogram.percentiles(),
            exact_percentiles: PERCENTILES.into_iter().filter_map(exact).collect(),
            rate: Rate::of(intervals.collect()),
            histogram,
            gpu_histogram: Histogram::default(),
            causes: known.iter().map(with).collect(),
            jank_types,
            budget: median(frames.iter().map(|it| it.budget)).unwrap_or(0),
        }
    }
}

pub(crate) fn median(values: impl IntoIterator<Item = u64>) -> Option<u64> {
    let mut values: Vec<u64> = values.into_iter().collect();
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable(middle).1)
}
