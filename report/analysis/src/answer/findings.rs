//! All that is found out about a selection's frames. Times are nanoseconds unless named `ms`.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use frameperf_profile::{Frame, Function, Id, Thread};

use super::cause::{Cause, Part};
use super::verdict::{Kind, Verdict};
use crate::statistics::Interval;

pub const NO_STATES_HINT: &str = "record with thread states, which come with frames or --trace-offcpu, to learn whether a slow stretch was busy, blocked or starved";

#[derive(Debug, Default)]
pub struct Findings {
    /// The chosen late frames by cause, the most late time first.
    pub ranked: Vec<Finding>,
    /// The late or janky frames that reach into the selected time, chosen or not, in order.
    pub late_frames: Vec<LateFrame>,
    /// The numbers of the long frames with which the program began, which are no hitches.
    pub start_up: Vec<u32>,
    /// Their time beyond that of typical frames.
    pub start_up_time: u64,
    /// Where a typical frame spends its time, if it misses 60 Hz and no budget is known.
    pub typical_frame: Vec<(Cause, u64)>,
    /// The functions that made the chosen frames late, worst first.
    pub culprits: Vec<Culprit>,
    /// What to say if there are none.
    pub why_no_culprit: &'static str,
    /// How many late frames were compared with how many ordinary ones.
    pub compared: [usize; 2],
    /// The threads that count for frames whose source does not name any.
    pub frame_threads: Vec<FrameThread>,
    /// Without thread states there are no verdicts, and the only cause that shows is work.
    pub has_states: bool,
    /// On the selected sections, frames or range of time.
    pub selection: Option<Judged>,
    /// On each thread, the innermost section that had long been open when recording stopped.
    pub stuck_sections: Vec<Judged>,
    /// What the verdicts could not see, and how to get it.
    pub missing_evidence: Vec<String>,
}

/// Frames that were late for one cause.
#[derive(Debug)]
pub struct Finding {
    pub kind: FindingKind,
    pub cause: Cause,
    /// The names of the threads that took the time, and then of those that waited for them.
    pub threads: Vec<String>,
    /// Their numbers. A frame that was late for two causes is in two findings.
    pub frames: Vec<u32>,
    /// Its late time in each of them.
    pub frame_times: Vec<u64>,
    /// Whether these are pauses between presents, in which the app may as well have been idle.
    pub is_possible: bool,
    pub late: u64,
    /// They add up to `late`, in the order of [`Part::ALL`].
    pub parts: [u64; Part::ALL.len()],
    /// Of slow stretches: the lower frequency limits and the throttling that they coincide with.
    pub throttling: Vec<String>,
    /// Of a game that is too slow: where a typical frame spends its time, the most first.
    pub breakdown: Vec<(Cause, u64)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum FindingKind {
    /// Half a second or more without a frame.
    Freeze,
    /// A frame clearly longer than those around it.
    Hitch,
    /// A lasting drop from the pace of the run's faster part.
    Slowdown,
    /// The typical frame misses its budget.
    TooSlow,
}

impl Finding {
    /// The number of the frame that it made latest.
    pub fn worst_frame(&self) -> u32 {
        let frames = self.frame_times.iter().zip(&self.frames);
        frames.max().map_or(0, |it| *it.1)
    }
}

impl FindingKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Hitch => "hitch",
            Self::Freeze => "freeze",
            Self::Slowdown => "slowdown",
            Self::TooSlow => "too_slow",
        }
    }
}

#[derive(Debug)]
pub struct LateFrame {
    pub number: u32,
    /// Its length beyond its reference. A janky frame that is much like the others has none.
    pub late: u64,
    /// What took most of that, in the words of its finding.
    pub cause: Cause,
    /// Whether the selection chose it.
    pub is_chosen: bool,
    /// The first is the function that the cause names.
    pub culprits: Vec<Culprit>,
    /// `None` without thread states, and if the frame only sat out a turn.
    pub verdict: Option<Verdict>,
}

/// A function that late frames spend more time in, or wait longer for, than ordinary ones. Times
/// include its callees, except those that rank as culprits themselves.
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

/// A thread whose samples count for frames.
#[derive(Debug, Clone, Copy)]
pub struct FrameThread {
    pub thread: Id<Thread>,
    /// How many frames it runs ahead. `None`, taken as 0, where nothing shows it.
    pub lag: Option<f64>,
    pub is_chosen: bool,
    pub is_lag_chosen: bool,
}

/// A verdict on something other than one frame.
#[derive(Debug, Clone)]
pub struct Judged {
    /// Such as `section load`.
    pub subject: String,
    pub verdict: Verdict,
}

impl Findings {
    pub fn on(&self, frame: &Frame) -> Option<&LateFrame> {
        let place = self
            .late_frames
            .binary_search_by_key(&frame.number, |it| it.number);
        place.ok().map(|place| &self.late_frames[place])
    }

    pub fn chosen_frames(&self) -> impl Iterator<Item = &LateFrame> {
        self.late_frames.iter().filter(|it| it.is_chosen)
    }

    /// How many of the chosen frames have each verdict, and its time, the most frequent first.
    pub fn verdict_counts(&self) -> Vec<(Kind, usize, u64)> {
        let mut kinds: BTreeMap<Kind, (usize, u64)> = BTreeMap::new();
        for verdict in self.chosen_frames().filter_map(|it| it.verdict.as_ref()) {
            let (count, time) = kinds.entry(verdict.kind).or_default();
            (*count, *time) = (*count + 1, time.saturating_add(verdict.time));
        }
        let mut kinds = Vec::from_iter(kinds.into_iter().map(|(kind, it)| (kind, it.0, it.1)));
        kinds.sort_by_key(|it| Reverse(it.1));
        kinds
    }
}
