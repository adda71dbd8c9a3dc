//! The janky frames of a selection, set against its smooth ones.

use frameperf_profile::{Frame, Profile};

use crate::aggregate::Weight;
use crate::attribution::nanoseconds;
use crate::select::Selected;
use crate::statistics::MIN_SMOOTH_FRAMES;

const ENOUGH_BASELINE_FRAMES: usize = 20;
/// So many standard errors are reached by chance once in 1000 times.
const SIGNIFICANT: f64 = 3.29;

/// Indices of frames, in order.
pub(crate) struct Comparison {
    pub janky: Vec<usize>,
    pub smooth: Vec<usize>,
}

impl Comparison {
    pub fn of(profile: &Profile, takes_part: impl Fn(&Frame) -> bool) -> Self {
        let frames = &profile.timeline.frames;
        let (janky, mut smooth): (Vec<usize>, Vec<usize>) = (0..frames.len())
            .filter(|&index| !frames[index].is_exempt && takes_part(&frames[index]))
            .filter(|&index| frames[index].is_janky || !frames[index].is_unfinished)
            .partition(|&index| frames[index].is_janky);
        // `--keep` also holds janky frames' neighbours, which may be unlike other smooth frames.
        let thinning = &profile.thinning;
        let is_baseline = |&index: &usize| thinning.weight_at(frames[index].start) > 1;
        if smooth.iter().filter(|it| is_baseline(it)).count() >= ENOUGH_BASELINE_FRAMES {
            smooth.retain(is_baseline);
        }
        Self { janky, smooth }
    }
}

/// Measures the time that any set of samples took in janky frames beyond smooth ones.
pub struct Excess {
    /// By row, in signed nanoseconds.
    of_rows: Vec<f64>,
    /// 1 for an event that counts time.
    nanoseconds_per_event: f64,
}

impl Excess {
    /// `None` unless both janky and smooth frames are selected: against nothing, as under
    /// `--frames janky`, steady work would all look like excess. The samples must be of one event.
    pub fn of(selected: &Selected) -> Option<Self> {
        let Comparison { janky, smooth } =
            Comparison::of(selected.profile, |it| selected.covers(it));
        if selected.chosen_frames().is_some()
            || janky.is_empty()
            || smooth.len() < MIN_SMOOTH_FRAMES
        {
            return None;
        }
        // What a nanosecond in each frame adds to an excess.
        let mut signs = vec![0.0; selected.profile.timeline.frames.len()];
        janky.iter().for_each(|&index| signs[index] = 1.0);
        let smooth_sign = -(janky.len() as f64) / smooth.len() as f64;
        smooth.iter().for_each(|&index| signs[index] = smooth_sign);

        let times = nanoseconds(selected.profile, selected.event_table(), selected.rows());
        let mut of_rows = vec![0.0; times.len()];
        let (mut nanoseconds, mut events) = (0.0, 0.0);
        for index in selected.indices_with_any_leaf() {
            let (sample, time) = (selected.sample(index), f64::from(times[index]));
            let sign = match selected.wait_at(index) {
                Some(wait) => {
                    let parts = selected.attribution().parts(sample.thread, wait.clone());
                    let signed = parts.map(|it| signs[it.frame] * (it.end - it.start) as f64);
                    signed.sum::<f64>() / (wait.end - wait.start).max(1) as f64
                }
                None => selected.frame_of(index).map_or(0.0, |frame| signs[frame]),
            };
            of_rows[index] = sign * time;
            if sign > 0.0 {
                nanoseconds += time;
                events += sample.weight as f64;
            }
        }
        Some(Self {
            of_rows,
            nanoseconds_per_event: nanoseconds / f64::max(events, 1.0),
        })
    }

    /// In nanoseconds, if it is more than sampling error explains.
    pub fn significant(&self, weight: Weight) -> Option<f64> {
        let (excess, squares) = (weight.moments.excess, weight.moments.excess_squares);
        (excess > SIGNIFICANT * squares.sqrt()).then_some(excess)
    }

    /// How much of these samples' time is significant excess, from 0 to 1.
    pub fn part_of(&self, weight: Weight) -> Option<f64> {
        let time = weight.events as f64 * self.nanoseconds_per_event;
        self.significant(weight).map(|excess| excess / time)
    }
}

/// Samples as [`CallTree::with_moments`](crate::aggregate::CallTree::with_moments) takes them.
pub fn weighed_samples<'a>(
    indices: impl Iterator<Item = usize> + 'a,
    excess: Option<&'a Excess>,
    confidence: bool,
) -> impl Iterator<Item = (usize, Option<f64>)> + 'a {
    indices.map(move |index| {
        let excess = excess.map(|excess| excess.of_rows[index]);
        (index, excess.or(confidence.then_some(0.0)))
    })
}
