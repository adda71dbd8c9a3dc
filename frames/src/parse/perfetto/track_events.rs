//! Track events: the slices and counters that Perfetto's SDK and frameperf's own export write.
//!
//! An event names a track, which may be described later. A slice on a thread's own track is a
//! section. On any other it is a span of the process that the track descends from.

use prost::Message;
use rustc_hash::FxHashMap;

use super::clocks::{Converter, Stamp};
use super::processes::Processes;
use super::wire::{Flat, Malformed, Value, take_field};
use crate::parse::events::{Edge, Events, Lane, Mark, Name, SpanMark, text};
use crate::traced::TrackKind;

/// Parents can form a circle.
const MOST_ANCESTORS: usize = 16;

#[derive(Message)]
struct Descriptor {
    #[prost(uint64, tag = "1")]
    uuid: u64,
    #[prost(bytes = "vec", tag = "2")]
    name: Vec<u8>,
    #[prost(message, optional, tag = "3")]
    process: Option<Process>,
    #[prost(message, optional, tag = "4")]
    thread: Option<Thread>,
    #[prost(uint64, optional, tag = "5")]
    parent: Option<u64>,
    #[prost(message, optional, tag = "8")]
    counter: Option<Counter>,
    #[prost(bytes = "vec", tag = "10")]
    static_name: Vec<u8>,
}

#[derive(Message)]
struct Process {
    #[prost(uint32, tag = "1")]
    pid: u32,
    #[prost(bytes = "vec", tag = "6")]
    name: Vec<u8>,
}

#[derive(Message)]
struct Thread {
    #[prost(uint32, tag = "1")]
    pid: u32,
    #[prost(uint32, tag = "2")]
    tid: u32,
    #[prost(bytes = "vec", tag = "5")]
    name: Vec<u8>,
}

#[derive(Message)]
struct Counter {
    #[prost(int64, optional, tag = "4")]
    unit: Option<i64>,
    #[prost(bool, tag = "5")]
    is_incremental: bool,
}

#[derive(Message)]
struct Event {
    #[prost(uint32, tag = "9")]
    kind: u32,
    #[prost(uint64, optional, tag = "10")]
    name_id: Option<u64>,
    #[prost(uint64, optional, tag = "11")]
    track: Option<u64>,
    #[prost(bytes = "vec", tag = "23")]
    name: Vec<u8>,
    #[prost(int64, tag = "30")]
    integer: i64,
    #[prost(double, optional, tag = "44")]
    real: Option<f64>,
}

#[derive(Message)]
struct Defaults {
    #[prost(uint64, tag = "11")]
    track: u64,
}

/// What holds for the events of one sequence, until that is cleared.
#[derive(Default)]
pub struct SequenceState {
    names: FxHashMap<u64, Name>,
    track: u64,
    /// By track, what an incremental counter has reached.
    sums: FxHashMap<u64, f64>,
}

impl SequenceState {
    pub fn read_defaults(&mut self, message: &[u8]) -> Result<(), Malformed> {
        self.track = Defaults::decode(message)?.track;
        Ok(())
    }

    pub fn read_interned(&mut self, mut data: &[u8], events: &mut Events) -> Result<(), Malformed> {
        while let Some(field) = take_field(&mut data)? {
            if let (2, Value::Bytes(entry)) = field {
                let entry = Flat::of(entry)?;
                let name = events.names.add(&text(entry.bytes(2)));
                self.names.insert(entry.number(1), name);
            }
        }
        Ok(())
    }
}

enum What {
    Slice(Edge),
    Reading(f64),
}

#[derive(Default)]
pub struct TrackEvents {
    tracks: FxHashMap<u64, Descriptor>,
    /// Each with its track.
    events: Vec<(Stamp, u64, What)>,
    /// Events in Chrome's older form, or of a kind that is not known.
    pub unread: u64,
}

impl TrackEvents {
    pub fn read_descriptor(
        &mut self,
        message: &[u8],
        processes: &mut Processes,
        events: &mut Events,
    ) -> Result<(), Malformed> {
        let track = Descriptor::decode(message)?;
        if let Some(process) = &track.process {
            processes.add(process.pid, &process.name, events);
        }
        if let Some(thread) = &track.thread {
            events.thread_pids.insert(thread.tid, thread.pid);
            // The kernel's name is cut to 15 bytes, so this one goes before it.
            (events.schedule).name_thread(u64::MAX, thread.tid, &thread.name);
        }
        self.tracks.insert(track.uuid, track);
        Ok(())
    }

    pub fn read_event(
        &mut self,
        stamp: Stamp,
        message: &[u8],
        state: &mut SequenceState,
        events: &mut Events,
    ) -> Result<(), Malformed> {
        let event = Event::decode(message)?;
        let track = event.track.unwrap_or(state.track);
        let interned = event.name_id.and_then(|id| state.names.get(&id).copied());
        let mut name = || interned.unwrap_or_else(|| events.names.add(&text(&event.name)));
        let what = match event.kind {
            1 => What::Slice(Edge::Begin(name())),
            2 => What::Slice(Edge::End),
            3 => What::Slice(Edge::Instant(name())),
            4 => {
                let counter = self.tracks.get(&track).and_then(|it| it.counter.as_ref());
                let unit = counter.and_then(|it| it.unit).unwrap_or(1);
                let mut value = event.real.unwrap_or(event.integer as f64) * unit as f64;
                if counter.is_some_and(|it| it.is_incremental) {
                    let sum = state.sums.entry(track).or_default();
                    *sum += value;
                    value = *sum;
                }
                What::Reading(value)
            }
            _ => {
                self.unread += 1;
                return Ok(());
            }
        };
        self.events.push((stamp, track, what));
        Ok(())
    }

    pub fn finish(self, clocks: &Converter, events: &mut Events) {
        for &(stamp, uuid, ref what) in &self.events {
            let (time, pid) = (clocks.monotonic(stamp), self.pid_of(uuid).unwrap_or(0));
            events.end = events.end.max(time);
            let track = self.tracks.get(&uuid);
            match (what, track.and_then(|it| it.thread.as_ref())) {
                (&What::Slice(edge), Some(&Thread { tid, .. })) => events.marks.push(Mark {
                    time,
                    pid,
                    tid,
                    edge,
                }),
                (&What::Slice(edge), None) => events.span_marks.push(SpanMark {
                    time,
                    pid,
                    lane: Lane::Track(uuid),
                    edge,
                }),
                (&What::Reading(value), _) => {
                    let mut names = track.iter().flat_map(|it| [&it.name, &it.static_name]);
                    let name = names.find(|it| !it.is_empty());
                    let name = name.map_or_else(|| format!("counter {uuid}").into(), |it| text(it));
                    events.add_reading(TrackKind::Counter, pid, &name, time, value);
                }
            }
        }
    }

    fn pid_of(&self, uuid: u64) -> Option<u32> {
        let parent = |track: &&Descriptor| self.tracks.get(&track.parent?);
        let mut lineage =
            std::iter::successors(self.tracks.get(&uuid), parent).take(MOST_ANCESTORS);
        lineage.find_map(|track| {
            let of_thread = track.thread.as_ref().map(|it| it.pid);
            of_thread.or(track.process.as_ref().map(|it| it.pid))
        })
    }
}
