//! Frames with their verdicts.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::ids::{Pid, Tid};
use crate::jank_types::JankTypes;
use crate::time::Time;
use crate::units::MS;

/// Tells by a process's pid and name whether the user asked for it.
pub type Wanted = Arc<dyn Fn(Pid, &str) -> bool + Send + Sync>;

#[derive(Clone, Default)]
pub struct Rules {
    /// The rate to judge by, in place of the display's, the game's or the program's own.
    pub fps: Option<f64>,
    /// Chooses among several apps that draw.
    pub wanted: Option<Wanted>,
    /// How many samples each process has.
    pub samples: BTreeMap<Pid, usize>,
}

impl Rules {
    pub fn at(fps: f64) -> Self {
        Self {
            fps: Some(fps),
            ..Self::default()
        }
    }

    pub fn wants(&self, pid: Pid, name: &str) -> bool {
        self.wanted.as_ref().is_none_or(|wanted| wanted(pid, name))
    }

    /// The budget that replaces every frame's own.
    pub(crate) fn budget(&self) -> Option<u64> {
        let nanoseconds = self.fps.map(|fps| (1e9 / fps).round() as u64);
        nanoseconds.map(|it| it.clamp(1, 1_000_000 * MS))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Timeline {
    pub source: Source,
    /// In order of their starts. Frames may overlap.
    pub frames: Vec<Frame>,
    /// In order of their starts.
    pub sections: Vec<Section>,
    pub warnings: Vec<String>,
    /// Times in which the source's frames went unseen.
    pub gaps: usize,
    /// Frames known to have been drawn in them.
    pub lost_frames: u64,
    /// Rows of dumps that could not be read or timed.
    pub left_out: u64,
    /// The processes that draw in a trace, the one with most frames first.
    pub processes: Vec<DrawingProcess>,
    /// In order. Each whose process is known is also a section of its main thread.
    pub startups: Vec<Startup>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DrawingProcess {
    pub pid: Pid,
    /// Empty if the trace does not tell.
    pub name: String,
    pub source: Source,
    pub frames: usize,
    pub janky: usize,
    /// Whether the timeline's frames are this process's.
    pub is_chosen: bool,
}

/// From the request to start an activity until its first frame was drawn.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Startup {
    pub package: String,
    pub pid: Option<Pid>,
    pub kind: Option<StartupKind>,
    pub start: Time,
    pub end: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StartupKind {
    /// The process had to start.
    Cold,
    /// The activity had to be created.
    Warm,
    /// It only came to the front.
    Hot,
}

impl StartupKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cold => "cold",
            Self::Warm => "warm",
            Self::Hot => "hot",
        }
    }
}

impl Timeline {
    /// The process of a trace whose frames these are. Several recordings may each have one.
    pub fn chosen(&self) -> impl Iterator<Item = &DrawingProcess> {
        self.processes.iter().filter(|it| it.is_chosen)
    }

    pub fn frame(&self, number: u32) -> Option<&Frame> {
        let place = self.frames.binary_search_by_key(&number, |it| it.number);
        self.frames.get(place.ok()?)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Source {
    #[default]
    None,
    Markers,
    PresentCalls,
    FrameFunction,
    Framestats,
    Presents,
    Atrace,
    FrameTimeline,
    QueueBuffer,
}

impl Source {
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Markers => "markers",
            Self::PresentCalls => "present calls",
            Self::FrameFunction => "frame function",
            Self::Framestats => "framestats",
            Self::Presents => "SurfaceFlinger",
            Self::Atrace => "atrace",
            Self::FrameTimeline => "FrameTimeline",
            Self::QueueBuffer => "queueBuffer",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    /// From 1.
    pub number: u32,
    pub pid: Option<Pid>,
    pub start: Time,
    pub end: Time,
    /// The time until the next frame starts, or an estimate of it where the app then stopped drawing
    /// or frames went unseen. `None` for a frame that lasts until the next.
    pub interval: Option<u64>,
    pub budget: u64,
    /// `None` where nothing but the frames' own pace says how long one should take.
    pub target: Option<Target>,
    pub is_janky: bool,
    /// Neither janky nor smooth: Android exempts it, the screen was idle, or it never ended.
    pub is_exempt: bool,
    /// Exempt because the app was answering a poll, so its length says nothing of the app.
    pub is_polled: bool,
    pub is_unfinished: bool,
    /// Half a second or more between two presents: a freeze, or an idle screen. It is janky, unless
    /// the recording shows that the app was idle.
    pub is_pause: bool,
    /// Samples were lost during it, so it must not be compared with other frames.
    pub is_damaged: bool,
    pub causes: Causes,
    /// Empty when only presents are known. A present's frame starts at the previous present.
    pub work: Vec<Work>,
    /// Time spent waiting for RenderThread to finish an earlier frame, which is held against that one.
    pub forgiven: u64,
    /// The verdict of the classic rule, where the deadline rule gave `is_janky`.
    pub is_janky_legacy: Option<bool>,
    /// FrameTimeline's token, which `doFrame`, `DrawFrames` and framestats also carry.
    pub vsync_id: Option<u64>,
    /// When the GPU worked on its buffer: from when that was queued, or the one before was done,
    /// until its fence signalled. It is empty if the GPU had finished by then. A game's frame ends
    /// as it queues its buffer, so this lies after the frame's end.
    pub gpu: Option<Range<Time>>,
    /// FrameTimeline blames SurfaceFlinger or the display, and not the app.
    pub is_late_by_display: bool,
    /// FrameTimeline's actual end less its expected end, in nanoseconds.
    pub overrun: Option<i64>,
    /// `None` for a frame that FrameTimeline does not have.
    pub jank_types: Option<JankTypes>,
}

/// The nanoseconds that a frame is known to have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// By `--fps`, the program's marker or Android.
    Stated(u64),
    /// The display's refresh period, which a game need not aim for.
    Display(u64),
}

impl Frame {
    /// The shortest pause.
    pub const PAUSE: u64 = 500 * MS;

    /// The frame time, as Android's histogram counts it.
    pub fn duration(&self) -> u64 {
        (self.end - self.start).saturating_sub(self.forgiven)
    }

    pub fn gpu_time(&self) -> Option<u64> {
        self.gpu.as_ref().map(|it| it.end - it.start)
    }

    pub fn is_smooth(&self) -> bool {
        !self.is_janky && !self.is_exempt
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Work {
    pub thread: Who,
    pub phase: &'static str,
    pub start: Time,
    pub end: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Who {
    Tid(Tid),
    Main,
    RenderThread,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    pub name: Arc<str>,
    pub pid: Pid,
    pub tid: Tid,
    pub start: Time,
    pub end: Time,
    pub is_unfinished: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    MissedVsync,
    HighInputLatency,
    SlowUiThread,
    SlowBitmapUploads,
    SlowDraw,
    DeadlineMissed,
}

impl Cause {
    /// In the order that Android prints them.
    pub const ALL: [Cause; 6] = [
        Self::MissedVsync,
        Self::HighInputLatency,
        Self::SlowUiThread,
        Self::SlowBitmapUploads,
        Self::SlowDraw,
        Self::DeadlineMissed,
    ];

    /// What follows `Number` in Android's summary.
    pub fn name(self) -> &'static str {
        match self {
            Self::MissedVsync => "Missed Vsync",
            Self::HighInputLatency => "High input latency",
            Self::SlowUiThread => "Slow UI thread",
            Self::SlowBitmapUploads => "Slow bitmap uploads",
            Self::SlowDraw => "Slow issue draw commands",
            Self::DeadlineMissed => "Frame deadline missed",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Causes(u8);

impl Causes {
    pub fn insert(&mut self, cause: Cause) {
        self.0 |= 1 << cause as u8;
    }

    pub fn contains(self, cause: Cause) -> bool {
        self.0 & 1 << cause as u8 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Cause> {
        Cause::ALL.into_iter().filter(move |&it| self.contains(it))
    }
}
