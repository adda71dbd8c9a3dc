//! A binary's DWARF sections, in the form that gimli reads.

use gimli::{EndianReader, LittleEndian, SectionId};

use crate::binary::Binary;
use crate::bytes::{Bytes, OwnHandle};

pub(crate) type Reader = EndianReader<LittleEndian, OwnHandle>;

pub(crate) fn reader(bytes: Bytes) -> Reader {
    Reader::new(bytes.into(), LittleEndian)
}

/// Empty if the section is absent. Never fails, but gimli wants a `Result`.
pub(crate) fn read_section(
    binary: &Binary,
    id: SectionId,
    name: Option<&str>,
) -> gimli::Result<Bytes> {
    // These tell of variables and macros, and can be the largest to unpack.
    let is_needed = !matches!(
        id,
        SectionId::DebugLoc
            | SectionId::DebugLocLists
            | SectionId::DebugMacinfo
            | SectionId::DebugMacro
            | SectionId::DebugTypes
    );
    // A package's index must find the parts that it lists, needed or not.
    let name = name.filter(|name| is_needed || name.ends_with(".dwo"));
    let section = name.and_then(|name| binary.section(name));
    Ok(section.map(|section| section.data).unwrap_or_default())
}
