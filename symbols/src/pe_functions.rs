//! The table in which a 64-bit Windows image lists its functions, for unwinding.
//!
//! It has every function that calls another or moves the stack pointer, also in a stripped file.

use std::ops::Range;

use pe_unwind_info::x86_64::{RuntimeFunction, UnwindInfo, UnwindInfoTrailer};

use crate::arch::Arch;
use crate::binary::Binary;

/// The limit that Windows sets. A damaged table can lead in a circle.
const LONGEST_CHAIN: usize = 32;

/// One entry: a function, or a part of one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PeFunction {
    pub extent: Range<u64>,
    /// Where its unwind information is.
    pub unwind_info: u64,
}

impl From<&RuntimeFunction> for PeFunction {
    fn from(entry: &RuntimeFunction) -> PeFunction {
        PeFunction {
            extent: entry.begin_address.get().into()..entry.end_address.get().into(),
            unwind_info: entry.unwind_info_address.get().into(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct PeFunctions<'a> {
    binary: &'a Binary,
    entries: &'a [RuntimeFunction],
}

impl Binary {
    /// `None` unless this is an image for 64-bit x86 Windows.
    pub fn pe_functions(&self) -> Option<PeFunctions<'_>> {
        let facts = self
            .headers
            .pe()
            .filter(|_| self.arch() == Some(Arch::X86_64))?;
        let (address, size) = facts.function_table;
        let size = size as usize - size as usize % size_of::<RuntimeFunction>();
        let table = self.read(address.into(), size).unwrap_or_default();
        let entries = pe_unwind_info::x86_64::FunctionTableEntries::parse(table).functions();
        Some(PeFunctions {
            binary: self,
            entries: entries.unwrap_or_default(),
        })
    }
}

impl<'a> PeFunctions<'a> {
    pub fn at(&self, address: u64) -> Option<PeFunction> {
        let entry = PeFunction::from(&self.entries[self.count_up_to(address).checked_sub(1)?]);
        Some(entry).filter(|it| it.extent.contains(&address))
    }

    /// The entry and those that it continues, ending with the function's first.
    /// `None` if any of them is damaged.
    pub fn chain(&self, entry: PeFunction) -> Option<Vec<PeFunction>> {
        let mut chain = vec![entry];
        while chain.len() <= LONGEST_CHAIN {
            match self.info(chain.last()?)?.trailer() {
                Some(UnwindInfoTrailer::ChainedUnwindInfo { chained }) => {
                    chain.push(chained.into())
                }
                _ => return Some(chain),
            }
        }
        None
    }

    /// Whether a call may lead to the entry's start. The split-off part of a function has a frame
    /// from its first instruction on.
    pub fn starts_function(&self, entry: &PeFunction) -> bool {
        self.info(entry).is_some_and(|info| {
            let is_chained = matches!(
                info.trailer(),
                Some(UnwindInfoTrailer::ChainedUnwindInfo { .. })
            );
            !is_chained && (info.prolog_size > 0 || info.unwind_codes_len == 0)
        })
    }

    /// The function that holds `address`, with the parts that follow on its first.
    /// A part that lies elsewhere stands alone.
    pub fn extent(&self, address: u64) -> Option<Range<u64>> {
        let entry = self.at(address)?;
        let first_of = |entry: PeFunction| self.chain(entry)?.pop();
        let Some(first) = first_of(entry.clone()) else {
            return Some(entry.extent);
        };
        let mut whole = first.extent.clone();
        while let Some(next) = self.at(whole.end)
            && first_of(next.clone()).as_ref() == Some(&first)
        {
            whole.end = next.extent.end;
        }
        Some(if whole.contains(&address) {
            whole
        } else {
            entry.extent
        })
    }

    pub(crate) fn next_start_after(&self, address: u64) -> Option<u64> {
        let next = self.entries.get(self.count_up_to(address))?;
        Some(next.begin_address.get().into())
    }

    fn count_up_to(&self, address: u64) -> usize {
        (self.entries).partition_point(|it| u64::from(it.begin_address.get()) <= address)
    }

    fn info(&self, entry: &PeFunction) -> Option<UnwindInfo<'a>> {
        UnwindInfo::parse(self.binary.read_to_end(entry.unwind_info)?)
    }
}
