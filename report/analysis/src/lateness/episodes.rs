//! What is found out about frames from their times alone.

use std::ops::Range;
use std::sync::Arc;

use frameperf_profile::Time;

use crate::answer::FindingKind;

/// Frames that are explained together: one hitch, or a part of a slow stretch.
#[derive(Debug, Clone)]
pub struct Episode {
    pub kind: FindingKind,
    /// Their indices in order, each with its late nanoseconds.
    pub frames: Vec<(usize, f64)>,
    /// How much longer than their reference they are on average, however little of it counts.
    pub excess: f64,
    /// The indices of the frames that show what is usual.
    pub reference: Arc<[usize]>,
    /// The time between the frame's end and the next one's start, in place of the frame.
    pub is_gap: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Standing {
    /// Longer than others of the run.
    Late,
    /// Fit to be compared with.
    Ordinary,
    #[default]
    Neither,
}

#[derive(Debug, Default)]
pub struct Lateness {
    /// A janky frame that is not late has one too, with no late time.
    pub episodes: Vec<Episode>,
    /// The time that has samples, which takes a pass over all of them to find.
    pub sampled: Range<Time>,
    /// By frame.
    pub standings: Vec<Standing>,
    /// By frame: when the next one of its loop starts.
    pub next_starts: Vec<Time>,
    /// The long frames with which a program began, and their time beyond typical ones.
    pub start_up: Vec<(usize, f64)>,
    /// Typical frames that miss 60 Hz, where nothing says what they aim for.
    pub without_budget: Option<Episode>,
}
