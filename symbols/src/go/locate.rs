//! Finds Go's table in a binary, and the address from which it counts.
//!
//! A C linker may merge the table into another section and put its own code before Go's, and since
//! Go 1.26 the table's header does not say where that starts. The runtime's `moduledata` knows both
//! in every version: it points at the table, and has the bounds of the code, which must fit it.

use std::cell::OnceCell;

use super::{GoTable, Version, u32_at};
use crate::binary::Binary;
use crate::bytes::Section;

const TABLE_SECTIONS: [&str; 3] = [".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"];
const MODULE_SECTIONS: [&str; 2] = [".go.module", ".noptrdata"];
/// The word of `moduledata` that has the first function's address. The last one's end follows.
const LOWEST_ADDRESS: u64 = 20;
/// Other data may look like a header, but hardly this often.
const MOST_HEADERS: usize = 8;

fn table(binary: &Binary) -> Option<GoTable> {
    binary.headers.section(".go.buildinfo")?;
    let words = Words {
        binary,
        size: if binary.headers.is_64_bit { 8 } else { 4 },
        relocations: OnceCell::new(),
    };
    let mut sections = TABLE_SECTIONS.iter().filter_map(|it| binary.section(it));
    sections.find_map(|section| {
        let starts = (0..section.data.len()).step_by(4);
        let headers = starts.filter_map(|at| Some((at, version(&section.data[at..], words.size)?)));
        (headers.take(MOST_HEADERS)).find_map(|(at, version)| read(&words, &section, at, version))
    })
}

fn version(header: &[u8], word_size: usize) -> Option<Version> {
    match *header.first_chunk()? {
        [magic, 0xff, 0xff, 0xff, 0, 0, 1 | 2 | 4, size] if usize::from(size) == word_size => {
            match magic {
                0xfa => Some(Version::Go116),
                0xf0 => Some(Version::Go118),
                0xf1 => Some(Version::Go120),
                _ => None,
            }
        }
        _ => None,
    }
}

fn read(words: &Words, section: &Section, at: usize, version: Version) -> Option<GoTable> {
    let header = &section.data[at..];
    let address = section.address.checked_add(at as u64)?;
    let field = |index: usize| words.in_bytes(&header[8..], index);
    let first_part = if version == Version::Go116 { 2 } else { 3 };
    let part = |index: usize| {
        let offset = field(first_part + index)?;
        let size = (header.len() as u64).checked_sub(offset)?;
        section.data.slice(at as u64 + offset, size)
    };
    let records = part(4)?;
    let records_address = address.checked_add(field(first_part + 4)?)?;
    // Pairs of an entry address and a record's place. One more entry ends the last function.
    let pair_member = |index: usize| match version {
        Version::Go116 if index % 2 == 1 => words.in_bytes(&records, index),
        Version::Go116 => words.at(records_address, index as u64),
        _ => u32_at(&records, index).map(u64::from),
    };
    let count = usize::try_from(field(0)?)
        .ok()
        .filter(|&it| it < records.len() / 8)?;
    let (first, end) = (pair_member(0)?, pair_member(2 * count)?);
    let lowest = words.pointers_to(address).find_map(|module| {
        let lowest = words.at(module, LOWEST_ADDRESS)?;
        let size = words.at(module, LOWEST_ADDRESS + 1)?.checked_sub(lowest)?;
        (Some(size) == end.checked_sub(first)).then_some(lowest)
    })?;
    let functions = (0..count).map(|index| {
        let start = lowest.checked_add(pair_member(2 * index)?.checked_sub(first)?)?;
        Some((start, pair_member(2 * index + 1)?.try_into().ok()?))
    });
    let functions: Vec<(u64, u32)> = functions.collect::<Option<_>>()?;
    Some(GoTable {
        version,
        word_size: words.size,
        quantum: header[6],
        names: part(0)?,
        units: part(1)?,
        files: part(2)?,
        values: part(3)?,
        functions: functions.is_sorted_by_key(|it| it.0).then_some(functions)?,
        records,
    })
}

/// Reads pointers as they would be if the binary were loaded where it was linked.
struct Words<'a> {
    binary: &'a Binary,
    size: usize,
    /// Place and value, sorted. A 64-bit file may have a pointer's value here alone.
    relocations: OnceCell<Vec<(u64, u64)>>,
}

impl Words<'_> {
    fn in_bytes(&self, bytes: &[u8], index: usize) -> Option<u64> {
        match self.size {
            8 => Some(u64::from_le_bytes(*bytes.as_chunks().0.get(index)?)),
            _ => u32_at(bytes, index).map(u64::from),
        }
    }

    fn at(&self, base: u64, index: u64) -> Option<u64> {
        let address = base.checked_add(index * self.size as u64)?;
        match self.in_bytes(self.binary.read(address, self.size)?, 0)? {
            0 => {
                let relocations = self.relocations();
                let found = relocations.binary_search_by_key(&address, |it| it.0);
                Some(relocations[found.ok()?].1)
            }
            value => Some(value),
        }
    }

    fn pointers_to(&self, target: u64) -> impl Iterator<Item = u64> {
        let sections = MODULE_SECTIONS
            .iter()
            .filter_map(|it| self.binary.section(it));
        let plain = sections.flat_map(move |section| {
            let indices = 0..section.data.len() / self.size;
            let found = indices.filter(move |&it| self.in_bytes(&section.data, it) == Some(target));
            found.map(move |index| section.address.wrapping_add((index * self.size) as u64))
        });
        let relocated = std::iter::once_with(|| self.relocations()).flatten();
        plain.chain(relocated.filter(move |it| it.1 == target).map(|it| it.0))
    }

    fn relocations(&self) -> &[(u64, u64)] {
        self.relocations.get_or_init(|| {
            let mut sections = [".rela.dyn", ".rela"].into_iter();
            let section = sections.find_map(|it| self.binary.section(it));
            let bytes = section.map(|it| it.data).unwrap_or_default();
            let entries: &[[[u8; 8]; 3]] = bytes.as_chunks().0.as_chunks().0;
            let entries = entries.iter().map(|it| it.map(u64::from_le_bytes));
            let mut all = Vec::from_iter(entries.map(|[place, _, value]| (place, value)));
            all.sort_unstable();
            all
        })
    }
}

impl Binary {
    pub fn go_table(&self) -> Option<&GoTable> {
        let find = || table(self).map(Box::new);
        self.go_table.get_or_init(find).as_deref()
    }
}
