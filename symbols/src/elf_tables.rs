//! The raw records of an ELF file's tables.

use object::{Pod, elf};

use crate::arch::Arch;
use crate::binary::Binary;
use crate::bytes::Bytes;

/// The records and the strings of the symbol table of this kind.
pub(crate) fn raw_table(binary: &Binary, kind: elf::SectionType) -> Option<(Bytes, Bytes)> {
    let symbols = binary.headers.section_of_kind(kind)?;
    let strings = binary.headers.sections.get(symbols.link as usize)?;
    Some((binary.contents(symbols)?, binary.contents(strings)?))
}

/// The whole records in `bytes`.
pub(crate) fn records<T: Pod>(bytes: &[u8]) -> &[T] {
    object::slice_from_bytes(bytes, bytes.len() / size_of::<T>()).map_or(&[], |(all, _)| all)
}

pub(crate) fn without_thumb_bit(arch: Option<Arch>, value: u64) -> u64 {
    match arch {
        Some(Arch::Arm) => value & !1,
        _ => value,
    }
}
