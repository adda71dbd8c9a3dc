//! The janky frames of a selection, set against its smooth ones.

use frameperf_profile::{Frame, Profile};

const ENOUGH_BASELINE_FRAMES: usize = 20;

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
