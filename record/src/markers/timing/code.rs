//! From an address in a process, at some time, to the function that starts there.

use std::collections::hash_map::{Entry, HashMap};
use std::path::PathBuf;

use frameperf_perfdata::{FileId, Mmap};
use frameperf_symbols::printable;

use crate::kernel::procfs;
use crate::libraries::symfs::Symfs;
use crate::libraries::{Function, Library};

#[derive(Clone)]
struct Mapping {
    /// Unknown for what was mapped before the recording.
    time: Option<u64>,
    path: Vec<u8>,
    mmap: Mmap<'static>,
}

impl Mapping {
    fn new(mmap: Mmap, time: Option<u64>) -> Mapping {
        let path = mmap.path.to_vec();
        let mmap = Mmap {
            pid: mmap.pid,
            start: mmap.start,
            len: mmap.len,
            file_offset: mmap.file_offset,
            file: mmap.file,
            ..Mmap::default()
        };
        Mapping { time, path, mmap }
    }

    fn offset_of(&self, address: u64) -> Option<u64> {
        let within = address.checked_sub(self.mmap.start)?;
        (within < self.mmap.len).then(|| self.mmap.file_offset.saturating_add(within))
    }
}

/// The code that one process has mapped, now or earlier.
#[derive(Clone, Default)]
pub struct Code {
    mappings: Vec<Mapping>,
    execs: Vec<u64>,
}

impl Code {
    pub fn note_mapping(&mut self, mmap: Mmap, time: u64) {
        self.mappings.push(Mapping::new(mmap, Some(time)));
    }

    pub fn note_exec(&mut self, time: u64) {
        self.execs.push(time);
    }

    pub fn inherit(&mut self, parent: Code) {
        self.mappings.extend(parent.mappings);
    }

    pub(super) fn changes(&self) -> usize {
        self.mappings.len()
    }

    /// Whether other code took the place of what was at `address` at the time `since`.
    pub(super) fn is_replaced(&self, address: u64, since: u64) -> bool {
        let place = |it: &Mapping| (it.mmap.file.clone(), it.offset_of(address));
        let original = self.at(address, since).map(place);
        let exec = self.execs.iter().filter(|&&time| time > since).min();
        let covering = (self.mappings.iter()).filter(|it| it.offset_of(address).is_some());
        (covering.filter(|it| Some(place(it)) != original))
            .filter_map(|it| it.time)
            .any(|time| time > since && exec.is_none_or(|&exec| time < exec))
    }

    /// Adds what was mapped before the recording, if that is needed to explain `address`.
    fn complete(&mut self, pid: u32, address: u64, time: u64) {
        if self.at(address, time).is_none() {
            let maps = procfs::maps(pid, &procfs::threads(pid));
            for mmap in procfs::code_mappings(pid, &maps) {
                if self.at(mmap.start, u64::MAX).is_none() {
                    self.mappings.push(Mapping::new(mmap, None));
                }
            }
        }
    }

    fn at(&self, address: u64, time: u64) -> Option<&Mapping> {
        let earlier = self.mappings.iter().filter(|it| it.time <= Some(time));
        (earlier.filter(|it| it.offset_of(address).is_some())).max_by_key(|it| it.time)
    }
}

pub struct Names {
    symfs: Option<Symfs>,
    libraries: HashMap<(Vec<u8>, FileId, u64), Library>,
}

impl Names {
    pub fn new(symfs: Option<PathBuf>) -> Names {
        Names {
            symfs: symfs.map(Symfs::new),
            libraries: HashMap::new(),
        }
    }

    /// Only a symbol that starts at the very address counts. The error says where there is none.
    pub fn find(
        &mut self,
        code: &mut Code,
        pid: u32,
        address: u64,
        time: u64,
    ) -> Result<Function, String> {
        code.complete(pid, address, time);
        let mapping = code.at(address, time).ok_or("unknown code")?;
        let function =
            (self.library(mapping)).and_then(|it| it.function_at(mapping.offset_of(address)?));
        function.ok_or_else(|| printable(&mapping.path).into_owned())
    }

    fn library(&mut self, mapping: &Mapping) -> Option<&Library> {
        let Mapping { path, mmap, .. } = mapping;
        let key = (path.clone(), mmap.file.clone(), mmap.file_offset);
        match self.libraries.entry(key) {
            Entry::Occupied(known) if known.get().was_mapped_at(mapping.time) => {
                Some(known.into_mut())
            }
            entry => {
                let mmap = Mmap {
                    path,
                    ..mmap.clone()
                };
                let library = Library::open(&mmap, mapping.time, self.symfs.as_ref())?;
                Some(entry.insert_entry(library).into_mut())
            }
        }
    }
}
