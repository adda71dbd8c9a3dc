//! What a system trace tells, whether it came as text or as Perfetto's packets.
//!
//! A reader adds events as it meets them, on the trace's own clock. They are kept small and
//! unpaired, since only the whole trace tells their order and that clock's offset.

mod binder;
mod marker;
mod names;
mod order;
mod schedule;
mod sections;
mod spans;
mod tracks;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

pub use self::binder::Transfer;
use self::marker::Marker;
pub use self::names::{Name, Names, text};
pub use self::schedule::{Leaving, Schedule};
pub use self::sections::{Edge, Mark};
pub use self::spans::{Lane, SpanMark};
use crate::cadence::refresh_period;
use crate::capture::Capture;
use crate::traced::TrackKind;

#[derive(Default)]
pub struct Events {
    pub names: Names,
    pub schedule: Schedule,
    pub marks: Vec<Mark>,
    pub span_marks: Vec<SpanMark>,
    pub binder: binder::Log,
    /// As the kernel states them, which goes before what a marker claims.
    pub thread_pids: FxHashMap<u32, u32>,
    /// The time of the latest event.
    pub end: u64,
    tracks: tracks::Tracks,
}

impl Events {
    /// Adds what a thread wrote through atrace. Other text is ignored.
    pub fn add_marker(&mut self, time: u64, tid: u32, text: &str) {
        match Marker::parse(text) {
            Some(Marker::Section { pid, edge }) => self.marks.push(Mark {
                time,
                pid,
                tid,
                edge: edge.named(|name| self.names.add(name)),
            }),
            Some(Marker::Span {
                pid,
                track,
                cookie,
                edge,
            }) => self.span_marks.push(SpanMark {
                time,
                pid,
                lane: Lane::Cookie(self.names.add(track), cookie),
                edge: edge.named(|name| self.names.add(name)),
            }),
            Some(Marker::Counter { pid, name, value }) => {
                self.add_reading(TrackKind::Counter, pid, name, time, value);
            }
            None => {}
        }
    }

    pub fn add_reading(&mut self, kind: TrackKind, owner: u32, name: &str, time: u64, value: f64) {
        let name = self.names.add(name);
        self.tracks.add(kind, owner, name, time, value);
    }

    /// Moves all that was added so far to another clock.
    pub fn retime(&mut self, convert: impl Fn(u64) -> u64) {
        (self.marks.iter_mut().map(|it| &mut it.time))
            .chain(self.span_marks.iter_mut().map(|it| &mut it.time))
            .chain(self.schedule.times())
            .chain(self.binder.times())
            .chain(self.tracks.times())
            .chain((self.end != 0).then_some(&mut self.end))
            .for_each(|time| *time = convert(*time));
    }

    /// For a reader that meets markers out of order. Those of one instant keep their order.
    pub fn sort_markers(&mut self) {
        order::sort(&mut self.marks, |it| it.time);
        order::sort(&mut self.span_marks, |it| it.time);
    }

    pub fn into_capture(self) -> Capture {
        let mut capture = Capture::default();
        self.schedule.finish(&mut capture);
        let threads = sections::pair(self.marks, &self.names, self.end, &mut capture);
        let claimed = threads.iter().map(|(&tid, thread)| (tid, thread.pid));
        let pids = claimed.chain(self.thread_pids);
        capture.thread_pids = BTreeMap::from_iter(pids.filter(|&(tid, pid)| tid != 0 && pid != 0));
        for slice in capture.slices.iter_mut().filter(|it| it.pid == 0) {
            slice.pid = capture.thread_pids.get(&slice.tid).copied().unwrap_or(0);
        }
        let last_marker = |tid| threads.get(&tid).map_or(0, |it| it.last_event);
        self.binder.finish(self.end, last_marker, &mut capture);
        order::sort(&mut capture.slices, |it| it.order());
        capture.async_slices = spans::pair(self.span_marks, &self.names, self.end);
        capture.tracks = self.tracks.finish(&self.names);
        let vsyncs = capture.tracks.iter().filter(|it| it.name == "VSYNC-app");
        let vsyncs = vsyncs.flat_map(|it| &it.times).copied().collect();
        capture.refresh_period = refresh_period(vsyncs).unwrap_or(0);
        capture
    }
}
