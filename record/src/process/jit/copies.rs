//! Copies generated code out of a process's memory, as unwinding meets it.

use frameperf_symbols::{Arch, JitCode};
use frameperf_unwind::{Generated, GeneratedCode};
use rustc_hash::FxHashMap;

use crate::kernel::sys;
use crate::process::system::Space;

const PAGE_SIZE: u64 = JitCode::PAGE_SIZE;
/// The way to a function's start or to its return may lead over so many pages on either side.
const MARGIN: u64 = 2;
/// About 20 MB for a process.
const MOST_PAGES: usize = 1024;

#[derive(Default)]
pub struct Copies {
    code: GeneratedCode,
    /// When each page was last read. A compiler adds to its pages, so later samples need it anew.
    read_at: FxHashMap<u64, u64>,
    /// For a recording of raw stacks, whose reader must see the same code.
    pub unstored: Option<Vec<JitCode>>,
}

impl Copies {
    pub fn add(&mut self, code: JitCode) {
        self.unstored
            .iter_mut()
            .for_each(|it| it.push(code.clone()));
        self.code.add(code);
    }

    pub fn at(&mut self, asker: &Asker, address: u64) -> Generated {
        let page = address - address % PAGE_SIZE;
        if self.read_at.get(&page).is_none_or(|&at| at < asker.time) {
            if self.read_at.len() >= MOST_PAGES {
                self.read_at.clear();
                self.code.forget_pages();
            }
            self.read_at.insert(page, sys::monotonic_time());
            if let Some(copy) = copy_around(asker, page).filter(|it| !self.code.has(it)) {
                self.add(copy);
            }
        }
        self.code.advance(asker.time, asker.arch);
        self.code.at(address)
    }
}

/// The sample that is being unwound.
pub struct Asker<'a> {
    pub pid: u32,
    pub time: u64,
    pub arch: Arch,
    pub space: &'a Space,
}

/// `None` if the process has ended, or may not be read.
fn copy_around(asker: &Asker, page: u64) -> Option<JitCode> {
    let is_code = |page: &u64| asker.space.find(*page).is_some();
    let below = (1..=MARGIN).map_while(|count| page.checked_sub(count * PAGE_SIZE));
    let above = (1..=MARGIN).map_while(|count| page.checked_add(count * PAGE_SIZE));
    let first = below.take_while(is_code).last().unwrap_or(page);
    let last = above.take_while(is_code).last().unwrap_or(page);
    // The kernel reports no unmapping, so a neighbour may be gone.
    [first, page].into_iter().find_map(|address| {
        let mut bytes = vec![0; (last - address + PAGE_SIZE) as usize];
        let len = sys::read_memory(asker.pid, address, &mut bytes).ok()?;
        bytes.truncate(len);
        (len as u64 > page - address).then(|| JitCode {
            time: asker.time,
            address,
            bytes,
            page: Some(page),
            ..JitCode::default()
        })
    })
}
