//! What only a system trace tells, as a capture stores it. The tags are a stored format: never reuse one.

use prost::Message;

/// The slice of a thread that waits for the reply to its Binder call.
pub const BINDER_TRANSACTION: &str = "binder transaction";
/// The slice of the thread that serves such a call.
pub const BINDER_REPLY: &str = "binder reply";

/// One entry of SurfaceFlinger's FrameTimeline: what was expected of a frame, and what happened.
#[derive(Clone, PartialEq, Message)]
pub struct TimelineFrame {
    #[prost(uint32, tag = "1")]
    pub pid: u32,
    /// The vsync id, which `doFrame` and `DrawFrames` also carry.
    #[prost(uint64, tag = "2")]
    pub token: u64,
    /// The token of the display's frame that showed it, or 0 if it is such a frame itself.
    #[prost(uint64, tag = "3")]
    pub display_token: u64,
    /// Whether it is SurfaceFlinger's frame for the whole display, and no app's.
    #[prost(bool, tag = "4")]
    pub is_display: bool,
    #[prost(string, tag = "5")]
    pub layer: String,
    #[prost(uint64, tag = "6")]
    pub start: u64,
    /// 0 if the trace ended first.
    #[prost(uint64, tag = "7")]
    pub end: u64,
    /// Both are 0 where the prediction had expired.
    #[prost(uint64, tag = "8")]
    pub expected_start: u64,
    #[prost(uint64, tag = "9")]
    pub expected_end: u64,
    /// Perfetto's bits, of which 1 means none.
    #[prost(uint32, tag = "10")]
    pub jank: u32,
    /// Perfetto's number: 1 on time, 2 late, 3 early, 4 dropped, 5 unknown.
    #[prost(uint32, tag = "11")]
    pub present: u32,
    #[prost(bool, tag = "12")]
    pub finished_on_time: bool,
    #[prost(bool, tag = "13")]
    pub is_gpu_composed: bool,
}

/// A Binder transaction. A time or an id that the trace did not show is 0.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct BinderCall {
    /// The calling thread.
    #[prost(uint32, tag = "1")]
    pub tid: u32,
    #[prost(uint64, tag = "2")]
    pub start: u64,
    /// When the caller received the reply.
    #[prost(uint64, tag = "3")]
    pub end: u64,
    #[prost(uint32, tag = "4")]
    pub server_tid: u32,
    /// When the serving thread received the call, and when it replied.
    #[prost(uint64, tag = "5")]
    pub server_start: u64,
    #[prost(uint64, tag = "6")]
    pub server_end: u64,
    #[prost(bool, tag = "7")]
    pub is_one_way: bool,
}

/// A wait that no signal ends. The thread's `Blocked` event has the same time.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct UninterruptibleWait {
    #[prost(uint64, tag = "1")]
    pub start: u64,
    #[prost(uint32, tag = "2")]
    pub tid: u32,
    /// Known only where the trace has `sched_blocked_reason`.
    #[prost(bool, tag = "3")]
    pub is_io: bool,
}

/// A value over time. Each reading holds until the next.
#[derive(Clone, PartialEq, Message)]
pub struct Track {
    #[prost(enumeration = "TrackKind", tag = "1")]
    pub kind: i32,
    /// The pid of an app's counter, or the number of a CPU or a GPU.
    #[prost(uint32, tag = "2")]
    pub owner: u32,
    /// Of a counter, a thermal zone or a cooling device. Frequencies and limits have none.
    #[prost(string, tag = "3")]
    pub name: String,
    /// In order, each with its value.
    #[prost(uint64, repeated, tag = "4")]
    pub times: Vec<u64>,
    #[prost(double, repeated, tag = "5")]
    pub values: Vec<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
pub enum TrackKind {
    /// An app's, through atrace.
    Counter = 0,
    /// In kHz.
    CpuFrequency = 1,
    /// The most kHz that a CPU may run at.
    CpuLimit = 2,
    /// Of a thermal zone, in thousandths of a degree Celsius.
    Temperature = 3,
    /// How hard a cooling device throttles, from 0 for not at all.
    Cooling = 4,
    /// In kHz.
    GpuFrequency = 5,
    GpuCounter = 6,
}

impl Track {
    /// What all parts of one track share.
    pub(crate) fn key(&self) -> (i32, u32, &str) {
        (self.kind, self.owner, &self.name)
    }

    pub fn readings(&self) -> impl Iterator<Item = (u64, f64)> + '_ {
        self.times.iter().copied().zip(self.values.iter().copied())
    }

    pub(crate) fn with_readings(&self, readings: impl Iterator<Item = (u64, f64)>) -> Self {
        let (times, values) = readings.unzip();
        Self {
            name: self.name.clone(),
            times,
            values,
            ..*self
        }
    }
}
