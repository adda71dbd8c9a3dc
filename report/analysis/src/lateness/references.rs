//! Picks the frames that late ones are compared with.

use std::ops::Range;
use std::sync::Arc;

use frameperf_profile::{Frame, Profile, Time};

/// Late frames that lie close together share one reference of twice so many frames.
const STRIDE: usize = 32;
const ENOUGH_BASELINE_FRAMES: usize = 20;

pub struct References {
    /// Each one's place in its loop, and its index.
    frames: Vec<(usize, usize)>,
    windows: Vec<Option<Arc<[usize]>>>,
}

impl References {
    pub fn new(
        profile: &Profile,
        sampled: &Range<Time>,
        frames: impl Iterator<Item = (usize, usize)>,
    ) -> Self {
        let frame = |it: &(usize, usize)| &profile.timeline.frames[it.1];
        let mut frames =
            Vec::from_iter(frames.filter(|it| was_sampled(profile, sampled, frame(it))));
        keep_baseline(profile, &mut frames, frame);
        Self {
            windows: vec![None; frames.len() / STRIDE + 2],
            frames,
        }
    }

    /// Their indices.
    pub fn near(&mut self, place: usize) -> Arc<[usize]> {
        let window = (self.frames.partition_point(|it| it.0 < place) + STRIDE / 2) / STRIDE;
        let last = self.frames.len().saturating_sub(2 * STRIDE);
        let near = self.frames[(window.saturating_sub(1) * STRIDE).min(last)..].iter();
        let indices = || near.take(2 * STRIDE).map(|it| it.1).collect();
        self.windows[window].get_or_insert_with(indices).clone()
    }
}

/// Whether a frame fell in the `sampled` time, and lost nothing.
pub fn was_sampled(profile: &Profile, sampled: &Range<Time>, frame: &Frame) -> bool {
    let is_during = |pause: &Range<Time>| pause.start <= frame.start && frame.end <= pause.end;
    !frame.is_damaged
        && frame.start < sampled.end
        && frame.end > sampled.start
        && profile.thinning.kept_after(frame.start) >= frame.duration()
        && !profile.pauses.iter().any(is_during)
}

/// `--keep` also holds janky frames' neighbours, which may be unlike other smooth frames.
pub fn keep_baseline<'a, T>(
    profile: &Profile,
    items: &mut Vec<T>,
    frame: impl Fn(&T) -> &'a Frame,
) {
    let is_baseline = |it: &T| profile.thinning.weight_at(frame(it).start) > 1;
    if items.iter().filter(|it| is_baseline(it)).count() >= ENOUGH_BASELINE_FRAMES {
        items.retain(is_baseline);
    }
}
