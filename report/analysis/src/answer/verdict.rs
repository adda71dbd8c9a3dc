//! Where the time of a frame, a section or a range went: busy, blocked or starved.

use std::ops::AddAssign;

use frameperf_profile::Tid;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Busy,
    Blocked,
    Starved,
    NotCpu,
    /// Most of the time in question has no state.
    Unknown,
    NeverEnded,
    /// Only smooth frames were selected.
    OnTime,
}

/// All times are nanoseconds.
#[derive(Debug, Clone)]
pub struct Verdict {
    pub kind: Kind,
    /// Of what never ended.
    pub last_state: Option<Kind>,
    /// The time that the verdict rests on, less that of a usual frame if `is_excess`.
    pub time: u64,
    pub is_excess: bool,
    /// The thread that spent most of that time.
    pub thread: String,
    pub times: Times,
    /// Part of the running time.
    pub kernel: u64,
    /// Whether `kernel` is only what user samples leave unexplained.
    pub is_kernel_inferred: bool,
    /// The part of the blocked time whose wake-up was not seen: it may include waiting for a CPU.
    pub without_wake_up: u64,
    /// These lists have the most time first, and leave out what usual frames have too.
    pub functions: Vec<Code>,
    pub waits: Vec<Wait>,
    /// Who was seen on the CPU that the thread waited for.
    pub rivals: Vec<Other>,
    /// The part of the runnable time in which nobody was seen there.
    pub without_rival: u64,
    pub slower_core: Option<Speed>,
    /// In kHz.
    pub lower_frequency: Option<Speed>,
    pub remark: Option<Remark>,
}

/// Why one frame's verdict does not show the cause that the findings give it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Remark {
    SatOutATurn,
    UnlikeItsStretch,
    NotFollowed,
}

impl Verdict {
    /// In place of a thread's name, where no thread had any extra time.
    pub(crate) const NO_THREAD: &str = "no recorded thread";

    /// The state that took the time, also for what never ended.
    pub fn state(&self) -> Kind {
        self.last_state.unwrap_or(self.kind)
    }
}

/// Nanoseconds that add up to the length of what was judged.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Times {
    pub running: u64,
    pub runnable: u64,
    pub blocked: u64,
    /// Waiting for the GPU or the display, or after the app's threads were done.
    pub display: u64,
    pub unknown: u64,
}

impl Times {
    pub fn parts(self) -> [(Kind, u64); 5] {
        [
            (Kind::Busy, self.running),
            (Kind::Starved, self.runnable),
            (Kind::Blocked, self.blocked),
            (Kind::NotCpu, self.display),
            (Kind::Unknown, self.unknown),
        ]
    }

    pub(crate) fn from_fn(part: impl Fn(usize) -> u64) -> Self {
        let [running, runnable, blocked, display, unknown] = std::array::from_fn(part);
        Self {
            running,
            runnable,
            blocked,
            display,
            unknown,
        }
    }

    pub fn total(self) -> u64 {
        self.parts()
            .iter()
            .fold(0, |sum, it| sum.saturating_add(it.1))
    }

    pub(crate) fn largest(self) -> (Kind, u64) {
        self.parts()
            .into_iter()
            .max_by_key(|it| it.1)
            .unwrap_or((Kind::Unknown, 0))
    }

    pub(crate) fn of(self, kind: Kind) -> u64 {
        let part = self.parts().into_iter().find(|it| it.0 == kind);
        part.map_or(0, |it| it.1)
    }

    /// What each part has more than the other's.
    pub(crate) fn beyond(self, other: Self) -> Self {
        Self::from_fn(|it| self.parts()[it].1.saturating_sub(other.parts()[it].1))
    }
}

impl AddAssign for Times {
    fn add_assign(&mut self, other: Self) {
        *self = Self::from_fn(|it| self.parts()[it].1.saturating_add(other.parts()[it].1));
    }
}

/// A function, and the app's own function that led to it.
#[derive(Debug, Clone)]
pub struct Code {
    pub function: String,
    pub caller: Option<String>,
    pub time: u64,
}

/// Another thread, how long it ran in the time in question, and where.
#[derive(Debug, Clone)]
pub struct Other {
    pub tid: Tid,
    /// Those that ran and that the figures include: it and its namesakes, as in a pool.
    pub tids: Vec<Tid>,
    pub name: Option<String>,
    pub running: u64,
    pub functions: Vec<Code>,
}

#[derive(Debug, Clone)]
pub struct Wait {
    /// Beyond that of usual frames. A spin is told whole.
    pub time: u64,
    /// Whether the thread kept its CPU, or yielded it, while it waited.
    pub is_spin: bool,
    /// From atrace.
    pub name: Option<String>,
    /// From the stack at which it began.
    pub place: Option<Code>,
    /// Who held the lock, as atrace tells.
    pub owner: Option<Other>,
    pub waker: Option<Other>,
    pub is_ended_by_interrupt: bool,
    /// Where no link was seen: the thread that timing points to.
    pub meanwhile: Option<Other>,
}

#[derive(Debug, Clone, Copy)]
pub struct Speed {
    pub here: f64,
    pub usual: f64,
}

impl Other {
    pub fn namesakes(&self) -> usize {
        self.tids.len().saturating_sub(1)
    }
}
