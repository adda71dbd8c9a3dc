//! The fields of `perfetto.protos.Trace` that are written. `required` writes a zero too.

use std::io::{self, Write};

use prost::Message;

/// Far above those of a device's own trace, to which ours may be appended.
pub const TRACK_SEQUENCE: u32 = 1 << 20;
const MONOTONIC: u32 = 3;
pub const STATE_CLEARED: u32 = 1;
pub const NEEDS_STATE: u32 = 2;

pub const SLICE_BEGIN: i32 = 1;
pub const SLICE_END: i32 = 2;
pub const INSTANT: i32 = 3;

pub const MODE_KERNEL: i32 = 1;
pub const MODE_USER: i32 = 2;
pub const UNWIND_ERROR_UNKNOWN: i32 = 0;
pub const UNWIND_ERROR_INVALID_MAP: i32 = 5;
pub const SW_CPU_CLOCK: i32 = 1;

/// Writes a trace one packet at a time.
pub struct Packets<'a> {
    out: &'a mut dyn Write,
    buffer: Vec<u8>,
    clock: Option<u32>,
}

impl<'a> Packets<'a> {
    /// `monotonic` is any time of the trace, if all of them are on CLOCK_MONOTONIC.
    pub fn begin(out: &'a mut dyn Write, monotonic: Option<u64>) -> io::Result<Self> {
        let mut packets = Self {
            out,
            buffer: Vec::new(),
            clock: monotonic.map(|_| MONOTONIC),
        };
        if let Some(time) = monotonic {
            // Alone, the trace is shown on this clock. After another, it is converted to that one's.
            let clocks = vec![Clock {
                id: MONOTONIC,
                time,
            }];
            packets.put(Packet {
                sequence: TRACK_SEQUENCE,
                snapshot: Some(Snapshot {
                    clocks,
                    primary: MONOTONIC,
                }),
                ..Packet::default()
            })?;
        }
        Ok(packets)
    }

    pub fn put(&mut self, mut packet: Packet) -> io::Result<()> {
        packet.clock = packet.timestamp.and(self.clock);
        self.buffer.clear();
        (Trace { packet }.encode(&mut self.buffer)).map_err(io::Error::other)?;
        self.out.write_all(&self.buffer)
    }
}

/// Traces that follow each other read as one, so each packet is written as a trace of its own.
#[derive(Message)]
pub struct Trace {
    #[prost(message, required, tag = "1")]
    pub packet: Packet,
}

#[derive(Message)]
pub struct Packet {
    #[prost(message, optional, tag = "6")]
    pub snapshot: Option<Snapshot>,
    #[prost(uint64, optional, tag = "8")]
    pub timestamp: Option<u64>,
    #[prost(uint32, required, tag = "10")]
    pub sequence: u32,
    #[prost(message, optional, tag = "11")]
    pub track_event: Option<TrackEvent>,
    #[prost(message, optional, tag = "12")]
    pub interned: Option<Interned>,
    #[prost(uint32, tag = "13")]
    pub sequence_flags: u32,
    #[prost(uint32, optional, tag = "58")]
    pub clock: Option<u32>,
    #[prost(message, optional, tag = "59")]
    pub defaults: Option<Defaults>,
    #[prost(message, optional, tag = "60")]
    pub track: Option<Track>,
    #[prost(message, optional, tag = "66")]
    pub sample: Option<Sample>,
}

#[derive(Message)]
pub struct Snapshot {
    #[prost(message, repeated, tag = "1")]
    pub clocks: Vec<Clock>,
    #[prost(uint32, required, tag = "2")]
    pub primary: u32,
}

#[derive(Message)]
pub struct Clock {
    #[prost(uint32, required, tag = "1")]
    pub id: u32,
    #[prost(uint64, required, tag = "2")]
    pub time: u64,
}

#[derive(Message)]
pub struct Track {
    #[prost(uint64, required, tag = "1")]
    pub uuid: u64,
    #[prost(string, optional, tag = "2")]
    pub name: Option<String>,
    #[prost(message, optional, tag = "3")]
    pub process: Option<Process>,
    #[prost(message, optional, tag = "4")]
    pub thread: Option<Thread>,
    #[prost(uint64, optional, tag = "5")]
    pub parent_uuid: Option<u64>,
}

#[derive(Message)]
pub struct Process {
    #[prost(int32, required, tag = "1")]
    pub pid: i32,
    #[prost(string, required, tag = "6")]
    pub name: String,
}

#[derive(Message)]
pub struct Thread {
    #[prost(int32, required, tag = "1")]
    pub pid: i32,
    #[prost(int64, required, tag = "2")]
    pub tid: i64,
    #[prost(string, required, tag = "5")]
    pub name: String,
}

#[derive(Message)]
pub struct TrackEvent {
    #[prost(message, repeated, tag = "4")]
    pub annotations: Vec<Annotation>,
    #[prost(int32, required, tag = "9")]
    pub kind: i32,
    #[prost(uint64, required, tag = "11")]
    pub track_uuid: u64,
    #[prost(string, optional, tag = "22")]
    pub category: Option<String>,
    #[prost(string, optional, tag = "23")]
    pub name: Option<String>,
}

/// Has one of its two values.
#[derive(Message)]
pub struct Annotation {
    #[prost(uint64, optional, tag = "3")]
    pub number: Option<u64>,
    #[prost(string, optional, tag = "6")]
    pub text: Option<String>,
    #[prost(string, required, tag = "10")]
    pub name: String,
}

#[derive(Message)]
pub struct Defaults {
    #[prost(message, required, tag = "12")]
    pub sample: SampleDefaults,
}

#[derive(Message)]
pub struct SampleDefaults {
    #[prost(message, required, tag = "1")]
    pub timebase: Timebase,
}

#[derive(Message)]
pub struct Timebase {
    #[prost(int32, optional, tag = "4")]
    pub counter: Option<i32>,
    #[prost(string, required, tag = "10")]
    pub name: String,
}

#[derive(Message)]
pub struct Sample {
    #[prost(uint32, required, tag = "1")]
    pub cpu: u32,
    #[prost(uint32, optional, tag = "2")]
    pub pid: Option<u32>,
    #[prost(uint32, optional, tag = "3")]
    pub tid: Option<u32>,
    #[prost(uint64, optional, tag = "4")]
    pub callstack_iid: Option<u64>,
    #[prost(int32, optional, tag = "5")]
    pub cpu_mode: Option<i32>,
    /// The event's count so far on this CPU.
    #[prost(uint64, optional, tag = "6")]
    pub timebase_count: Option<u64>,
    #[prost(int32, optional, tag = "16")]
    pub unwind_error: Option<i32>,
    #[prost(uint64, optional, tag = "17")]
    pub records_lost: Option<u64>,
}

#[derive(Message)]
pub struct Interned {
    #[prost(message, repeated, tag = "5")]
    pub function_names: Vec<Text>,
    #[prost(message, repeated, tag = "6")]
    pub frames: Vec<StackFrame>,
    #[prost(message, repeated, tag = "7")]
    pub callstacks: Vec<Callstack>,
    #[prost(message, repeated, tag = "16")]
    pub build_ids: Vec<Text>,
    #[prost(message, repeated, tag = "17")]
    pub mapping_paths: Vec<Text>,
    #[prost(message, repeated, tag = "18")]
    pub source_paths: Vec<Text>,
    #[prost(message, repeated, tag = "19")]
    pub mappings: Vec<Mapping>,
}

#[derive(Message)]
pub struct Text {
    #[prost(uint64, required, tag = "1")]
    pub iid: u64,
    #[prost(bytes = "vec", required, tag = "2")]
    pub bytes: Vec<u8>,
}

/// Without a range of addresses, which tells Perfetto that it overlaps no other.
#[derive(Message)]
pub struct Mapping {
    #[prost(uint64, required, tag = "1")]
    pub iid: u64,
    #[prost(uint64, required, tag = "2")]
    pub build_id: u64,
    #[prost(uint64, repeated, packed = "false", tag = "7")]
    pub path_ids: Vec<u64>,
}

#[derive(Message)]
pub struct StackFrame {
    #[prost(uint64, required, tag = "1")]
    pub iid: u64,
    #[prost(uint64, required, tag = "2")]
    pub function_name_id: u64,
    #[prost(uint64, required, tag = "3")]
    pub mapping_id: u64,
    #[prost(uint64, required, tag = "4")]
    pub address: u64,
    #[prost(uint64, optional, tag = "5")]
    pub source_path_id: Option<u64>,
    #[prost(uint32, optional, tag = "6")]
    pub line: Option<u32>,
}

#[derive(Message)]
pub struct Callstack {
    #[prost(uint64, required, tag = "1")]
    pub iid: u64,
    /// From the root to the leaf.
    #[prost(uint64, repeated, packed = "false", tag = "2")]
    pub frame_ids: Vec<u64>,
}
