//! Names Java code, from the lists that ART keeps for debuggers.
//!
//! A method or dex file gets its mapping when a sample first meets it, so the recording holds
//! only what ran. The sample is then unwound again, since a method brings its unwind rules.

mod budget;
mod code;
mod dex;
mod list;
mod offline;
mod runtime;
mod stack_maps;

use std::io;
use std::ops::Range;
use std::sync::Arc;

use frameperf_perfdata::{CpuMode, Mmap, Record, Stamp, Writer, context};
use frameperf_symbols::art::is_runtime;
use frameperf_symbols::stack_maps::{ART_CODE, ART_DEX};
use rustc_hash::{FxHashMap, FxHashSet};

use self::budget::{BUDGET, Budget};
use self::code::Source;
use self::dex::DexFiles;
pub use self::offline::listed_art_code;
use self::runtime::Runtime;
use super::image::{Contents, Image};
use super::system::Space;
use crate::kernel::sys;
use crate::libraries::map_name;

/// simpleperf's mark, in a mapping's protection, for the code of one compiled method.
const PROT_JIT_SYMFILE: u32 = 0x4000;
/// How old a sample is taken to be where the kernel stamps it by a clock of its own.
const ASSUMED_AGE_NS: u64 = 50_000_000;
/// What attachments with code and dex files may add to a recording.
const MOST_ATTACHED: usize = 32 << 20;

/// What a chain holds of Java code that has no mapping yet.
pub enum Finding {
    Nothing,
    /// The mapping to add, but for its path.
    Named(Mmap<'static>, Arc<Image>),
    /// The lists were read again.
    Searched,
    Unnamed,
}

pub struct Art {
    has_monotonic_clock: bool,
    /// `None` for a process without ART.
    runtimes: FxHashMap<u32, Option<Runtime>>,
    budget: Budget,
    dex_files: DexFiles,
    stored_methods: u64,
    stored_dex_files: FxHashSet<Vec<u8>>,
    attached: usize,
}

impl Art {
    pub fn new(has_monotonic_clock: bool) -> Art {
        Art {
            has_monotonic_clock,
            runtimes: FxHashMap::default(),
            budget: Budget::new(BUDGET),
            dex_files: DexFiles::default(),
            stored_methods: 0,
            stored_dex_files: FxHashSet::default(),
            attached: 0,
        }
    }

    pub fn map(&mut self, mmap: &Mmap) {
        if is_runtime(mmap.path) {
            let is_elsewhere = |it: &Runtime| !it.library.contains(&mmap.start);
            let known = self.runtimes.get(&mmap.pid).and_then(Option::as_ref);
            if known.is_none_or(is_elsewhere) {
                self.forget(mmap.pid);
            }
        }
    }

    pub fn follow(&mut self, record: &Record) {
        match record {
            Record::Comm(comm) if comm.is_exec => self.forget(comm.pid),
            Record::Fork(task) if task.pid != task.parent_pid => self.forget(task.pid),
            _ => {}
        }
    }

    pub fn forget(&mut self, pid: u32) {
        self.runtimes.remove(&pid);
    }

    /// Catches up with a sample. Returns mappings that cover up the code which has gone.
    pub fn advance(&mut self, stamp: Stamp, space: &Space) -> Vec<Mmap<'static>> {
        let time = self.time_of(stamp);
        let runtime = self.runtimes.entry(stamp.pid);
        let Some(runtime) = runtime.or_insert_with(|| Runtime::find(stamp.pid, space)) else {
            return Vec::new();
        };
        let mut outdated = runtime.advance(time, space, &self.budget);
        outdated.dedup();
        let cover = |range| Mmap {
            path: map_name::REPLACED_JAVA,
            ..mapping(stamp, range)
        };
        outdated.into_iter().map(cover).collect()
    }

    pub fn examine(
        &mut self,
        stamp: Stamp,
        addresses: impl Iterator<Item = u64>,
        space: &Space,
        writer: &mut Writer,
    ) -> io::Result<Finding> {
        let Some(Some(runtime)) = self.runtimes.get_mut(&stamp.pid) else {
            return Ok(Finding::Nothing);
        };
        for identity in runtime.new_dex_files.drain(..) {
            if self.attached < MOST_ATTACHED && !self.stored_dex_files.contains(&identity) {
                self.attached += identity.len();
                writer.add_attachment(ART_DEX, &identity)?;
                self.stored_dex_files.insert(identity);
            }
        }
        let (mut has_unnamed, mut is_after_art) = (false, false);
        for address in addresses.filter(|&it| it < context::MAX) {
            let may_be_dex_pc =
                std::mem::replace(&mut is_after_art, runtime.library.contains(&address));
            let below = space.find(address);
            let cache = below.and_then(|it| it.value.as_ref());
            if cache.is_some_and(|it| !matches!(it.contents, Contents::JavaCache)) {
                continue;
            }
            let is_java = cache.is_some() || (below.is_none() && may_be_dex_pc);
            let Some(code) = runtime.code.find(address) else {
                has_unnamed |= is_java;
                continue;
            };
            let mut mmap = mapping(stamp, code.range.clone());
            let known = code.image.get().cloned();
            let image = match (&code.source, below) {
                (Source::Method(symfile, _), Some(below)) => {
                    let range = code.range.start.max(below.start)..code.range.end.min(below.end);
                    mmap = mapping(stamp, range);
                    mmap.prot |= PROT_JIT_SYMFILE;
                    let is_zygotes = cache.is_some_and(|it| map_name::is_zygote_cache(&it.path));
                    self.stored_methods += 1;
                    let store =
                        || code.store_method(symfile, is_zygotes, self.stored_methods, writer);
                    Some(known.flatten().map_or_else(store, Ok)?)
                }
                (Source::Method(..), None) => {
                    has_unnamed = true;
                    continue;
                }
                (Source::Dex(dex), _) => {
                    (mmap.file_offset, mmap.prot) = (dex.file_offset, libc::PROT_READ as u32);
                    let read = &runtime::reader(stamp.pid);
                    let store = || self.dex_files.store(dex, mmap.clone(), read, writer);
                    known.map_or_else(store, Ok)?
                }
            };
            let is_new = code.image.get().is_none() && matches!(code.source, Source::Method(..));
            let Some(image) = code.image.get_or_init(|| image).clone() else {
                has_unnamed = true;
                continue;
            };
            if is_new
                && self.attached < MOST_ATTACHED
                && let Some(copy) = runtime.copy_method(address, &image.path, space, &self.budget)
            {
                self.attached += copy.len();
                writer.add_attachment(ART_CODE, &copy)?;
            }
            return Ok(Finding::Named(mmap, image));
        }
        Ok(match has_unnamed {
            false => Finding::Nothing,
            true if self.search(stamp) => Finding::Searched,
            true => Finding::Unnamed,
        })
    }

    fn search(&mut self, stamp: Stamp) -> bool {
        let time = self.time_of(stamp);
        let runtime = self.runtimes.get_mut(&stamp.pid).and_then(Option::as_mut);
        runtime.is_some_and(|it| it.search(time, &self.budget))
    }

    fn time_of(&self, stamp: Stamp) -> u64 {
        match self.has_monotonic_clock {
            true => stamp.time,
            false => sys::monotonic_time().saturating_sub(ASSUMED_AGE_NS),
        }
    }
}

fn mapping(stamp: Stamp, range: Range<u64>) -> Mmap<'static> {
    Mmap {
        stamp,
        mode: CpuMode::User,
        pid: stamp.pid,
        tid: stamp.tid,
        start: range.start,
        len: range.end - range.start,
        prot: (libc::PROT_READ | libc::PROT_EXEC) as u32,
        ..Mmap::default()
    }
}
