//! What was observed, before any rule is applied. The tags are a stored format: never reuse one.

use std::collections::BTreeMap;

use miniz_oxide::{deflate, inflate};
use prost::Message;

use crate::error::Error;
pub use crate::slice::{Closed, Slice};
use crate::traced::{BinderCall, TimelineFrame, Track, UninterruptibleWait};

/// The kind of a recording's attachments that each hold an encoded [`Capture`].
pub const ATTACHMENT: &str = "frames";
/// The kind of those that hold lines of text about the run, which every report repeats.
pub const NOTES: &str = "notes";
/// The section that holds an app's cold start, on its main thread.
pub const STARTUP_SECTION: &str = "startup";

/// Comes before a deflated capture. No message starts so, since there is no field 0.
const PACKED: u8 = 0;
const MOST_GROWTH: usize = 16;

#[derive(Clone, PartialEq, Message)]
pub struct Capture {
    #[prost(message, repeated, tag = "1")]
    pub rows: Vec<FrameStats>,
    #[prost(message, repeated, tag = "2")]
    pub layers: Vec<Layer>,
    #[prost(message, repeated, tag = "3")]
    pub slices: Vec<Slice>,
    #[prost(message, repeated, tag = "4")]
    pub marked_frames: Vec<MarkedFrame>,
    #[prost(message, repeated, tag = "5")]
    pub summaries: Vec<Summary>,
    /// Where a framestats ring turned over between two dumps, or the recorder lost frames.
    #[prost(message, repeated, tag = "6")]
    pub gaps: Vec<Gap>,
    /// Frames that were drawn and never seen, where their number is known.
    #[prost(uint64, tag = "7")]
    pub lost_frames: u64,
    /// Events that did not fit the markers' buffer.
    #[prost(uint64, tag = "8")]
    pub overflowed_markers: u64,
    /// Ends without a begin, and begins without an end.
    #[prost(uint64, tag = "9")]
    pub unbalanced_sections: u64,
    /// What else the reader should be told.
    #[prost(string, repeated, tag = "10")]
    pub warnings: Vec<String>,
    /// The display's refresh period, or 0 when no source stated it.
    #[prost(uint64, tag = "11")]
    pub refresh_period: u64,
    /// In time order.
    #[prost(message, repeated, tag = "20")]
    pub sched: Vec<SchedEvent>,
    /// The names of the threads in `sched`, by tid.
    #[prost(btree_map = "uint32, string", tag = "21")]
    pub thread_names: BTreeMap<u32, String>,
    #[prost(message, repeated, tag = "12")]
    pub timed_functions: Vec<TimedFunction>,
    #[prost(message, repeated, tag = "30")]
    pub left_out: Vec<LeftOut>,
    /// The part of `lost_frames` that each process's framestats ring lost, by pid.
    #[prost(btree_map = "uint32, uint64", tag = "31")]
    pub lost_rows: BTreeMap<u32, u64>,
    /// What the device said in place of a dump.
    #[prost(string, repeated, tag = "32")]
    pub failures: Vec<String>,
    /// In order of their starts, as are the calls and the slices below.
    #[prost(message, repeated, tag = "40")]
    pub timeline_frames: Vec<TimelineFrame>,
    #[prost(message, repeated, tag = "41")]
    pub binder_calls: Vec<BinderCall>,
    /// A process's spans that belong to no thread. Their tid is 0.
    #[prost(message, repeated, tag = "42")]
    pub async_slices: Vec<Slice>,
    #[prost(message, repeated, tag = "43")]
    pub tracks: Vec<Track>,
    /// By pid.
    #[prost(btree_map = "uint32, string", tag = "44")]
    pub process_names: BTreeMap<u32, String>,
    /// By tid.
    #[prost(btree_map = "uint32, uint32", tag = "45")]
    pub thread_pids: BTreeMap<u32, u32>,
    /// In order of their starts.
    #[prost(message, repeated, tag = "46")]
    pub uninterruptible_waits: Vec<UninterruptibleWait>,
    /// When the app was answering our own `dumpsys gfxinfo`, in time order.
    #[prost(message, repeated, tag = "50")]
    pub polls: Vec<Gap>,
}

/// One row of `dumpsys gfxinfo PKG framestats`. A value that the row lacks is 0.
#[derive(Clone, PartialEq, Message)]
pub struct FrameStats {
    #[prost(uint32, tag = "1")]
    pub pid: u32,
    /// The identity hash of the window's `ViewRootImpl`.
    #[prost(uint32, tag = "2")]
    pub window: u32,
    #[prost(uint64, tag = "3")]
    pub flags: u64,
    #[prost(uint64, tag = "4")]
    pub vsync_id: u64,
    #[prost(uint64, tag = "5")]
    pub intended_vsync: u64,
    #[prost(uint64, tag = "6")]
    pub vsync: u64,
    #[prost(uint64, tag = "7")]
    pub oldest_input: u64,
    #[prost(uint64, tag = "8")]
    pub input_start: u64,
    #[prost(uint64, tag = "9")]
    pub animation_start: u64,
    #[prost(uint64, tag = "10")]
    pub traversals_start: u64,
    #[prost(uint64, tag = "11")]
    pub draw_start: u64,
    #[prost(uint64, tag = "12")]
    pub sync_queued: u64,
    #[prost(uint64, tag = "13")]
    pub sync_start: u64,
    #[prost(uint64, tag = "14")]
    pub issue_start: u64,
    #[prost(uint64, tag = "15")]
    pub swap_start: u64,
    #[prost(uint64, tag = "16")]
    pub swap_completed: u64,
    #[prost(uint64, tag = "17")]
    pub gpu_completed: u64,
    #[prost(uint64, tag = "18")]
    pub completed: u64,
    #[prost(uint64, tag = "19")]
    pub deadline: u64,
    #[prost(uint64, tag = "20")]
    pub interval: u64,
    /// The Android release whose rules apply, as far as the dump shows: 6, 7, 9 or 12.
    #[prost(uint32, tag = "21")]
    pub release: u32,
    /// The app, or nothing for rows that came without a heading.
    #[prost(string, tag = "30")]
    pub package: String,
    /// The row had no usable completion time, so `completed` is the end of the swap.
    #[prost(bool, tag = "31")]
    pub lacks_gpu_time: bool,
    /// It was the oldest frame of a full ring, if the rows that gave no frame are counted too.
    #[prost(bool, tag = "50")]
    pub starts_full_ring: bool,
}

/// A row of a dump that gives no frame.
#[derive(Clone, PartialEq, Message)]
pub struct LeftOut {
    #[prost(enumeration = "Reason", tag = "1")]
    pub reason: i32,
    #[prost(uint32, tag = "2")]
    pub pid: u32,
    #[prost(uint32, tag = "3")]
    pub window: u32,
    #[prost(string, tag = "4")]
    pub package: String,
    /// The intended vsync, or 0 if the row could not be read.
    #[prost(uint64, tag = "5")]
    pub start: u64,
    /// Tells rows with one start apart: `SyncQueued`, or a hash of a row that could not be read.
    #[prost(uint64, tag = "6")]
    pub identity: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
pub enum Reason {
    NoEnd = 0,
    Unreadable = 1,
    Rounded = 2,
}

/// When a surface's buffers reached the display.
#[derive(Clone, PartialEq, Message)]
pub struct Layer {
    /// A dump does not name its layer: whoever asked for it may.
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(uint64, tag = "2")]
    pub refresh_period: u64,
    #[prost(uint64, repeated, tag = "3")]
    pub presents: Vec<u64>,
    /// Where the ring turned over between two dumps, in time order.
    #[prost(message, repeated, tag = "4")]
    pub gaps: Vec<Gap>,
    /// The process that draws, or 0.
    #[prost(uint32, tag = "5")]
    pub pid: u32,
}

/// A time in which frames may have been drawn unseen.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Message)]
pub struct Gap {
    #[prost(uint64, tag = "1")]
    pub start: u64,
    #[prost(uint64, tag = "2")]
    pub end: u64,
}

/// A change of a thread's state in a trace.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct SchedEvent {
    #[prost(uint64, tag = "1")]
    pub time: u64,
    #[prost(uint32, tag = "2")]
    pub tid: u32,
    #[prost(uint32, tag = "3")]
    pub cpu: u32,
    #[prost(enumeration = "SchedKind", tag = "4")]
    pub kind: i32,
    /// The thread that woke it, or 0 for an interrupt.
    #[prost(uint32, tag = "5")]
    pub waker: u32,
}

impl SchedEvent {
    /// Within one instant, a thread leaves its CPU before another takes it.
    pub(crate) fn order(&self) -> (u64, i32, u32, u32) {
        (self.time, self.kind, self.tid, self.waker)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
pub enum SchedKind {
    Blocked = 0,
    Preempted = 1,
    Woken = 2,
    In = 3,
}

/// A reading of what one process has counted for an instrumented function.
#[derive(Clone, PartialEq, Message)]
pub struct TimedFunction {
    #[prost(uint32, tag = "1")]
    pub pid: u32,
    /// When this recording began to count it, which all its readings share.
    #[prost(uint64, tag = "2")]
    pub since: u64,
    #[prost(string, tag = "3")]
    pub name: String,
    #[prost(string, tag = "4")]
    pub library: String,
    /// As linked.
    #[prost(uint64, tag = "5")]
    pub address: u64,
    #[prost(uint64, tag = "6")]
    pub read_at: u64,
    #[prost(uint64, tag = "7")]
    pub calls: u64,
    #[prost(uint64, tag = "8")]
    pub returns: u64,
    /// Of the calls that returned. Recursion counts once.
    #[prost(uint64, tag = "9")]
    pub elapsed: u64,
    /// The part of `elapsed` that the instrumentation took.
    #[prost(uint64, tag = "10")]
    pub overhead: u64,
    /// Without overhead.
    #[prost(uint64, tag = "11")]
    pub longest: u64,
    /// The calls whose overhead was over a tenth of their time.
    #[prost(uint64, tag = "12")]
    pub tiny_calls: u64,
    /// Tells apart the counters of Java methods, which have no address, and one for each thread.
    #[prost(uint64, tag = "13")]
    pub counter: u64,
}

/// What began and ended a [`MarkedFrame`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
pub enum Boundary {
    /// The program's own markers.
    Marker = 0,
    /// Calls that hand a picture to the display, such as `glXSwapBuffers`.
    Present = 1,
    /// Calls of the function that the user named.
    Function = 2,
}

/// A frame whose bounds were seen inside the program.
#[derive(Clone, PartialEq, Message)]
pub struct MarkedFrame {
    #[prost(uint32, tag = "1")]
    pub pid: u32,
    #[prost(uint32, tag = "2")]
    pub tid: u32,
    #[prost(uint64, tag = "3")]
    pub start: u64,
    /// Of an unfinished frame, the last time at which it was known to run.
    #[prost(uint64, tag = "4")]
    pub end: u64,
    /// The program's own budget, or 0.
    #[prost(uint64, tag = "5")]
    pub budget: u64,
    #[prost(bool, tag = "6")]
    pub is_unfinished: bool,
    #[prost(enumeration = "Boundary", tag = "7")]
    pub boundary: i32,
    /// The program ended soon after it began, so it is unfinished and not late.
    #[prost(bool, tag = "8")]
    pub is_shutdown: bool,
}

impl MarkedFrame {
    /// What the frames of one sequence share. Any thread of a process may make its next call.
    pub(crate) fn game_loop(&self) -> (u32, u32, i32) {
        let is_of_thread = self.boundary() == Boundary::Marker;
        (
            self.pid,
            if is_of_thread { self.tid } else { 0 },
            self.boundary,
        )
    }
}

/// The counters that Android keeps for a process (gfxinfo) or a package (graphicsstats).
#[derive(Clone, PartialEq, Message)]
pub struct Summary {
    #[prost(string, tag = "1")]
    pub package: String,
    /// 0 in graphicsstats.
    #[prost(uint32, tag = "2")]
    pub pid: u32,
    #[prost(string, tag = "3")]
    pub version: String,
    /// `Stats since`, which tells one run of the counters from another.
    #[prost(uint64, tag = "4")]
    pub since: u64,
    #[prost(uint64, tag = "5")]
    pub total: u64,
    #[prost(uint64, tag = "6")]
    pub janky: u64,
    /// The `Number …` lines and `Janky frames (legacy)`, by their names.
    #[prost(btree_map = "string, uint64", tag = "7")]
    pub counters: BTreeMap<String, u64>,
    /// Milliseconds by percentile, as the device printed them.
    #[prost(btree_map = "uint32, uint32", tag = "8")]
    pub percentiles: BTreeMap<u32, u32>,
    /// Frames by milliseconds.
    #[prost(btree_map = "uint32, uint64", tag = "9")]
    pub histogram: BTreeMap<u32, u64>,
    #[prost(btree_map = "uint32, uint64", tag = "10")]
    pub gpu_histogram: BTreeMap<u32, u64>,
    #[prost(uint64, tag = "11")]
    pub uid: u64,
}

impl Capture {
    pub fn encode(&self) -> Vec<u8> {
        self.encode_to_vec()
    }

    /// Makes an encoded capture about half as large. [`Capture::decode`] reads both forms.
    pub fn pack(encoded: &[u8]) -> Vec<u8> {
        let packed = [&[PACKED][..], &deflate::compress_to_vec(encoded, 6)].concat();
        let is_worth_it =
            packed.len() < encoded.len() && encoded.len() <= packed.len() * MOST_GROWTH;
        if is_worth_it {
            packed
        } else {
            encoded.to_vec()
        }
    }

    pub fn decode(bytes: &[u8]) -> Result<Capture, Error> {
        let unpacked = bytes.strip_prefix(&[PACKED]).and_then(|packed| {
            inflate::decompress_to_vec_with_limit(packed, bytes.len().saturating_mul(MOST_GROWTH))
                .ok()
        });
        // What cannot be unpacked is no message either, and fails as one.
        Ok(<Capture as Message>::decode(
            unpacked.as_deref().unwrap_or(bytes),
        )?)
    }

    /// Holds neither frames nor sections. Summaries do not count, since they have no times.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
            && self.slices.is_empty()
            && self.timeline_frames.is_empty()
            && self.timed_functions.is_empty()
            && self.marked_frames.is_empty()
            && self.layers.iter().all(|layer| layer.presents.is_empty())
    }
}
