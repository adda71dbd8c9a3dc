//! What is known of the code that one process has generated.
//!
//! Frame pointers alone pass over every function that keeps none: most of Mono's, Python's
//! trampolines, and any function in its first or last instructions. So generated code is unwound
//! like a binary, by a table from its jitdump or else by its instructions. The recorder copies
//! those from the process's memory, and a reader takes them from the recording or from the jitdump.

mod elf;
mod piece;

use std::collections::VecDeque;
use std::rc::Rc;

use frameperf_symbols::{Arch, JitCode};
use rustc_hash::FxHashMap;

pub(crate) use self::piece::{Method, Piece};
use crate::space::{AddressSpace, Mapping};

/// What lies at an address that no module covers.
pub enum Generated {
    /// The kernel's code, or a binary that was not found.
    No,
    /// Generated code, whose instructions are not known.
    Unread,
    Read(Rc<Piece>),
}

#[derive(Default)]
pub struct GeneratedCode {
    /// In order of time.
    coming: VecDeque<JitCode>,
    functions: AddressSpace<Rc<Piece>>,
    pages: FxHashMap<u64, Rc<Piece>>,
}

impl GeneratedCode {
    /// The code counts once [`GeneratedCode::advance`] has reached its time.
    pub fn add(&mut self, code: JitCode) {
        let place = self.coming.partition_point(|it| it.time <= code.time);
        self.coming.insert(place, code);
    }

    /// `arch` is the process's.
    pub fn advance(&mut self, time: u64, arch: Arch) {
        while self.coming.front().is_some_and(|it| it.time <= time)
            && let Some(code) = self.coming.pop_front()
        {
            let (start, end, page) = (code.address, code.end(), code.page);
            match (Piece::new(arch, &code).map(Rc::new), page) {
                (Some(piece), Some(page)) => drop(self.pages.insert(page, piece)),
                (Some(value), None) => self.functions.insert(Mapping {
                    start,
                    end,
                    file_offset: 0,
                    value,
                }),
                (None, _) => {}
            }
        }
    }

    /// Whether `copy` of a page's surroundings tells nothing new.
    pub fn has(&self, copy: &JitCode) -> bool {
        let known = copy.page.and_then(|page| self.pages.get(&page));
        known.is_some_and(|it| it.code() == (copy.address, &copy.bytes[..]))
    }

    pub fn forget_pages(&mut self) {
        self.pages.clear();
    }

    pub fn at(&self, address: u64) -> Generated {
        let page = self.pages.get(&(address - address % JitCode::PAGE_SIZE));
        // A jitdump is buffered, so it may not yet tell that its function was replaced.
        let function = self.functions.find(address).map(|it| &it.value);
        let function = function.filter(|it| page.is_none_or(|page| page.agrees_with(it)));
        (function.or(page).cloned()).map_or(Generated::Unread, Generated::Read)
    }
}
