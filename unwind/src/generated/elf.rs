//! Wraps generated code in an ELF file, so that it is read like any other.

use frameperf_symbols::{Arch, JitCode};

const FILE_HEADER_SIZE: u16 = 64;
const PROGRAM_HEADER_SIZE: u16 = 56;
const SECTION_HEADER_SIZE: u16 = 64;
const SHARED_OBJECT: u16 = 3;
const LOAD: u64 = 1;
const READ_AND_EXECUTE: u64 = 5;
const PROGBITS: u64 = 1;
const STRTAB: u64 = 3;
const SECTION_NAMES: &[u8] = b"\0.eh_frame\0";

/// One segment loads the code, and one section has its table. `None` unless it is 64-bit code.
pub(super) fn as_elf(arch: Arch, code: &JitCode) -> Option<Vec<u8>> {
    let machine: u16 = match arch {
        Arch::X86_64 => 62,
        Arch::Arm64 => 183,
        Arch::X86 | Arch::Arm => return None,
    };
    let contents = [SECTION_NAMES, &code.table, &code.bytes];
    let [names_size, table_size, code_size] = contents.map(|it| it.len() as u64);
    let sections_at = u64::from(FILE_HEADER_SIZE + PROGRAM_HEADER_SIZE);
    let names_at = sections_at + 3 * u64::from(SECTION_HEADER_SIZE);
    let (table_at, code_at) = (names_at + names_size, names_at + names_size + table_size);

    let version = [SHARED_OBJECT, machine, 1, 0];
    // No flags; this header's size; the size and number of the others; the section with the names.
    let sizes = [
        0,
        0,
        FILE_HEADER_SIZE,
        PROGRAM_HEADER_SIZE,
        1,
        SECTION_HEADER_SIZE,
        3,
        1,
    ];
    let places = [0, FILE_HEADER_SIZE.into(), sections_at];
    let kind = LOAD | READ_AND_EXECUTE << 32;
    let segment = [kind, code_at, code.address, 0, code_size, code_size, 1];
    let sections = [
        [0; 8],
        [STRTAB << 32, 0, 0, names_at, names_size, 0, 1, 0],
        [
            PROGBITS << 32 | 1,
            0,
            code.table_address,
            table_at,
            table_size,
            0,
            1,
            0,
        ],
    ];

    let mut file = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    file.extend(version.into_iter().flat_map(u16::to_le_bytes));
    file.extend(places.into_iter().flat_map(u64::to_le_bytes));
    file.extend(sizes.into_iter().flat_map(u16::to_le_bytes));
    file.extend(
        segment
            .iter()
            .chain(sections.as_flattened())
            .flat_map(|it| it.to_le_bytes()),
    );
    contents.iter().for_each(|it| file.extend_from_slice(it));
    Some(file)
}
