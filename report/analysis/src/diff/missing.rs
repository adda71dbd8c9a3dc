//! What a recording is known to lack, so that it is not taken for time saved.
//!
//! Where the recording counts what is missing, amounts are scaled up by it. Nothing says which
//! functions it belonged to, so that doubt is kept as well.

use std::ops::Range;

use frameperf_frames::{Gap, Source};
use frameperf_profile::{Completeness, Event, Id, Profile, Time};
use rustc_hash::FxHashMap;

use super::sum::Sum;
use crate::select::Selected;

/// The kernel throttles an event until its next tick, which is at most this many nanoseconds away.
const LONGEST_TICK: f64 = 1e7;
/// The standard error of an estimated number of frames or calls, as a part of that number.
const GUESS_ERROR: f64 = 0.25;
/// Frames in a gap may come this much slower than the others without hiding a long one.
const SLOWER_IN_GAP: f64 = 1.1;

/// Amounts are sample weights.
pub(super) struct MissingSamples {
    /// All samples of the event, selected or not.
    pub recorded: Sum,
    pub is_all_selected: bool,
    /// What amounts are multiplied by to make up for lost samples.
    pub factor: f64,
    /// The most that throttling can have cost. The kernel does not count those samples.
    pub throttled: f64,
    /// The part of the selected amount whose stacks lack their outer callers.
    pub cut_share: f64,
}

impl MissingSamples {
    pub fn none() -> Self {
        Self {
            recorded: Sum::default(),
            is_all_selected: true,
            factor: 1.0,
            throttled: 0.0,
            cut_share: 0.0,
        }
    }

    pub fn of(selected: &Selected, event: Id<Event>) -> Self {
        let profile = selected.profile;
        let of_event = || selected.rows().iter().filter(|it| it.event == event);
        let recorded: Sum = of_event().map(|it| Sum::of(it.weight as f64)).sum();
        let arrived = profile.samples.len() as f64 + profile.thinning.left_out as f64;
        let (mut amount, mut cut) = (0.0, 0.0);
        for sample in selected.samples() {
            amount += sample.weight as f64;
            if let Completeness::Cut | Completeness::Broken = sample.completeness {
                cut += sample.weight as f64;
            }
        }
        let per_nanosecond = match selected.event_table()[event].counts_time {
            true => 1.0,
            false => recorded.amount / length(profile.sampled_span()).max(1.0),
        };
        Self {
            recorded,
            is_all_selected: of_event().count() == selected.len(),
            factor: 1.0 + profile.losses.samples as f64 / arrived,
            throttled: profile.losses.throttles as f64 * LONGEST_TICK * per_nanosecond,
            cut_share: cut / amount.max(1.0),
        }
    }

    pub fn lost(&self) -> f64 {
        self.recorded.amount * (self.factor - 1.0)
    }
}

/// The smooth frames that `record --keep` kept, each of which stands for many.
///
/// Their samples come a frame at a time. For a function that runs in only some frames, the error
/// is then set by the number of frames and not by that of samples.
#[derive(Default)]
pub(super) struct KeptFrames {
    /// By leaf function, how many times the variance between frames exceeds that of its samples.
    dispersions: FxHashMap<usize, f64>,
    /// The mean weight of all of one frame's samples, or 0.
    pub weight: f64,
}

impl KeptFrames {
    pub fn of(selected: &Selected) -> Self {
        let profile = selected.profile;
        if profile.thinning.left_out == 0 {
            return Self::default();
        }
        let mut frames: FxHashMap<usize, f64> = FxHashMap::default();
        let mut leaves: FxHashMap<usize, (Sum, FxHashMap<usize, f64>)> = FxHashMap::default();
        for (sample, leaf) in selected.samples_and_leaves() {
            if profile.thinning.weight_at(sample.time) > 1 {
                let frame = (profile.timeline.frames).partition_point(|it| it.start <= sample.time);
                let weight = sample.weight as f64;
                let (samples, by_frame) = leaves.entry(leaf.index()).or_default();
                *samples += Sum::of(weight);
                *by_frame.entry(frame).or_default() += weight;
                *frames.entry(frame).or_default() += weight;
            }
        }
        let count = frames.len().max(1) as f64;
        let dispersions = leaves.into_iter().map(|(leaf, (samples, by_frame))| {
            let squares: f64 = by_frame.values().map(|amount| amount * amount).sum();
            let variance = squares - samples.amount.powi(2) / count;
            (leaf, (variance / samples.squares).max(1.0))
        });
        Self {
            dispersions: dispersions.collect(),
            weight: frames.values().sum::<f64>() / count,
        }
    }

    pub fn dispersion(&self, leaf: usize) -> f64 {
        self.dispersions.get(&leaf).copied().unwrap_or(1.0)
    }
}

/// What a count is multiplied by to include those that were not seen.
#[derive(Clone, Copy)]
pub(super) struct Correction {
    pub factor: f64,
    /// The standard error of the result, as a part of it.
    pub error: f64,
}

impl Correction {
    pub const NONE: Self = Self::counted(0.0);

    const fn counted(unseen_per_seen: f64) -> Self {
        Self {
            factor: 1.0 + unseen_per_seen,
            error: 0.0,
        }
    }

    fn estimated(unseen_per_seen: f64) -> Self {
        Self {
            factor: 1.0 + unseen_per_seen,
            error: GUESS_ERROR * unseen_per_seen / (1.0 + unseen_per_seen),
        }
    }

    /// For a count that is only likely to have lost the same share.
    pub fn as_estimate(self) -> Self {
        Self::estimated(self.factor - 1.0)
    }

    /// Each frame and section is two markers. Those that were lost are taken to be like the rest.
    pub fn for_markers(profile: &Profile) -> Self {
        let capture = &profile.capture;
        let seen = 2 * (capture.marked_frames.len() + profile.timeline.sections.len());
        Self::estimated(capture.overflowed_markers as f64 / seen.max(1) as f64)
    }
}

/// Frames that were drawn and not seen.
pub(super) struct MissingFrames {
    pub correction: Correction,
    /// Nanoseconds of the gaps that their frames do not account for, where a long one could hide.
    pub spare_time: f64,
    pub is_any: bool,
}

impl MissingFrames {
    pub fn within(profile: &Profile, window: &Range<Time>) -> Self {
        let (timeline, capture) = (&profile.timeline, &profile.capture);
        let gaps: Vec<&Gap> = match timeline.source {
            _ if timeline.gaps == 0 => Vec::new(),
            Source::Presents => capture.layers.iter().flat_map(|it| &it.gaps).collect(),
            _ => capture.gaps.iter().collect(),
        };
        let gap_time = |span: &Range<Time>| -> f64 {
            let inside =
                |gap: &&Gap| length(span.start.max(Time(gap.start))..span.end.min(Time(gap.end)));
            gaps.iter().map(inside).sum()
        };
        let is_seen = |start: &Time| window.contains(start);
        let starts = Vec::from_iter(timeline.frames.iter().map(|it| it.start).filter(is_seen));
        let seen = starts.len().max(1) as f64;
        let span = *starts.first().unwrap_or(&Time::ZERO)..*starts.last().unwrap_or(&Time::ZERO);
        let interval = ((length(span.clone()) - gap_time(&span)) / seen).max(1.0);
        let lost = timeline.lost_frames as f64;
        let (all_gaps, selected_gaps) = (gap_time(&Time::ALL), gap_time(window));

        let mut spare_time = 0.0;
        let correction = if lost > 0.0 && all_gaps > 0.0 {
            let lost = lost * selected_gaps / all_gaps;
            let needed = SLOWER_IN_GAP * interval * (lost + gaps.len() as f64);
            spare_time = (selected_gaps - needed).max(0.0);
            Correction::counted(lost / seen)
        } else if lost > 0.0 {
            Correction::counted(lost / timeline.frames.len().max(1) as f64)
        } else if all_gaps > 0.0 && starts.len() > 1 {
            Correction::estimated(selected_gaps / interval / seen)
        } else if matches!(timeline.source, Source::Markers | Source::FrameFunction) {
            Correction::for_markers(profile)
        } else {
            Correction::NONE
        };
        Self {
            correction,
            spare_time,
            is_any: correction.factor > 1.0 || selected_gaps > 0.0,
        }
    }
}

fn length(span: Range<Time>) -> f64 {
    (span.end - span.start) as f64
}
