//! The Java code of one process, as of the sample at hand.
//!
//! The lists are read later than the sample was taken, and ART reuses the addresses of collected
//! code. So each entry waits until the samples have reached its time. ART does not say when it
//! collected a method, and others may have come and gone in its place between two readings. So a
//! method that is no longer listed loses its name from the reading that last found it.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;

use frameperf_symbols::art::is_runtime;
use frameperf_symbols::stack_maps::OatVersion;

use super::budget::Budget;
use super::code::{Code, CodeMap, Source, Symfile};
use super::list::{Entry, List};
use super::{dex, stack_maps};
use crate::kernel::{procfs, sys};
use crate::process::system::Space;

/// What one look at the list of symfiles may read and unpack.
pub const ALLOWANCE: u64 = 64 << 20;
const THOROUGH_INTERVAL_NS: u64 = 100_000_000;

enum Change {
    Compiled(Rc<Symfile>),
    /// A method that may have been collected by now.
    Doubt(Code),
    Loaded(Code),
}

pub struct Runtime {
    pid: u32,
    /// Where its interpreter is.
    pub library: Range<u64>,
    /// Of symfiles and of dex files. Android 8 and earlier have none.
    lists: Option<[List; 2]>,
    polled_at: u64,
    symfiles_read_at: u64,
    /// What that reading found listed, and whether methods had gone since the one before.
    symfiles: Vec<(Entry, Rc<Symfile>)>,
    is_collecting: bool,
    next_thorough: u64,
    /// By time.
    pending: VecDeque<(u64, Change)>,
    pub code: CodeMap,
    /// The identities of the dex files that were listed since these were last taken.
    pub new_dex_files: Vec<Vec<u8>>,
    version: Option<OatVersion>,
}

impl Runtime {
    /// `None` unless the process has ART.
    pub fn find(pid: u32, space: &Space) -> Option<Runtime> {
        let mut mappings = space.iter().filter_map(|it| Some((it, it.value.as_ref()?)));
        let (mapping, image) = mappings.find(|(_, image)| is_runtime(&image.path))?;
        let lists = image.module().and_then(|module| {
            let binary = module.binary();
            let mut segments = binary.segments().iter();
            let code = segments.find(|it| {
                it.executable && it.file_offset.saturating_add(it.size) > mapping.file_offset
            })?;
            let bias = (mapping.start.wrapping_sub(mapping.file_offset))
                .wrapping_add(code.file_offset.wrapping_sub(code.address));
            let list = |name| {
                Some(List::new(
                    binary.arch()?,
                    bias.wrapping_add(binary.exported(name)?),
                ))
            };
            Some([
                list("__jit_debug_descriptor")?,
                list("__dex_debug_descriptor")?,
            ])
        });
        Some(Runtime {
            pid,
            library: mapping.start..mapping.end,
            lists,
            polled_at: 0,
            symfiles_read_at: 0,
            symfiles: Vec::new(),
            is_collecting: false,
            next_thorough: 0,
            pending: VecDeque::new(),
            code: CodeMap::default(),
            new_dex_files: Vec::new(),
            version: None,
        })
    }

    /// Moves on to `time`. Returns the places whose mappings no longer hold.
    pub fn advance(&mut self, time: u64, space: &Space, budget: &Budget) -> Vec<Range<u64>> {
        if time >= self.polled_at {
            self.poll(false, budget);
        }
        let mut outdated = Vec::new();
        while self.pending.front().is_some_and(|(at, _)| *at <= time)
            && let Some((_, change)) = self.pending.pop_front()
        {
            match change {
                Change::Doubt(method) => self.clear(&method, space, &mut outdated),
                Change::Compiled(symfile) => {
                    for method in symfile.methods() {
                        // A method that is compiled again may have other unwind rules.
                        if !symfile.is_merged() || !self.code.has(&method) {
                            self.replace(method, space, &mut outdated);
                        }
                    }
                }
                Change::Loaded(dex) if self.code.has(&dex) => {}
                Change::Loaded(dex) => self.replace(dex, space, &mut outdated),
            }
        }
        outdated
    }

    /// Reads all of both lists, unless that was just done. Says whether it did.
    pub fn search(&mut self, time: u64, budget: &Budget) -> bool {
        let is_due = time >= self.next_thorough;
        if is_due {
            self.poll(true, budget);
            self.next_thorough = self.polled_at + THOROUGH_INTERVAL_NS;
        }
        is_due
    }

    /// The attachment with the stack maps of the method at `address`, whose mapping has this path.
    pub fn copy_method(
        &mut self,
        address: u64,
        path: &[u8],
        space: &Space,
        budget: &Budget,
    ) -> Option<Vec<u8>> {
        // ART maps only oat files of its own version, and always its boot image's.
        self.version = self.version.or_else(|| {
            let images = space.iter().filter_map(|it| it.value.as_ref());
            let mut oat_files = images.filter(|it| it.path.ends_with(b".oat"));
            oat_files.find_map(|it| OatVersion::of(it.module()?.binary()))
        });
        let method = self.code.find(address)?;
        let Source::Method(symfile, _) = &method.source else {
            return None;
        };
        let (symfile, range) = (Rc::clone(symfile), method.range.clone());
        let layout = (symfile.module.binary().arch()?, self.version?);
        let name = method.symbol()?.name;
        let copy = stack_maps::copy(&reader(self.pid), path, name, &range, layout)?;
        // The copy is of this method if its place has not changed hands since the sample.
        self.poll(false, budget);
        let overlaps = |it: &Code| it.range.start < range.end && range.start < it.range.end;
        let has_changed = self.pending.iter().any(|(_, change)| match change {
            Change::Doubt(method) => overlaps(method),
            Change::Compiled(new) if Rc::ptr_eq(new, &symfile) => false,
            Change::Compiled(new) => {
                (new.methods()).any(|it| overlaps(&it) && !(new.is_merged() && self.code.has(&it)))
            }
            Change::Loaded(_) => false,
        });
        (self.symfiles_read_at == self.polled_at && !has_changed).then_some(copy)
    }

    fn replace(&mut self, code: Code, space: &Space, outdated: &mut Vec<Range<u64>>) {
        self.clear(&code, space, outdated);
        self.code.insert(code);
    }

    /// Makes room for `code`. A mapping there may also be the parent's, or that of a library
    /// which has gone. A symfile is only the app's word, and so displaces no library.
    fn clear(&mut self, code: &Code, space: &Space, outdated: &mut Vec<Range<u64>>) {
        let removed = self.code.remove(&code.range).into_iter();
        let is_dex = matches!(code.source, Source::Dex(_));
        for range in removed.map(|it| it.range).chain([code.range.clone()]) {
            let mappings = space.iter().as_slice();
            let first = mappings.partition_point(|it| it.end <= range.start);
            for mapping in mappings[first..]
                .iter()
                .take_while(|it| it.start < range.end)
            {
                if mapping.value.as_ref().is_some_and(|it| it.is_java_code()) {
                    outdated.push(mapping.start..mapping.end);
                } else if is_dex && range == code.range {
                    outdated.push(mapping.start.max(range.start)..mapping.end.min(range.end));
                }
            }
        }
    }

    fn poll(&mut self, is_thorough: bool, budget: &Budget) {
        let (pid, started) = (self.pid, sys::monotonic_time());
        self.polled_at = started;
        let Some([symfiles, dex_files]) = &mut self.lists else {
            return;
        };
        let read = &reader(pid);
        let mut changes = Vec::new();
        let mut allowance = ALLOWANCE;
        let copy = |entry: &_| Symfile::copy(read, entry, budget, &mut allowance);
        let new = symfiles.read_new(read, is_thorough, copy);
        // Without a reading, what is known holds only while ART collects nothing.
        if new.is_none() && self.is_collecting {
            symfiles.forget();
        }
        let last_read = self.symfiles_read_at;
        if let Some(new) = new {
            (self.symfiles_read_at, self.is_collecting) = (started, false);
            for (entry, symfile) in new {
                let symfile = Rc::new(symfile);
                changes.push((entry.time, Change::Compiled(Rc::clone(&symfile))));
                self.symfiles.push((entry, symfile));
            }
        }
        if self.symfiles.iter().any(|it| !symfiles.has(&it.0)) {
            // The methods of a symfile that ART merged into another are still listed.
            let mut listed = CodeMap::default();
            for (_, symfile) in self.symfiles.iter().filter(|it| symfiles.has(&it.0)) {
                for method in symfile.methods() {
                    listed.remove(&method.range);
                    listed.insert(method);
                }
            }
            self.symfiles.retain(|(entry, symfile)| {
                if symfiles.has(entry) {
                    return true;
                }
                for method in symfile.methods().filter(|it| !listed.has(it)) {
                    changes.push((last_read.max(entry.time), Change::Doubt(method)));
                    self.is_collecting = true;
                }
                false
            });
        }
        let (maps, mappings) = (OnceCell::new(), OnceCell::new());
        let new = dex_files.read_new(read, is_thorough, |entry| {
            let maps = maps.get_or_init(|| procfs::maps(pid, &[pid]));
            let mappings = mappings.get_or_init(|| dex::data_mappings(pid, maps));
            let found = dex::locate(read, entry, mappings, budget)?;
            self.new_dex_files.push(found.1.identity());
            Some(Code::of_dex(found))
        });
        let new = new.into_iter().flatten();
        changes.extend(new.map(|(entry, dex)| (entry.time, Change::Loaded(dex))));
        if !changes.is_empty() {
            // A time in the future would hold its entry for ever.
            let now = sys::monotonic_time();
            (self.pending).extend(changes.into_iter().map(|(at, it)| (at.min(now), it)));
            self.pending.make_contiguous().sort_by_key(|(at, _)| *at);
        }
    }
}

pub fn reader(pid: u32) -> impl Fn(u64, &mut [u8]) -> Option<()> {
    move |address, buffer| {
        (sys::read_memory(pid, address, buffer).ok()? == buffer.len()).then_some(())
    }
}
