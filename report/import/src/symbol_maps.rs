//! simpleperf stores a process's `perf-PID.map` as symbols alone, with no record that maps them.

use frameperf_perfdata::{BinaryKind, CpuMode, EmbeddedBinary, Mmap, Record, Recording};
use frameperf_symbols::printable;
use rustc_hash::FxHashMap;

use crate::origin;

const PAGE_SIZE: u64 = 4096;

/// For each process, mappings of the pages that hold such symbols.
pub struct SymbolMaps<'a>(FxHashMap<u32, Vec<Mmap<'a>>>);

impl<'a> SymbolMaps<'a> {
    pub fn of(recording: &'a Recording) -> Self {
        let mut by_process: FxHashMap<u32, Vec<_>> = FxHashMap::default();
        for binary in recording.binaries() {
            if let Some(pid) = process_of(binary) {
                let mappings = by_process.entry(pid).or_default();
                mappings.extend(pages(binary, pid));
            }
        }
        Self(by_process)
    }

    pub fn all(&self) -> impl Iterator<Item = Record<'a>> {
        self.0.values().flatten().cloned().map(Record::Mmap)
    }

    /// Those to map again, because `record` starts a program or maps anonymous memory over them.
    pub fn displaced_by(&self, record: &Record) -> impl Iterator<Item = Record<'a>> + use<'_, 'a> {
        let displaced = match record {
            _ if self.0.is_empty() => None,
            Record::Fork(task) if task.pid == task.tid => Some((task.pid, 0, u64::MAX)),
            Record::Comm(comm) if comm.is_exec => Some((comm.pid, 0, u64::MAX)),
            Record::Mmap(mmap) if origin::is_anonymous(&printable(mmap.path)) => {
                Some((mmap.pid, mmap.start, mmap.start.saturating_add(mmap.len)))
            }
            _ => None,
        };
        displaced.into_iter().flat_map(|(pid, start, end)| {
            let own = self.0.get(&pid).into_iter().flatten();
            let overlapped = own.filter(move |it| it.start < end && start < it.start + it.len);
            overlapped.cloned().map(Record::Mmap)
        })
    }
}

fn process_of(binary: &EmbeddedBinary) -> Option<u32> {
    let name = (binary.kind == BinaryKind::SymbolMap).then(|| printable(&binary.path))?;
    let pid = name.strip_prefix("perf-")?.strip_suffix(".map")?;
    pid.parse().ok()
}

fn pages(binary: &EmbeddedBinary, pid: u32) -> Vec<Mmap<'_>> {
    let mut runs: Vec<Mmap> = Vec::new();
    for symbol in &binary.symbols {
        let start = symbol.address - symbol.address % PAGE_SIZE;
        let last = symbol.address.saturating_add(symbol.size.saturating_sub(1));
        let end = (last | (PAGE_SIZE - 1)).saturating_add(1);
        match runs.last_mut().filter(|run| start <= run.start + run.len) {
            Some(run) => run.len = run.len.max(end - run.start),
            None => runs.push(Mmap {
                mode: CpuMode::User,
                pid,
                tid: pid,
                start,
                len: end - start,
                file: binary.file.clone(),
                path: &binary.path,
                ..Mmap::default()
            }),
        }
    }
    runs
}
