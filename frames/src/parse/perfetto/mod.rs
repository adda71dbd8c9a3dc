//! Reads Perfetto's binary traces in one pass, without holding the file.
//!
//! Packets are not in time order and use several clocks, so times are converted, sorted and paired
//! once the last packet is read.

mod clocks;
mod frame_timeline;
mod ftrace;
mod gpu_counters;
mod losses;
mod packet;
mod processes;
mod samples;
mod stream;
mod track_events;
mod wire;

use std::io::Read;

use rustc_hash::FxHashMap;

use self::packet::{Packet, Payload};
pub use self::samples::{Mapping, Sample, SampledEvent, Samples, StackFrame, Tracepoint};
pub use self::stream::{HEAD_LENGTH, is_trace};
use self::wire::{Malformed, Value, take_field};
use super::events::Events;
use crate::cadence::refresh_period;
use crate::capture::Capture;
use crate::error::Error;

/// All that is read of a trace. Every time is on CLOCK_MONOTONIC.
pub struct Trace {
    /// Its warnings say what the trace lost.
    pub capture: Capture,
    pub samples: Samples,
}

/// Reads a trace, plain or gzipped. Of one that is cut or damaged, it keeps what comes before.
pub fn read(mut source: impl Read) -> Result<Trace, Error> {
    read_stream(&mut source)
}

fn read_stream(source: &mut dyn Read) -> Result<Trace, Error> {
    let mut reader = Reader::default();
    let (ending, broken) = stream::for_each_packet(source, &mut |packet| {
        if reader.read_packet(packet).is_err() {
            reader.losses.damaged_packets += 1;
        }
    })?;
    if reader.sequences.is_empty() {
        return Err(Error::Perfetto(
            "has no whole packet; copy it again, once the tracing has ended",
        ));
    }
    reader.losses.ending = ending;
    reader.losses.damaged_packets += broken;
    Ok(reader.finish())
}

/// What one writer has said that holds for its later packets.
#[derive(Default)]
struct Sequence {
    /// No packet is missing since the writer last started afresh.
    is_intact: bool,
    has_ftrace: bool,
    clock: Option<u32>,
    track_events: track_events::SequenceState,
    samples: samples::SequenceState,
}

impl Sequence {
    fn read_defaults(&mut self, mut defaults: &[u8]) -> Result<(), Malformed> {
        self.clock = None;
        while let Some(field) = take_field(&mut defaults)? {
            match field {
                (11, Value::Bytes(message)) => self.track_events.read_defaults(message)?,
                (12, Value::Bytes(message)) => self.samples.read_defaults(message)?,
                (58, Value::Number(clock @ 1..)) => self.clock = Some(clock as u32),
                _ => {}
            }
        }
        Ok(())
    }
}

#[derive(Default)]
struct Reader {
    sequences: FxHashMap<u32, Box<Sequence>>,
    clocks: clocks::Clocks,
    events: Events,
    ftrace: ftrace::Ftrace,
    processes: processes::Processes,
    frame_timeline: frame_timeline::FrameTimeline,
    gpu_counters: gpu_counters::GpuCounters,
    track_events: track_events::TrackEvents,
    sampling: samples::Sampling,
    losses: losses::Losses,
}

impl Reader {
    fn read_packet(&mut self, bytes: &[u8]) -> Result<(), Malformed> {
        let packet = Packet::decode(bytes)?;
        if packet.is_of_other_machine {
            self.losses.foreign_packets += 1;
            return Ok(());
        }
        if packet.follows_loss
            && let Some(sequence) = self.sequences.get_mut(&packet.sequence)
        {
            self.losses.sequence_gaps += 1;
            sequence.is_intact = false;
            if sequence.has_ftrace {
                self.ftrace.forget_running();
            }
        }
        let sequence = self.sequences.entry(packet.sequence).or_default();
        let events = &mut self.events;
        if packet.clears_state {
            **sequence = Sequence {
                is_intact: true,
                ..Sequence::default()
            };
        }
        if let Some(defaults) = packet.defaults {
            sequence.read_defaults(defaults)?;
        }
        (sequence.track_events).read_interned(packet.interned, events)?;
        sequence.samples.read_interned(packet.interned)?;
        if let Some((Payload::ClockSnapshot, message)) = packet.payload {
            return self.clocks.add_snapshot(packet.sequence, message);
        }
        // Even a packet that is not read moves an incremental clock on.
        let clock = packet.clock.or(sequence.clock).unwrap_or(clocks::BOOTTIME);
        let stamp = (packet.time)
            .filter(|_| sequence.is_intact || !packet.needs_state)
            .and_then(|time| self.clocks.stamp(packet.sequence, clock, time));
        let Some((payload, message)) = packet.payload else {
            return Ok(());
        };
        match (payload, stamp) {
            (Payload::Ftrace, _) => {
                sequence.has_ftrace = true;
                self.ftrace.read_bundle(message, events)
            }
            (Payload::ProcessTree, _) => {
                (self.processes).read_tree(packet.time.unwrap_or(0), message, events)
            }
            (Payload::TrackDescriptor, _) => {
                (self.track_events).read_descriptor(message, &mut self.processes, events)
            }
            (Payload::TraceStats, _) => self.losses.read_stats(message),
            (Payload::GpuCounters, _) => self.gpu_counters.read(stamp, message),
            (Payload::FrameTimeline, Some(stamp)) => self.frame_timeline.read(stamp, message),
            (Payload::TrackEvent, Some(stamp)) => {
                (self.track_events).read_event(stamp, message, &mut sequence.track_events, events)
            }
            (Payload::Sample, Some(stamp)) => {
                self.sampling.read(stamp, message, &mut sequence.samples)
            }
            _ => {
                self.losses.orphans += 1;
                Ok(())
            }
        }
    }

    fn finish(mut self) -> Trace {
        let (clocks, mut events) = (self.clocks.finish(), self.events);
        self.losses.overruns = self.ftrace.overruns;
        self.losses.unread_track_events = self.track_events.unread;
        (self.processes).follow_renames(std::mem::take(&mut self.ftrace.renames), &events);
        let kernel_clock = self.ftrace.finish(&mut events);
        events.retime(clocks.of_clock(kernel_clock));
        self.track_events.finish(&clocks, &mut events);
        self.gpu_counters.finish(&clocks, &mut events);
        events.sort_markers();
        let samples = self.sampling.finish(&clocks);
        let mut found = Capture {
            timeline_frames: self.frame_timeline.finish(&clocks),
            process_names: self.processes.names,
            warnings: self.losses.warnings().chain(clocks.warnings()).collect(),
            ..events.into_capture()
        };
        if found.refresh_period == 0 {
            // The display's frames are expected to end at a vsync.
            let shown = found.timeline_frames.iter().filter(|it| it.is_display);
            let vsyncs = shown.map(|it| it.expected_end).collect();
            found.refresh_period = refresh_period(vsyncs).unwrap_or(0);
        }
        let mut capture = Capture::default();
        capture.absorb(found);
        Trace { capture, samples }
    }
}
