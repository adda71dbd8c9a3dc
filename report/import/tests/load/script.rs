//! Writes a small recording, one second for each sample.

use std::fs::File;

use frameperf_analysis::Selected;
use frameperf_import::{LoadOptions, load};
use frameperf_perfdata::{
    Attr, AttrFlag, BinaryKind, Comm, CpuMode, EmbeddedBinary, EmbeddedSymbol, Event, FileId, Host,
    Mmap, Record, Sample, Segment, StackStatus, Stamp, Task, Words, Writer, context, sample_type,
};
use frameperf_profile::Profile;
use tempfile::TempDir;

pub const KERNEL: u64 = 0xffff_ffff_8100_0000;
const MAPPING_SIZE: u64 = 0x1000;
const FUNCTION_SIZE: u64 = 0x10;

pub struct Script {
    folder: TempDir,
    pub writer: Writer,
    /// Who the next record is about.
    pub stamp: Stamp,
    pub event: usize,
    pub status: StackStatus,
    files: u8,
}

impl Script {
    /// Process 1, `game`, has `main`, `draw` and `mix` at 0x1000, 0x1010 and 0x1020.
    pub fn new() -> Script {
        let folder = TempDir::new().unwrap();
        let file = File::create(folder.path().join("perf.data")).unwrap();
        let events = [event("task-clock:u", 1), event("page-faults", 2)];
        let mut writer = Writer::new(file, &events).unwrap();
        let host = Host {
            arch: "x86_64".into(),
            ..Host::default()
        };
        writer.set_host(&host).unwrap();
        let stamp = Stamp {
            pid: 1,
            tid: 1,
            time: 5_000_000_000,
            ..Stamp::default()
        };
        let mut script = Script {
            folder,
            writer,
            stamp,
            event: 0,
            status: StackStatus::Whole,
            files: 0,
        };
        script.name("game", true);
        script.map("/app/game", 0x1000, &["main", "draw", "mix"]);
        script
    }

    pub fn write(&mut self, record: Record) {
        self.writer.write(self.event, &record).unwrap();
    }

    pub fn name(&mut self, name: &str, is_exec: bool) {
        let (stamp, name) = (self.stamp, name.as_bytes());
        self.write(Record::Comm(Comm {
            stamp,
            pid: stamp.pid,
            tid: stamp.tid,
            is_exec,
            name,
        }));
    }

    /// Starts a thread or a process, and goes on as it.
    pub fn fork(&mut self, pid: u32, tid: u32) {
        let (parent_pid, parent_tid) = (self.stamp.pid, self.stamp.tid);
        self.write(Record::Fork(Task {
            stamp: self.stamp,
            pid,
            parent_pid,
            tid,
            parent_tid,
        }));
        (self.stamp.pid, self.stamp.tid) = (pid, tid);
    }

    /// Maps a new build whose functions lie 16 bytes apart. A library is linked at 0x5000.
    pub fn map(&mut self, path: &str, start: u64, functions: &[&str]) {
        self.files += 1;
        let is_kernel = start >= KERNEL;
        let linked = if is_kernel { start } else { 0x5000 };
        let symbols = functions
            .iter()
            .zip(0..)
            .map(|(name, index)| EmbeddedSymbol {
                address: linked + index * FUNCTION_SIZE,
                size: FUNCTION_SIZE,
                name: name.as_bytes().into(),
            });
        let build_id = vec![self.files; 20];
        let binary = EmbeddedBinary {
            path: path.into(),
            kind: if is_kernel {
                BinaryKind::Kernel
            } else {
                BinaryKind::Elf
            },
            file: FileId::BuildId(build_id.clone()),
            build_id,
            segments: vec![Segment {
                file_offset: 0,
                address: linked,
                size: MAPPING_SIZE,
            }],
            symbols: symbols.collect(),
            ..EmbeddedBinary::default()
        };
        self.map_file(path, start, binary.file.clone());
        self.writer.add_binary(binary).unwrap();
    }

    pub fn map_file(&mut self, path: &str, start: u64, file: FileId) {
        self.write(Record::Mmap(Mmap {
            stamp: self.stamp,
            mode: mode_at(start),
            pid: self.stamp.pid,
            tid: self.stamp.tid,
            start,
            len: MAPPING_SIZE,
            file,
            prot: 5,
            path: path.as_bytes(),
            ..Mmap::default()
        }));
    }

    /// `chain` runs from the leaf to the root.
    pub fn sample(&mut self, chain: &[u64]) {
        let (kernel, user) = chain.split_at(chain.partition_point(|&it| it >= KERNEL));
        let kernel_marker = if kernel.is_empty() {
            &[][..]
        } else {
            &[context::KERNEL]
        };
        let words = [kernel_marker, kernel, &[context::USER], user].concat();
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        self.write(Record::Sample(Sample {
            stamp: self.stamp,
            mode: mode_at(chain[0]),
            ip: chain[0],
            period: 10,
            callchain: Words::new(&bytes),
            status: self.status,
            ..Sample::default()
        }));
        self.stamp.time += 1_000_000_000;
    }

    pub fn load(self) -> Profile {
        self.load_with(&LoadOptions::default())
    }

    pub fn load_with(self, options: &LoadOptions) -> Profile {
        self.writer.finish().unwrap();
        load(&self.folder.path().join("perf.data"), options).unwrap()
    }
}

fn mode_at(address: u64) -> CpuMode {
    if address >= KERNEL {
        CpuMode::Kernel
    } else {
        CpuMode::User
    }
}

fn event(name: &str, config: u64) -> Event {
    use sample_type::*;
    let mut attr = Attr::default();
    attr.set_kind(1);
    attr.set_config(config);
    attr.set_sample_type(IDENTIFIER | IP | TID | TIME | CPU | PERIOD | CALLCHAIN);
    attr.set_flag(AttrFlag::SampleIdAll, true);
    Event {
        name: name.into(),
        attr,
        ids: Vec::new(),
    }
}

/// Each sample as `thread: leaf caller …`.
pub fn stacks(profile: &Profile) -> Vec<String> {
    let selected = Selected::all(profile);
    let lines = selected.samples().map(|sample| {
        let names = profile
            .walk(sample.stack)
            .map(|it| profile.function_at(it).name());
        let thread = &profile.threads[sample.thread].name;
        format!("{thread}: {}", names.collect::<Vec<_>>().join(" "))
    });
    lines.collect()
}
