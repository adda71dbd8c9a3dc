//! Recordings made from a seed, and what a reader should find in them.

use std::fs::File;
use std::io;
use std::path::Path;

use frameperf_perfdata::{
    Attr, AttrFlag, BinaryKind, Comm, CpuMode, EmbeddedBinary, EmbeddedSymbol, Event, FileId, Host,
    Mmap, Record, Recording, Sample, Segment, StackStatus, Stamp, Switch, Task, Tracepoint, Words,
    Writer, context, event_names, sample_type as field,
};

pub const BASE_FIELDS: u64 =
    field::IP | field::TID | field::TIME | field::ID | field::CPU | field::PERIOD;
const TRACEPOINT_ID: u16 = 300;

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31) % limit
    }

    /// None of them is zero.
    pub fn bytes(&mut self, len: u64) -> Vec<u8> {
        (0..len).map(|_| 1 + self.below(255) as u8).collect()
    }
}

pub fn words(values: &[u64]) -> Vec<u8> {
    values.iter().flat_map(|it| it.to_le_bytes()).collect()
}

pub fn event(name: &str, (kind, config): (u32, u64), fields: u64, id: u64) -> Event {
    let mut attr = Attr::default();
    attr.set_kind(kind);
    attr.set_config(config);
    attr.set_sample_period(1);
    attr.set_sample_type(fields);
    attr.set_flag(AttrFlag::SampleIdAll, true);
    Event {
        name: name.to_owned(),
        attr,
        ids: vec![id, id + 1],
    }
}

/// A clock with call chains, a tracepoint, and faults with raw stacks.
pub fn events() -> Vec<Event> {
    let fields = BASE_FIELDS | field::IDENTIFIER | field::CALLCHAIN;
    let generic = |name, fields, id| event(name, event_names::lookup(name).unwrap(), fields, id);
    let tracepoint = (event_names::TRACEPOINT, TRACEPOINT_ID.into());
    let mut faults = generic(
        "page-faults",
        fields | field::REGS_USER | field::STACK_USER,
        30,
    );
    faults.attr.set_sample_regs_user(0b111);
    vec![
        generic("task-clock", fields, 10),
        event("demo:tick", tracepoint, fields | field::RAW, 20),
        faults,
    ]
}

pub fn tracepoint() -> Tracepoint {
    let format = format!(
        "name: tick\nID: {TRACEPOINT_ID}\nformat:\n\
         \tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\
         \tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n\
         \tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n\
         \tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n\
         \tfield:int beat;\toffset:8;\tsize:4;\tsigned:1;\n\n\
         print fmt: \"beat=%d\", REC->beat\n"
    );
    Tracepoint {
        system: "demo".to_owned(),
        format,
    }
}

pub fn host() -> Host {
    Host {
        arch: "x86_64".to_owned(),
        os_release: "6.1.0".to_owned(),
        cmdline: vec!["frameperf".to_owned(), "two words".to_owned()],
        cpus: 4,
    }
}

pub fn symbols(numbers: std::ops::Range<u64>) -> Vec<EmbeddedSymbol> {
    let symbol = |number| EmbeddedSymbol {
        address: 0x1000 + 16 * number,
        size: 16,
        name: format!("function_{number}").into_bytes(),
    };
    numbers.map(symbol).collect()
}

pub fn binary() -> EmbeddedBinary {
    EmbeddedBinary {
        unnamed_functions: Vec::new(),
        path: b"/opt/demo/lib.so".to_vec(),
        kind: BinaryKind::Elf,
        file: FileId::Inode {
            major: 8,
            minor: 1,
            inode: 77,
            generation: 5,
        },
        build_id: vec![0xab; 16],
        fingerprint: 99,
        segments: vec![Segment {
            file_offset: 0,
            address: 0x1000,
            size: 0x10_0000,
        }],
        symbols: symbols(0..2),
    }
}

/// A writer of [`events`] that has been told of the host, a binary and the tracepoint.
pub fn start(path: &Path) -> Writer {
    start_by(Writer::new, path)
}

pub type Constructor = fn(File, &[Event]) -> io::Result<Writer>;

pub fn start_by(constructor: Constructor, path: &Path) -> Writer {
    let mut writer = constructor(File::create(path).unwrap(), &events()).unwrap();
    writer.set_host(&host()).unwrap();
    writer.set_tracepoints(vec![tracepoint()]);
    writer.add_binary(binary()).unwrap();
    writer
}

/// A record in a form that outlives its bytes, and that shows well when two differ.
#[derive(Clone, Debug, PartialEq)]
pub struct Seen {
    pub event: usize,
    pub is_sample: bool,
    pub time: u64,
    text: String,
}

impl Seen {
    pub fn new(event: usize, record: &Record) -> Seen {
        Seen {
            event,
            is_sample: matches!(record, Record::Sample(_)),
            time: record.time(),
            text: format!("{record:?}"),
        }
    }
}

/// The records and the warnings.
pub fn read(recording: &Recording) -> (Vec<Seen>, Vec<String>) {
    let mut seen = Vec::new();
    let reading = recording.read(|event, record| seen.push(Seen::new(event, record)));
    (seen, reading.unwrap().warnings)
}

/// Writes the record with this number. It depends on nothing else but the seed.
pub fn write_record(writer: &mut Writer, seed: u64, number: u64) -> (Seen, io::Result<()>) {
    let mut random = Random(seed << 32 | number);
    let event = random.below(3) as usize;
    let (pid, tid) = (100, 100 + random.below(4) as u32);
    let stamp = Stamp {
        pid,
        tid,
        time: 1_000_000 + 1000 * number,
        id: 10 * (event as u64 + 1),
        cpu: random.below(4) as u32,
    };
    let ip = 0x40_0000 + random.below(0x1000);
    let mut chain = vec![context::USER, ip];
    chain.extend((0..random.below(6)).map(|_| 0x40_0000 + random.below(0x1000)));
    let (chain, registers) = (words(&chain), random.bytes(24));
    let name_len = 1 + random.below(15);
    let name: Vec<_> = random
        .bytes(name_len)
        .iter()
        .map(|it| b'a' + it % 26)
        .collect();
    let raw = [TRACEPOINT_ID.into(), tid, 42]
        .map(u32::to_le_bytes)
        .concat();
    let task = Task {
        stamp,
        pid,
        parent_pid: pid,
        tid: 200,
        parent_tid: tid,
    };
    let is_odd = random.below(2) == 1;
    let record = match random.below(16) {
        0 => Record::Comm(Comm {
            stamp,
            pid,
            tid,
            is_exec: is_odd,
            name: &name,
        }),
        1 => Record::Mmap(Mmap {
            stamp,
            mode: CpuMode::User,
            pid,
            tid,
            start: 0x40_0000,
            len: 0x1000,
            file_offset: 0x1000 * random.below(4),
            file: if is_odd {
                binary().file
            } else {
                FileId::BuildId(random.bytes(name_len))
            },
            prot: 5,
            flags: 2,
            is_data: false,
            path: b"/opt/demo/lib.so",
        }),
        2 if is_odd => Record::Fork(task),
        2 => Record::Exit(task),
        3 => Record::Switch(Switch {
            stamp,
            is_out: is_odd,
            preempted: is_odd && name_len > 8,
            other: name_len.is_multiple_of(2).then_some((7, 8)),
        }),
        4 if is_odd => Record::Lost {
            stamp,
            count: name_len,
        },
        4 => Record::Throttle { stamp },
        _ => Record::Sample(Sample {
            stamp,
            mode: CpuMode::User,
            ip,
            period: 1 + random.below(1000),
            counters: Default::default(),
            callchain: Words::new(&chain),
            raw: if event == 1 { &raw } else { &[] },
            regs_abi: if event == 2 { 2 } else { 0 },
            regs: Words::new(if event == 2 { &registers } else { &[] }),
            stack: if event == 2 { &name } else { &[] },
            status: [StackStatus::Whole, StackStatus::Joined, StackStatus::Cut]
                [number as usize % 3],
        }),
    };
    (Seen::new(event, &record), writer.write(event, &record))
}

pub fn write_records(writer: &mut Writer, seed: u64, count: u64) -> Vec<Seen> {
    let written = (0..count).map(|number| write_record(writer, seed, number));
    written
        .map(|(seen, outcome)| outcome.map(|()| seen).unwrap())
        .collect()
}

pub fn compressing(file: File, events: &[Event]) -> std::io::Result<Writer> {
    let options = frameperf_perfdata::WriterOptions {
        compresses: true,
        spare_events: 0,
    };
    Writer::with_options(file, events, options)
}
