//! The fields that any packet may have.

use super::wire::{Malformed, Value, take_field};

#[derive(Clone, Copy)]
pub enum Payload {
    Ftrace,
    ProcessTree,
    ClockSnapshot,
    TrackEvent,
    TraceStats,
    GpuCounters,
    TrackDescriptor,
    Sample,
    FrameTimeline,
}

#[derive(Default)]
pub struct Packet<'a> {
    pub time: Option<u64>,
    pub clock: Option<u32>,
    pub sequence: u32,
    /// The sequence's interned data and defaults end before this packet's own.
    pub clears_state: bool,
    pub needs_state: bool,
    /// Perfetto also says so of the first packet of every sequence.
    pub follows_loss: bool,
    pub is_of_other_machine: bool,
    pub interned: &'a [u8],
    pub defaults: Option<&'a [u8]>,
    /// `None` if it is of a kind that is not read.
    pub payload: Option<(Payload, &'a [u8])>,
}

impl<'a> Packet<'a> {
    pub fn decode(mut bytes: &'a [u8]) -> Result<Self, Malformed> {
        let mut packet = Packet::default();
        while let Some(field) = take_field(&mut bytes)? {
            match field {
                (8, Value::Number(time)) => packet.time = Some(time),
                (10, Value::Number(sequence)) => packet.sequence = sequence as u32,
                (12, Value::Bytes(interned)) => packet.interned = interned,
                (13, Value::Number(flags)) => {
                    packet.clears_state |= flags & 1 != 0;
                    packet.needs_state = flags & 2 != 0;
                }
                (41, Value::Number(1..)) => packet.clears_state = true,
                (42, Value::Number(1..)) => packet.follows_loss = true,
                (58, Value::Number(clock @ 1..)) => packet.clock = Some(clock as u32),
                (59, Value::Bytes(defaults)) => packet.defaults = Some(defaults),
                (98, Value::Number(1..)) => packet.is_of_other_machine = true,
                (number, Value::Bytes(message)) => {
                    let payload = match number {
                        1 => Payload::Ftrace,
                        2 => Payload::ProcessTree,
                        6 => Payload::ClockSnapshot,
                        11 => Payload::TrackEvent,
                        35 => Payload::TraceStats,
                        52 => Payload::GpuCounters,
                        60 => Payload::TrackDescriptor,
                        66 => Payload::Sample,
                        76 => Payload::FrameTimeline,
                        // Compressed packets inside compressed packets, which no writer makes.
                        50 | 133 => return Err(Malformed),
                        _ => continue,
                    };
                    packet.payload = Some((payload, message));
                }
                _ => {}
            }
        }
        Ok(packet)
    }
}
