//! All that is found out about a selection's frames. Times are nanoseconds unless named `ms`.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use frameperf_profile::{Frame, Function, Id, Thread};

use super::cause::Cause;
use super::verdict::{Kind, Verdict};
use crate::attribution::FrameThread;
use crate::statistics::Interval;

pub const NO_STATES_HINT: &str = "record with thread states, which come with frames or --trace-offcpu, to learn whether a slow stretch was busy, blocked or starved";

#[derive(Debug, Default)]
pub struct Findings {
    /// The chosen late frames by cause, the most late time first.
    pub ranked: Vec<Finding>,
    /// The janky frames that reach into the selected time, chosen or not, in order.
    pub late_frames: Vec<LateFrame>,
    /// The functions that made the chosen frames late, worst first.
    pub culprits: Vec<Culprit>,
    /// What to say if there are none.
    pub why_no_culprit: &'static str,
    /// How many janky frames were compared with how many smooth ones.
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
    /// The names of the threads that were busy, blocked or starved.
    pub threads: Vec<String>,
    /// Their numbers.
    pub frames: Vec<u32>,
    pub late: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum FindingKind {
    Hitch,
    /// Half a second or more without a frame.
    Freeze,
}

impl FindingKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Hitch => "hitch",
            Self::Freeze => "freeze",
        }
    }
}

#[derive(Debug)]
pub struct LateFrame {
    pub number: u32,
    /// Its length beyond that of a typical smooth frame.
    pub late: u64,
    pub cause: Cause,
    /// The first is the function that the cause names.
    pub culprits: Vec<Culprit>,
    pub verdict: Option<Verdict>,
}

/// A function that janky frames spend more time in, or wait longer for, than smooth ones. Times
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

    /// The late frames that [`Self::ranked`] holds, in order.
    pub fn chosen_frames(&self) -> Vec<&LateFrame> {
        let mut numbers = Vec::from_iter(self.ranked.iter().flat_map(|it| &it.frames));
        numbers.sort_unstable();
        let all = self.late_frames.iter();
        all.filter(|it| numbers.binary_search(&&it.number).is_ok())
            .collect()
    }

    /// How many of the chosen frames have each verdict, and its time, the most frequent first.
    pub fn verdict_counts(&self) -> Vec<(Kind, usize, u64)> {
        let mut kinds: BTreeMap<Kind, (usize, u64)> = BTreeMap::new();
        for verdict in self
            .chosen_frames()
            .iter()
            .filter_map(|it| it.verdict.as_ref())
        {
            let (count, time) = kinds.entry(verdict.kind).or_default();
            (*count, *time) = (*count + 1, time.saturating_add(verdict.time));
        }
        let mut kinds = Vec::from_iter(kinds.into_iter().map(|(kind, it)| (kind, it.0, it.1)));
        kinds.sort_by_key(|it| Reverse(it.1));
        kinds
    }
}
