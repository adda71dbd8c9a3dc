//! Builds Perfetto traces. Have [`crate::query_sound_trace`] accept one before relying on it.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::proto::Proto;

/// Times are given on CLOCK_MONOTONIC, in any order, and written on BOOTTIME as a phone does.
#[derive(Clone)]
pub struct SyntheticTrace {
    packets: Proto,
    /// By CPU, each with its time.
    kernel_events: BTreeMap<u32, Vec<(u64, Proto)>>,
    /// By tid: the pid and the name.
    threads: BTreeMap<u32, (u32, String)>,
    last_id: u64,
}

/// An entry of FrameTimeline.
#[derive(Clone, Default)]
pub struct SyntheticFrame<'a> {
    pub pid: u32,
    pub token: u64,
    /// With none, it is SurfaceFlinger's frame for the whole display.
    pub layer: Option<&'a str>,
    pub display_token: u64,
    pub expected: Range<u64>,
    pub actual: Range<u64>,
    /// Perfetto's bits. A frame with any but 1, which is none, is presented late.
    pub jank: u32,
}

/// A frame of a sampled stack.
#[derive(Clone, Copy, Default)]
pub struct SyntheticCall<'a> {
    /// Empty where the device found no name.
    pub function: &'a str,
    pub library: &'a str,
    pub build_id: &'a [u8],
    pub address: u64,
}

impl Default for SyntheticTrace {
    fn default() -> Self {
        Self::new()
    }
}

impl SyntheticTrace {
    /// How far BOOTTIME, and so each time of the trace processor's, is ahead.
    pub const BOOTTIME_AHEAD: u64 = 1_000_000_000_000;

    // The states in which a thread leaves its CPU.
    pub const ASLEEP: u64 = 1;
    pub const UNINTERRUPTIBLE: u64 = 2;
    pub const PREEMPTED: u64 = 0x100;

    pub fn new() -> Self {
        Self::continued(0)
    }

    /// A part that begins at `time`, to be appended to the parts before it.
    pub fn continued(time: u64) -> Self {
        let mut trace = Self {
            packets: Proto::new(),
            kernel_events: BTreeMap::new(),
            threads: BTreeMap::new(),
            last_id: time,
        };
        // The release tells what the bits of a thread's state mean.
        let kernel = Proto::new().bytes(1, "Linux").bytes(3, "5.10.0");
        trace.packet(1, Proto::new().bytes(45, Proto::new().bytes(1, kernel)));
        trace.snapshot(time, time + Self::BOOTTIME_AHEAD);
        trace
    }

    /// Adds any packet. Sequences 1 to 3 are in use.
    pub fn packet(&mut self, sequence: u32, packet: Proto) -> &mut Self {
        self.packets = std::mem::take(&mut self.packets).bytes(1, packet.number(10, sequence));
        self
    }

    /// A packet that has only its time so far.
    pub fn packet_at(time: u64) -> Proto {
        Proto::new().number(8, time + Self::BOOTTIME_AHEAD)
    }

    pub fn snapshot(&mut self, monotonic: u64, boottime: u64) -> &mut Self {
        let clock = |id: u32, time: u64| Proto::new().number(1, id).number(2, time);
        let clocks = (Proto::new().bytes(1, clock(6, boottime))).bytes(1, clock(3, monotonic));
        self.packet(1, Proto::new().bytes(6, clocks))
    }

    /// Names a process and its main thread.
    pub fn process(&mut self, pid: u32, name: &str) -> &mut Self {
        self.threads.insert(pid, (pid, name.to_owned()));
        let process = Proto::new().number(1, pid).number(2, 1u32).bytes(3, name);
        self.packet(
            1,
            Self::packet_at(0).bytes(2, Proto::new().bytes(1, process)),
        )
    }

    pub fn thread(&mut self, pid: u32, tid: u32, name: &str) -> &mut Self {
        self.threads.insert(tid, (pid, name.to_owned()));
        let thread = Proto::new().number(1, tid).bytes(2, name).number(3, pid);
        self.packet(
            1,
            Self::packet_at(0).bytes(2, Proto::new().bytes(2, thread)),
        )
    }

    /// Adds any event of ftrace's, by its field in `FtraceEvent`.
    pub fn kernel(&mut self, time: u64, cpu: u32, tid: u32, field: u64, body: Proto) -> &mut Self {
        let event = Proto::new().number(1, time + Self::BOOTTIME_AHEAD);
        let events = self.kernel_events.entry(cpu).or_default();
        events.push((time, event.number(2, tid).bytes(field, body)));
        self
    }

    /// `from` leaves `cpu` in `state`, and `to` takes it. Tid 0 is an idle CPU.
    pub fn switch(&mut self, time: u64, cpu: u32, from: u32, state: u64, to: u32) -> &mut Self {
        let leaving = Proto::new().bytes(1, self.name(from)).number(2, from);
        let body = leaving.number(4, state).bytes(5, self.name(to));
        self.kernel(time, cpu, from, 4, body.number(6, to))
    }

    /// `tid` takes an idle CPU, and leaves it in `state`.
    pub fn run(&mut self, time: Range<u64>, cpu: u32, tid: u32, state: u64) -> &mut Self {
        self.switch(time.start, cpu, 0, 0, tid);
        self.switch(time.end, cpu, tid, state, 0)
    }

    /// A `waker` of 0 is an interrupt.
    pub fn wake(&mut self, time: u64, cpu: u32, waker: u32, tid: u32) -> &mut Self {
        let body = Proto::new().bytes(1, self.name(tid)).number(2, tid);
        self.kernel(time, cpu, waker, 20, body)
    }

    /// Any text of atrace's, such as `C|7|enemies|12`.
    pub fn marker(&mut self, time: u64, tid: u32, text: &str) -> &mut Self {
        self.kernel(time, 0, tid, 3, Proto::new().bytes(2, format!("{text}\n")))
    }

    /// Of sections that begin together, add the outer one first.
    pub fn section(&mut self, time: Range<u64>, tid: u32, name: &str) -> &mut Self {
        let pid = self.threads.get(&tid).map_or(tid, |thread| thread.0);
        self.marker(time.start, tid, &format!("B|{pid}|{name}"));
        self.marker(time.end, tid, &format!("E|{pid}"))
    }

    /// `caller` waits during `waiting`, and `server` works during `serving`.
    pub fn binder_call(
        &mut self,
        (caller, waiting): (u32, Range<u64>),
        (server, serving): (u32, Range<u64>),
    ) -> &mut Self {
        let [call, reply] = [(); 2].map(|()| Proto::new().number(1, self.new_id()));
        self.kernel(waiting.start, 0, caller, 50, call.clone());
        self.kernel(serving.start, 0, server, 51, call);
        let answer = reply.clone().number(4, caller).number(5, true);
        self.kernel(serving.end, 0, server, 50, answer);
        self.kernel(waiting.end, 0, caller, 51, reply)
    }

    pub fn cpu_frequency(&mut self, time: u64, cpu: u32, khz: u32) -> &mut Self {
        self.kernel(time, 0, 0, 11, Proto::new().number(1, khz).number(2, cpu))
    }

    pub fn cpu_limit(&mut self, time: u64, cpu: u32, most_khz: u32) -> &mut Self {
        let limits = Proto::new().number(1, 300_000u32).number(2, most_khz);
        self.kernel(time, 0, 0, 12, limits.number(3, cpu))
    }

    pub fn temperature(&mut self, time: u64, zone: &str, millidegrees: i64) -> &mut Self {
        let body = Proto::new().number(2, millidegrees as u64).bytes(4, zone);
        self.kernel(time, 0, 0, 341, body)
    }

    pub fn cooling(&mut self, time: u64, device: &str, level: u64) -> &mut Self {
        let body = Proto::new().number(1, level).bytes(2, device);
        self.kernel(time, 0, 0, 342, body)
    }

    pub fn frame(&mut self, frame: &SyntheticFrame) -> &mut Self {
        let jank = frame.jank.max(1);
        let (present, prediction) = (if jank == 1 { 1u32 } else { 2 }, 1u32);
        for (is_actual, time) in [(false, &frame.expected), (true, &frame.actual)] {
            let cookie = Proto::new().number(1, self.new_id());
            let start = cookie.clone().number(2, frame.token);
            // The two kinds have the same outcome, from different fields on.
            let (kind, mut start, first) = match frame.layer {
                None => (1, start.number(3, frame.pid), 4),
                Some(layer) => {
                    let start = start.number(3, frame.display_token).number(4, frame.pid);
                    (3, start.bytes(5, layer), 6)
                }
            };
            if is_actual {
                start = (start.number(first, present))
                    .number(first + 1, frame.actual.end <= frame.expected.end)
                    .number(first + 3, jank)
                    .number(first + 4, prediction);
            }
            let start = Proto::new().bytes(kind + u64::from(is_actual), start);
            self.packet(3, Self::packet_at(time.start).bytes(76, start));
            let end = Proto::new().bytes(5, cookie);
            self.packet(3, Self::packet_at(time.end).bytes(76, end));
        }
        self
    }

    /// Begins the samples of one event, and returns the sequence that [`Self::sample`] takes.
    pub fn sampling(&mut self, timebase: Proto) -> u32 {
        let sequence = 100 + self.new_id() as u32 % 1000;
        let defaults = Proto::new().bytes(12, Proto::new().bytes(1, timebase));
        self.packet(
            sequence,
            Self::packet_at(0).number(13, 1u32).bytes(59, defaults),
        );
        sequence
    }

    /// `stack` is root first.
    pub fn sample(
        &mut self,
        sequence: u32,
        time: u64,
        tid: u32,
        stack: &[SyntheticCall],
    ) -> &mut Self {
        let (mut interned, mut frames) = (Proto::new(), Proto::new());
        for call in stack {
            let id = self.new_id();
            let entry = || Proto::new().number(1, id);
            let mut mapping = entry().number(2, id);
            for part in call.library.split('/').filter(|it| !it.is_empty()) {
                let part_id = self.new_id();
                interned = interned.bytes(17, Proto::new().number(1, part_id).bytes(2, part));
                mapping = mapping.number(7, part_id);
            }
            interned = (interned.bytes(5, entry().bytes(2, call.function)))
                .bytes(16, entry().bytes(2, call.build_id))
                .bytes(19, mapping)
                .bytes(
                    6,
                    entry().number(2, id).number(3, id).number(4, call.address),
                );
            frames = frames.number(2, id);
        }
        let (id, pid) = (self.new_id(), self.threads.get(&tid).map_or(tid, |it| it.0));
        let sample = Proto::new()
            .number(1, 0u32)
            .number(2, pid)
            .number(3, tid)
            .number(4, id);
        let packet = Self::packet_at(time).number(13, 2u32);
        let packet = packet.bytes(12, interned.bytes(7, frames.number(1, id)));
        self.packet(sequence, packet.bytes(66, sample.number(5, 2u32)))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        const BUNDLE: usize = 256;
        let mut trace = self.clone();
        for (cpu, mut events) in std::mem::take(&mut trace.kernel_events) {
            events.sort_by_key(|&(time, _)| time);
            for part in events.chunks(BUNDLE) {
                let header = Proto::new().number(1, cpu);
                let bundle = (part.iter()).fold(header, |all, (_, event)| all.bytes(2, event));
                trace.packet(2, Proto::new().bytes(1, bundle));
            }
        }
        trace.packets.0
    }

    /// As the kernel has it: the last 15 bytes.
    fn name(&self, tid: u32) -> Vec<u8> {
        let name = self.threads.get(&tid).map_or("", |it| &it.1).as_bytes();
        name[name.len().saturating_sub(15)..].to_vec()
    }

    fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }
}
