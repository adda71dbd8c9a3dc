//! Recordings that a test writes itself, so that it knows every sample.

use std::fs::File;
use std::path::Path;

use frameperf_perfdata::{
    Attr, AttrFlag, BinaryKind, Comm, CpuMode, EmbeddedBinary, EmbeddedSymbol, Event, Host, Mmap,
    Record, Sample, Segment, StackStatus, Stamp, Words, Writer, context, event_names,
    sample_type as field,
};

const FUNCTION_SIZE: u64 = 0x100;
const MAPPING_SIZE: u64 = 0x10_0000;
const CLOCK_MONOTONIC: i32 = 1;

/// One process, whose one mapping holds the functions. It is sampled every millisecond.
pub struct Made {
    pub writer: Writer,
    /// Of the next record.
    pub time: u64,
}

impl Made {
    pub const PID: u32 = 1;
    pub const START: u64 = 0x40_0000;

    /// The event is `task-clock` by any name. A program that ends in `.vdex` holds Java methods.
    pub fn new(path: &Path, event: &str, program: &str, functions: &[&str]) -> Made {
        let event = Event {
            name: event.to_owned(),
            ..described("task-clock", 1)
        };
        Made::of_events(path, &[event], program, functions)
    }

    /// The first event also brings switch records.
    pub fn with_switches(path: &Path, events: &[&str], functions: &[&str]) -> Made {
        let mut events =
            Vec::from_iter(events.iter().zip(1..).map(|(name, id)| described(name, id)));
        for Event { attr, .. } in &mut events {
            attr.set_sample_type(attr.sample_type() | field::ID | field::CPU);
        }
        events[0].attr.set_flag(AttrFlag::ContextSwitch, true);
        Made::of_events(path, &events, "/made/game", functions)
    }

    fn of_events(path: &Path, events: &[Event], program: &str, functions: &[&str]) -> Made {
        let writer = Writer::new(File::create(path).unwrap(), events);
        let mut made = Made {
            writer: writer.unwrap(),
            time: 1_000_000_000,
        };
        let host = Host {
            arch: "x86_64".into(),
            ..Host::default()
        };
        made.writer.set_host(&host).unwrap();
        made.name_thread(Made::PID, "game");
        made.map(program, functions);
        made
    }

    fn map(&mut self, program: &str, functions: &[&str]) {
        let symbols = functions
            .iter()
            .zip(0..)
            .map(|(name, index)| EmbeddedSymbol {
                address: index * FUNCTION_SIZE,
                size: FUNCTION_SIZE,
                name: name.as_bytes().to_vec(),
            });
        let binary = EmbeddedBinary {
            path: program.into(),
            kind: match program.ends_with(".vdex") {
                true => BinaryKind::Dex,
                false => BinaryKind::Elf,
            },
            segments: vec![Segment {
                size: MAPPING_SIZE,
                ..Segment::default()
            }],
            fingerprint: 1,
            symbols: symbols.collect(),
            ..EmbeddedBinary::default()
        };
        if !functions.is_empty() {
            self.writer.add_binary(binary).unwrap();
        }
        let is_kernel = program.starts_with("[kernel");
        let mmap = Mmap {
            stamp: self.stamp(Made::PID),
            mode: if is_kernel {
                CpuMode::Kernel
            } else {
                CpuMode::User
            },
            pid: Made::PID,
            tid: Made::PID,
            start: Made::START,
            len: MAPPING_SIZE,
            prot: 5,
            path: program.as_bytes(),
            ..Mmap::default()
        };
        self.writer.write(0, &Record::Mmap(mmap)).unwrap();
    }

    pub fn name_thread(&mut self, tid: u32, name: &str) {
        let comm = Comm {
            stamp: self.stamp(tid),
            pid: Made::PID,
            tid,
            is_exec: false,
            name: name.as_bytes(),
        };
        self.writer.write(0, &Record::Comm(comm)).unwrap();
    }

    /// `stack` holds the functions' numbers, from the root to the leaf.
    pub fn sample(&mut self, tid: u32, stack: &[usize], period: u64) {
        self.sample_in(CpuMode::User, tid, stack, period);
    }

    pub fn sample_in(&mut self, mode: CpuMode, tid: u32, stack: &[usize], period: u64) {
        self.write_sample(0, mode, tid, stack, period);
        self.time += 1_000_000;
    }

    /// Takes no time.
    pub fn sample_of(&mut self, event: usize, tid: u32, stack: &[usize], period: u64) {
        self.write_sample(event, CpuMode::User, tid, stack, period);
    }

    fn write_sample(
        &mut self,
        event: usize,
        mode: CpuMode,
        tid: u32,
        stack: &[usize],
        period: u64,
    ) {
        let address = |&function: &usize| Made::START + function as u64 * FUNCTION_SIZE + 8;
        let marker = match mode {
            CpuMode::Kernel => context::KERNEL,
            _ => context::USER,
        };
        let chain = std::iter::once(marker).chain(stack.iter().rev().map(address));
        let chain: Vec<u8> = chain.flat_map(u64::to_le_bytes).collect();
        let sample = Sample {
            stamp: self.stamp(tid),
            mode,
            ip: address(stack.last().unwrap()),
            period,
            callchain: Words::new(&chain),
            status: StackStatus::Whole,
            ..Sample::default()
        };
        self.writer.write(event, &Record::Sample(sample)).unwrap();
    }

    pub fn finish(self) {
        self.writer.finish().unwrap();
    }

    pub fn stamp(&self, tid: u32) -> Stamp {
        Stamp {
            pid: Made::PID,
            tid,
            time: self.time,
            ..Stamp::default()
        }
    }
}

fn described(name: &str, id: u64) -> Event {
    let (kind, config) = event_names::lookup(name).unwrap();
    let mut attr = Attr::default();
    attr.set_kind(kind);
    attr.set_config(config);
    attr.set_sample_type(field::IP | field::TID | field::TIME | field::PERIOD | field::CALLCHAIN);
    attr.set_flag(AttrFlag::SampleIdAll, true);
    attr.set_flag(AttrFlag::UseClockid, true);
    attr.set_clockid(CLOCK_MONOTONIC);
    Event {
        name: name.to_owned(),
        attr,
        ids: vec![id],
    }
}
