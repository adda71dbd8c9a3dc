//! Which code made frames late.
//!
//! [`attribution`] gives each sample to at most one frame, [`tally`] adds them up by frame and
//! function, [`evidence`] decides what is more than chance, and [`blame`] picks whom to name.
//! [`onset`] withdraws a name where the work may be a neighbouring frame's.

mod attribution;
mod blame;
mod calls;
mod evidence;
mod inference;
pub mod interval;
mod onset;
mod tally;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

use frameperf_frames::Frame;

pub(crate) use self::attribution::{Attribution, RENDER_THREAD};
use self::blame::Blame;
pub use self::evidence::MIN_SMOOTH_FRAMES;
pub use self::inference::{FrameThread, ThreadChoice};
use self::interval::Interval;
use crate::Selected;
use crate::profile::{Function, Id, Thread};

const ENOUGH_BASELINE_FRAMES: usize = 20;

/// A function that janky frames spend more time in than smooth ones. Times include its callees,
/// except those that rank as culprits themselves.
#[derive(Debug, Clone, Copy)]
pub struct Culprit {
    pub function: Id<Function>,
    pub thread: Id<Thread>,
    /// Over all the frames in question.
    pub excess_ms: f64,
    /// The 95% interval of `excess_ms`.
    pub interval_ms: Interval,
    pub ms_per_janky_frame: f64,
    pub ms_per_smooth_frame: f64,
    /// How many of the frames in question it made late.
    pub frames: usize,
}

/// The janky frames of a selection, set against its smooth ones.
pub struct Jank<'a> {
    selected: Selected<'a>,
    /// Indices of the frames that were sampled.
    janky: Vec<usize>,
    smooth: Vec<usize>,
    /// For each frame, what a nanosecond in it adds to an excess.
    signs: Vec<f64>,
    blame: OnceLock<Blame<'a>>,
}

impl<'a> Jank<'a> {
    /// `None` without frames. A selection of frames does not take the smooth ones away as a measure.
    pub fn of(selected: &Selected<'a>) -> Option<Self> {
        let frames = &selected.profile.timeline.frames;
        if frames.is_empty() {
            return None;
        }
        let (janky, mut smooth): (Vec<usize>, Vec<usize>) = (0..frames.len())
            .filter(|&index| !frames[index].is_exempt && selected.covers(&frames[index]))
            .filter(|&index| frames[index].is_janky || !frames[index].is_unfinished)
            .partition(|&index| frames[index].is_janky);
        // `--keep` also holds janky frames' neighbours, which may be unlike other smooth frames.
        let thinning = &selected.profile.thinning;
        let is_baseline = |&index: &usize| thinning.weight_at(frames[index].start) > 1;
        if smooth.iter().filter(|it| is_baseline(it)).count() >= ENOUGH_BASELINE_FRAMES {
            smooth.retain(is_baseline);
        }
        let mut signs = vec![0.0; frames.len()];
        janky.iter().for_each(|&index| signs[index] = 1.0);
        let smooth_sign = -(janky.len() as f64) / smooth.len() as f64;
        smooth.iter().for_each(|&index| signs[index] = smooth_sign);
        Some(Self {
            selected: selected.with_any_frame(),
            janky,
            smooth,
            signs,
            blame: OnceLock::new(),
        })
    }

    /// The janky frames that were sampled.
    pub fn janky_frames(&self) -> impl ExactSizeIterator<Item = &'a Frame> + '_ {
        let frames = &self.selected.profile.timeline.frames;
        self.janky.iter().map(|&index| &frames[index])
    }

    pub fn smooth_frame_count(&self) -> usize {
        self.smooth.len()
    }

    /// The threads that count for frames whose source does not name any.
    pub fn threads(&self) -> &[FrameThread] {
        &self.selected.attribution().threads
    }

    /// The frame that a sample worked on: only a frame's own threads and phases count.
    pub fn frame_of(&self, sample_index: usize) -> Option<&'a Frame> {
        let index = self.selected.attribution().frame_of(sample_index)?;
        Some(&self.selected.profile.timeline.frames[index])
    }

    /// Signed nanoseconds. Summed over any set of samples, it is that set's excess in janky frames.
    pub fn excess_of(&self, sample_index: usize) -> f64 {
        let attribution = self.selected.attribution();
        let frame = attribution.frame_of(sample_index);
        frame.map_or(0.0, |frame| {
            self.signs[frame] * attribution.nanoseconds(sample_index)
        })
    }

    /// Whether a sum of [`Self::excess_of`] stands out from sampling error, at one chance in 1000.
    pub fn is_significant(&self, sum: f64, sum_of_squares: f64) -> bool {
        self.smooth.len() >= MIN_SMOOTH_FRAMES && sum.abs() > 3.29 * sum_of_squares.sqrt()
    }

    /// The run's culprits, worst first.
    pub fn culprits(&self) -> Vec<Culprit> {
        self.blame().culprits().to_vec()
    }

    /// The culprits of one janky frame, worst first.
    pub fn culprits_of(&self, frame: &Frame) -> Vec<Culprit> {
        let frames = &self.selected.profile.timeline.frames;
        match self
            .janky
            .binary_search_by_key(&frame.number, |&index| frames[index].number)
        {
            Ok(position) => self.blame().of_frame(self.janky[position]),
            Err(_) => Vec::new(),
        }
    }

    fn blame(&self) -> &Blame<'a> {
        self.blame
            .get_or_init(|| Blame::new(&self.selected, &self.janky, &self.smooth))
    }
}
