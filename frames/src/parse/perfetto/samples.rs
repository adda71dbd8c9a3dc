//! Stack samples, with what their sequences interned resolved into tables of the whole trace.

use std::sync::Arc;

use prost::Message;
use rustc_hash::FxHashMap;

use super::clocks::{Converter, Stamp};
use super::wire::{Flat, Malformed, Value, take_field};
use crate::parse::events::text;

/// Each `usize` in these tables is a place in another of them.
#[derive(Debug, Default)]
pub struct Samples {
    /// In time order.
    pub samples: Vec<Sample>,
    pub events: Vec<SampledEvent>,
    /// Each a list of frames, root first.
    pub stacks: Vec<Vec<usize>>,
    pub frames: Vec<StackFrame>,
    pub mappings: Vec<Mapping>,
    /// Records that the kernel dropped: when that was noticed, and how many.
    pub lost: Vec<(u64, u64)>,
}

#[derive(Debug)]
pub struct Sample {
    pub time: u64,
    pub cpu: u32,
    pub pid: u32,
    pub tid: u32,
    pub event: usize,
    /// `None` if it was skipped, or its stack was never stated in full.
    pub stack: Option<usize>,
    /// The event's count so far on this CPU.
    pub count: u64,
    pub is_in_kernel: bool,
    /// Perfetto's `StackUnwindError`, if unwinding stopped early.
    pub unwind_error: Option<u32>,
    /// Perfetto's `SampleSkipReason`, if it was not unwound at all.
    pub skip_reason: Option<u32>,
}

/// Perfetto's `Timebase`. If it names no event at all, it is the CPU clock.
#[derive(Clone, PartialEq, Message)]
pub struct SampledEvent {
    #[prost(uint64, optional, tag = "1")]
    pub period: Option<u64>,
    #[prost(uint64, optional, tag = "2")]
    pub frequency: Option<u64>,
    #[prost(message, optional, tag = "3")]
    pub tracepoint: Option<Tracepoint>,
    /// Perfetto's `PerfEvents.Counter`.
    #[prost(uint32, optional, tag = "4")]
    pub counter: Option<u32>,
    #[prost(bytes = "vec", optional, tag = "5")]
    pub raw_event: Option<Vec<u8>>,
    /// What the config called it.
    #[prost(string, optional, tag = "10")]
    pub label: Option<String>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Tracepoint {
    #[prost(string, tag = "1")]
    pub name: String,
}

impl SampledEvent {
    /// As perf spells it.
    pub fn name(&self) -> String {
        const COUNTERS: [&str; 20] = [
            "cpu-clock",
            "page-faults",
            "task-clock",
            "context-switches",
            "cpu-migrations",
            "minor-faults",
            "major-faults",
            "alignment-faults",
            "emulation-faults",
            "cpu-cycles",
            "instructions",
            "cache-references",
            "cache-misses",
            "branch-instructions",
            "branch-misses",
            "bus-cycles",
            "stalled-cycles-frontend",
            "stalled-cycles-backend",
            "ref-cycles",
            "dummy",
        ];
        let known = match (&self.tracepoint, self.counter, &self.raw_event) {
            (Some(tracepoint), ..) => return tracepoint.name.replace('/', ":"),
            (_, Some(counter), _) => COUNTERS.get((counter as usize).wrapping_sub(1)).copied(),
            (_, _, Some(_)) => None,
            _ if self.label.is_some() => None,
            _ => Some(COUNTERS[0]),
        };
        known.or(self.label.as_deref()).unwrap_or("unknown").into()
    }
}

#[derive(Debug)]
pub struct StackFrame {
    /// Empty where the device found no name.
    pub function: Arc<str>,
    pub mapping: Option<usize>,
    pub relative_pc: u64,
}

#[derive(Debug)]
pub struct Mapping {
    /// Its parts, each after a slash.
    pub path: String,
    pub build_id: Vec<u8>,
    pub start: u64,
    pub end: u64,
    pub load_bias: u64,
    pub offset: u64,
}

#[derive(Message)]
struct SampleMessage {
    #[prost(uint32, tag = "1")]
    cpu: u32,
    #[prost(uint32, tag = "2")]
    pid: u32,
    #[prost(uint32, tag = "3")]
    tid: u32,
    #[prost(uint64, optional, tag = "4")]
    stack: Option<u64>,
    #[prost(uint32, tag = "5")]
    mode: u32,
    #[prost(uint64, tag = "6")]
    count: u64,
    #[prost(uint32, optional, tag = "16")]
    unwind_error: Option<u32>,
    #[prost(uint64, optional, tag = "17")]
    lost: Option<u64>,
    #[prost(uint32, optional, tag = "18")]
    skip_reason: Option<u32>,
    #[prost(bytes = "vec", optional, tag = "19")]
    producer_event: Option<Vec<u8>>,
}

#[derive(Message)]
struct StackMessage {
    #[prost(uint64, repeated, tag = "2")]
    frames: Vec<u64>,
}

#[derive(Message)]
struct MappingMessage {
    #[prost(uint64, tag = "2")]
    build_id: u64,
    #[prost(uint64, tag = "4")]
    start: u64,
    #[prost(uint64, tag = "5")]
    end: u64,
    #[prost(uint64, tag = "6")]
    load_bias: u64,
    #[prost(uint64, repeated, tag = "7")]
    path: Vec<u64>,
    #[prost(uint64, tag = "8")]
    offset: u64,
}

// The fields of `InternedData`.
const FUNCTIONS: u64 = 5;
const FRAMES: u64 = 6;
const STACKS: u64 = 7;
const BUILD_IDS: u64 = 16;
const PATH_PARTS: u64 = 17;
const MAPPINGS: u64 = 19;

const LONGEST_BUILD_ID: usize = 64;
const LONGEST_PATH: usize = 4096;

/// What holds for the samples of one sequence, until that is cleared.
#[derive(Default)]
pub(super) struct SequenceState {
    timebase: SampledEvent,
    event: Option<usize>,
    /// By field and id. An entry may name one that comes later, so each waits for its first use.
    interned: FxHashMap<(u64, u64), Box<[u8]>>,
    /// Where those that were used are in their tables.
    places: FxHashMap<(u64, u64), usize>,
    functions: FxHashMap<u64, Arc<str>>,
}

impl SequenceState {
    pub fn read_defaults(&mut self, message: &[u8]) -> Result<(), Malformed> {
        self.timebase = SampledEvent::decode(Flat::of(message)?.bytes(1))?;
        self.event = None;
        Ok(())
    }

    pub fn read_interned(&mut self, mut data: &[u8]) -> Result<(), Malformed> {
        while let Some(field) = take_field(&mut data)? {
            if let (
                table @ (FUNCTIONS | FRAMES | STACKS | BUILD_IDS | PATH_PARTS | MAPPINGS),
                Value::Bytes(entry),
            ) = field
            {
                let id = Flat::of(entry)?.number(1);
                self.interned.insert((table, id), entry.into());
            }
        }
        Ok(())
    }

    fn string(&self, table: u64, id: u64) -> &[u8] {
        let entry = self.interned.get(&(table, id));
        (entry.and_then(|it| Flat::of(it).ok())).map_or(&[], |it| it.bytes(2))
    }

    /// Where an entry is in its table, to which `add` adds it at its first use.
    fn place(
        &mut self,
        key: (u64, u64),
        add: impl FnOnce(&mut Self, &[u8]) -> Option<usize>,
    ) -> Option<usize> {
        if let Some(entry) = self.interned.remove(&key) {
            let place = add(self, &entry)?;
            self.places.insert(key, place);
        }
        self.places.get(&key).copied()
    }

    fn stack(&mut self, id: u64, tables: &mut Samples) -> Option<usize> {
        self.place((STACKS, id), |state, entry| {
            let ids = StackMessage::decode(entry).ok()?.frames.into_iter();
            let frames = ids
                .map(|id| state.frame(id, tables))
                .collect::<Option<_>>()?;
            Some(push(&mut tables.stacks, frames))
        })
    }

    fn frame(&mut self, id: u64, tables: &mut Samples) -> Option<usize> {
        self.place((FRAMES, id), |state, entry| {
            let entry = Flat::of(entry).ok()?;
            let name = entry.number(2);
            let function = state.functions.get(&name).cloned();
            let function = function.unwrap_or_else(|| text(state.string(FUNCTIONS, name)).into());
            state.functions.insert(name, Arc::clone(&function));
            let frame = StackFrame {
                function,
                mapping: state.mapping(entry.number(3), tables),
                relative_pc: entry.number(4),
            };
            Some(push(&mut tables.frames, frame))
        })
    }

    fn mapping(&mut self, id: u64, tables: &mut Samples) -> Option<usize> {
        self.place((MAPPINGS, id), |state, entry| {
            let entry = MappingMessage::decode(entry).ok()?;
            let mut path = String::new();
            for &part in &entry.path {
                if path.len() < LONGEST_PATH {
                    path.extend(["/", &text(state.string(PATH_PARTS, part))]);
                }
            }
            let build_id = state.string(BUILD_IDS, entry.build_id).iter();
            let mapping = Mapping {
                path,
                build_id: build_id.take(LONGEST_BUILD_ID).copied().collect(),
                start: entry.start,
                end: entry.end,
                load_bias: entry.load_bias,
                offset: entry.offset,
            };
            Some(push(&mut tables.mappings, mapping))
        })
    }
}

fn push<T>(table: &mut Vec<T>, item: T) -> usize {
    table.push(item);
    table.len() - 1
}

#[derive(Default)]
pub(super) struct Sampling {
    /// Its samples' times are on the clocks in `clocks`, until [`Self::finish`].
    tables: Samples,
    clocks: Vec<u32>,
    lost: Vec<(Stamp, u64)>,
}

impl Sampling {
    pub fn read(
        &mut self,
        stamp: Stamp,
        message: &[u8],
        state: &mut SequenceState,
    ) -> Result<(), Malformed> {
        const KERNEL_MODE: u32 = 1;
        const NO_ERROR: u32 = 1;
        let sample = SampleMessage::decode(message)?;
        self.lost.extend(sample.lost.map(|count| (stamp, count)));
        if sample.lost.is_some() || sample.producer_event.is_some() {
            return Ok(());
        }
        let events = &mut self.tables.events;
        let event = *state.event.get_or_insert_with(|| {
            let known = events.iter().position(|it| *it == state.timebase);
            known.unwrap_or_else(|| push(events, state.timebase.clone()))
        });
        let stack = (sample.stack).and_then(|id| state.stack(id, &mut self.tables));
        self.clocks.push(stamp.clock);
        self.tables.samples.push(Sample {
            time: stamp.time,
            cpu: sample.cpu,
            pid: sample.pid,
            tid: sample.tid,
            event,
            stack,
            count: sample.count,
            is_in_kernel: sample.mode == KERNEL_MODE,
            unwind_error: sample.unwind_error.filter(|&it| it != NO_ERROR),
            skip_reason: sample.skip_reason,
        });
        Ok(())
    }

    pub fn finish(self, clocks: &Converter) -> Samples {
        let mut tables = self.tables;
        for (sample, clock) in tables.samples.iter_mut().zip(self.clocks) {
            let time = sample.time;
            sample.time = clocks.monotonic(Stamp { clock, time });
        }
        tables.samples.sort_by_key(|it| it.time);
        let lost = self.lost.into_iter();
        tables.lost = (lost.map(|(stamp, count)| (clocks.monotonic(stamp), count))).collect();
        tables
    }
}
