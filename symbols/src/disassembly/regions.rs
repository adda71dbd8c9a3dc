//! Splits a function by how its bytes are encoded.
//!
//! ARM's bytes do not say whether they are ARM code, Thumb code or constants. Mapping symbols
//! (`$a`, `$t`, `$x`, `$d`) mark each change, and a function's own symbol is odd if it is Thumb.

use std::collections::BTreeMap;
use std::ops::Range;

use object::read::elf::{FileHeader, Sym};
use object::{LittleEndian as LE, elf};

use super::error::DisassemblyError;
use crate::arch::Arch;
use crate::binary::Binary;
use crate::elf_symbols::section_of;
use crate::elf_tables::{raw_table, records};
use crate::headers::{Elf32, Elf64};
use crate::table::string_at;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Encoding {
    X86_64,
    X86,
    Arm64,
    Arm,
    Thumb,
    Data,
}

pub(super) struct Regions {
    pub parts: Vec<(Range<u64>, Encoding)>,
    pub may_hide_data: bool,
}

impl Regions {
    pub fn of(
        code: &Binary,
        debug: Option<&Binary>,
        range: &Range<u64>,
    ) -> Result<Regions, DisassemblyError> {
        let arch = code.arch().ok_or(DisassemblyError::UnknownArch)?;
        let mut marks = Marks::default();
        for binary in [Some(code), debug, code.debug_data()].into_iter().flatten() {
            match arch {
                Arch::Arm => marks.read::<Elf32>(binary, range),
                Arch::Arm64 => marks.read::<Elf64>(binary, range),
                Arch::X86_64 | Arch::X86 => {}
            }
        }
        let inherited = marks.changes.range(..=range.start).next_back();
        let inherited = inherited.map(|(_, &encoding)| encoding);
        let first = match arch {
            Arch::X86_64 => Encoding::X86_64,
            Arch::X86 => Encoding::X86,
            Arch::Arm64 => Encoding::Arm64,
            Arch::Arm => (marks.entry.or(inherited)).ok_or(DisassemblyError::UnknownMode)?,
        };
        let mut parts = vec![(range.clone(), first)];
        for (&address, &encoding) in marks.changes.range(range.start..) {
            if let Some((last, _)) = parts.last_mut() {
                last.end = address;
            }
            parts.push((address..range.end, encoding));
        }
        Ok(Regions {
            parts,
            may_hide_data: arch == Arch::Arm && inherited.is_none(),
        })
    }
}

#[derive(Default)]
struct Marks {
    /// The mapping symbols before the function's end.
    changes: BTreeMap<u64, Encoding>,
    /// What the function's own symbol says, on 32-bit ARM.
    entry: Option<Encoding>,
}

impl Marks {
    fn read<Elf: FileHeader<Endian = LE>>(&mut self, binary: &Binary, range: &Range<u64>) {
        let tables = [elf::SHT_SYMTAB, elf::SHT_DYNSYM].map(|kind| raw_table(binary, kind));
        for (symbols, strings) in tables.iter().flatten() {
            for symbol in records::<Elf::Sym>(symbols) {
                let value: u64 = symbol.st_value(LE).into();
                if value >= range.end || !section_of(binary, symbol).is_some_and(|it| it.is_code) {
                    continue;
                }
                if symbol.st_type() == elf::STT_FUNC && value & !1 == range.start {
                    self.entry = Some([Encoding::Arm, Encoding::Thumb][value as usize & 1]);
                } else if let Some(encoding) = marked_by(string_at(strings, symbol.st_name(LE))) {
                    // An empty pool leaves its mark where the code goes on.
                    let known = self.changes.entry(value).or_insert(encoding);
                    if *known == Encoding::Data {
                        *known = encoding;
                    }
                }
            }
        }
    }
}

fn marked_by(name: &[u8]) -> Option<Encoding> {
    let ([b'$', letter] | [b'$', letter, b'.', ..]) = name.strip_prefix(b"__dl_").unwrap_or(name)
    else {
        return None;
    };
    match letter {
        b'a' => Some(Encoding::Arm),
        b't' => Some(Encoding::Thumb),
        b'x' => Some(Encoding::Arm64),
        b'd' => Some(Encoding::Data),
        _ => None,
    }
}
