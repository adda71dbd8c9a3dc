//! The figure behind the jank column and the flame graph's colours.

use std::ops::Range;

use frameperf_profile::{Profile, Sample, Tid, Time};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::aggregate::Weight;
use crate::attribution::nanoseconds;
use crate::lateness::{Standing, keep_baseline};
use crate::select::{Selected, cut};
use crate::statistics::MIN_SMOOTH_FRAMES;

/// So many standard errors are reached by chance once in 1000 times.
const SIGNIFICANT: f64 = 3.29;

/// Measures the time that any set of samples took in late frames beyond ordinary ones.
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
        if selected.chosen_frames().is_some() {
            return None;
        }
        let [janky, smooth] = [Standing::Late, Standing::Ordinary].map(|it| compared(selected, it));
        if janky.is_empty() || smooth.len() < MIN_SMOOTH_FRAMES {
            return None;
        }
        // What a nanosecond in each frame adds to an excess.
        let mut signs = vec![0.0; selected.profile.timeline.frames.len()];
        janky.iter().for_each(|&index| signs[index] = 1.0);
        let smooth_sign = -(janky.len() as f64) / smooth.len() as f64;
        smooth.iter().for_each(|&index| signs[index] = smooth_sign);

        let awaited = AwaitedWork::of(selected, &janky, &smooth);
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
                None => match selected.frame_of(index) {
                    Some(frame) => signs[frame],
                    None => awaited.sign(selected.profile, sample),
                },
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

/// The indices of the selected frames of one standing.
fn compared(selected: &Selected, standing: Standing) -> Vec<usize> {
    let (profile, standings) = (selected.profile, &selected.explanation().standings);
    let frames = &profile.timeline.frames;
    let mut indices = Vec::from_iter((0..frames.len()).filter(|&it| standings[it] == standing));
    indices.retain(|&it| selected.covers(&frames[it]));
    if standing == Standing::Ordinary {
        keep_baseline(profile, &mut indices, |&it| &frames[it]);
    }
    indices
}

/// What threads that late frames awaited do in ordinary frames, to which no sample of theirs belongs.
struct AwaitedWork {
    /// What each thread's time in an ordinary frame counts.
    signs: FxHashMap<Tid, f64>,
    smooth: Vec<Range<Time>>,
}

impl AwaitedWork {
    fn of(selected: &Selected, janky: &[usize], smooth: &[usize]) -> Self {
        let mut signs = FxHashMap::default();
        for frame in janky
            .iter()
            .filter_map(|it| selected.explanation().frames.get(it))
        {
            let awaited = frame.path.iter().filter(|it| it.link.is_some());
            for tid in FxHashSet::from_iter(awaited.map(|it| it.tid)) {
                *signs.entry(tid).or_default() -= 1.0 / smooth.len() as f64;
            }
        }
        let frames = smooth
            .iter()
            .map(|&it| &selected.profile.timeline.frames[it]);
        Self {
            signs,
            smooth: frames.map(|it| it.start..it.end).collect(),
        }
    }

    fn sign(&self, profile: &Profile, sample: Sample) -> f64 {
        let is_smooth = || {
            cut(&self.smooth, sample.time..sample.time + 1)
                .next()
                .is_some()
        };
        let sign = self.signs.get(&profile.threads[sample.thread].tid);
        sign.filter(|_| is_smooth()).copied().unwrap_or(0.0)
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
