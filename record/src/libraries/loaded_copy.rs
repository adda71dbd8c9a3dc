//! Puts a library together from its process's memory.
//!
//! Only root may open a mapped file that has neither a name nor a descriptor left, such as a memfd
//! that was closed after `dlopen`. What the loader has mapped of it has the code, the unwind tables
//! and the exported symbols, but not the full symbol table.

use frameperf_perfdata::{FileId, Mmap};
use frameperf_symbols::Binary;

use crate::kernel::{procfs, sys};

const LARGEST_LIBRARY: u64 = 256 << 20;
const MAGIC: &[u8] = b"\x7fELF\x02\x01";
const PROGRAM_HEADER_SIZE: usize = 56;
const SECTION_HEADER_SIZE: u64 = 64;
const SYMBOL_SIZE: u64 = 24;
const PT_DYNAMIC: u32 = 2;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_STRSZ: u64 = 10;
const SHT_PROGBITS: u64 = 1;
const SHT_STRTAB: u64 = 3;
const SHT_DYNSYM: u64 = 11;
const ALLOCATED: u64 = 2;
const EXECUTABLE: u64 = 4;

/// `None` unless the process still has the same 64-bit ELF file mapped at that place.
pub fn read(mmap: &Mmap) -> Option<Binary> {
    let pid = mmap.pid;
    let mut magic = [0; MAGIC.len()];
    let maps = procfs::maps(pid, &procfs::threads(pid));
    let parts = procfs::mappings(pid, &maps).filter(|it| is_same_file(&it.file, &mmap.file));
    let parts = Vec::from_iter(parts);
    let first = parts.iter().find(|it| it.file_offset == 0)?;
    sys::read_memory(pid, first.start, &mut magic).ok()?;
    let size = parts
        .iter()
        .map(|it| it.file_offset.saturating_add(it.len))
        .max()?;
    if magic != MAGIC || size > LARGEST_LIBRARY || !parts.iter().any(|it| it.start == mmap.start) {
        return None;
    }
    let mut file = vec![0; size as usize];
    // Where two segments share a page, the earlier one has it as the file does.
    for part in parts.iter().rev() {
        let bytes = &mut file[part.file_offset as usize..][..part.len as usize];
        // The gaps between segments cannot be read, and hold nothing.
        let _ = sys::read_memory(pid, part.start, bytes);
    }
    loaded_library(file, first.start)
}

/// `file` has a library's segments at their offsets. The first was loaded at `address`.
pub fn loaded_library(mut file: Vec<u8>, address: u64) -> Option<Binary> {
    file.starts_with(MAGIC).then_some(())?;
    let bare = Binary::from_bytes(file.clone()).ok()?;
    let load_bias = address.wrapping_sub(bare.segments().first()?.address);
    match add_sections(&mut file, &bare, load_bias) {
        Some(()) => Binary::from_bytes(file).ok(),
        None => Some(bare),
    }
}

/// `/proc` does not tell an inode's generation.
fn is_same_file(one: &FileId, other: &FileId) -> bool {
    let inode = |file: &FileId| match *file {
        FileId::Inode {
            major,
            minor,
            inode,
            ..
        } => Some((major, minor, inode)),
        _ => None,
    };
    inode(one).is_some() && inode(one) == inode(other)
}

fn word(bytes: &[u8], at: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

/// Symbols are read through section headers, which are not loaded. The dynamic section tells where
/// the exported ones lie.
fn add_sections(file: &mut Vec<u8>, bare: &Binary, load_bias: u64) -> Option<()> {
    let headers = file.get(word(file, 32)?.try_into().ok()?..)?;
    let mut headers = headers
        .chunks(PROGRAM_HEADER_SIZE)
        .take(word(file, 56)? as u16 as usize);
    let dynamic = headers.find(|it| it.starts_with(&PT_DYNAMIC.to_le_bytes()))?;
    let entries = file.get(word(dynamic, 8)?.try_into().ok()?..)?;
    let value_of = |tag| {
        let pairs = entries
            .chunks(16)
            .map_while(|it| word(it, 0).zip(word(it, 8)));
        let mut listed = pairs.take_while(|it| it.0 != 0);
        Some(listed.find(|it| it.0 == tag)?.1)
    };
    let offset_of = |tag| {
        // glibc relocates these entries in place, and musl does not.
        let value = value_of(tag)?;
        let address = value.checked_sub(load_bias).unwrap_or(value);
        let mut segments = bare.segments().iter();
        let holding = segments.find(|it| address.wrapping_sub(it.address) < it.size)?;
        holding.file_offset.checked_add(address - holding.address)
    };
    let (symbols, strings) = (offset_of(DT_SYMTAB)?, offset_of(DT_STRTAB)?);
    let strings_size = value_of(DT_STRSZ)?;
    let code = bare.segments().iter().find(|it| it.executable)?;
    let (start, size) = (code.address, code.size);

    // Nothing states the table's length. It ends at the strings, or at what is no symbol.
    let table = file.get_mut(symbols.try_into().ok()?..strings.try_into().ok()?)?;
    let mut symbols_size = 0;
    for symbol in table.chunks_exact_mut(SYMBOL_SIZE as usize) {
        if u64::from(word(symbol, 0)? as u32) >= strings_size {
            break;
        }
        let is_code = symbol[6..8] != [0, 0] && word(symbol, 8)?.wrapping_sub(start) < size;
        symbol[6..8].copy_from_slice(&u16::from(is_code).to_le_bytes());
        symbols_size += SYMBOL_SIZE;
    }
    // Each has its kind, flags, address, offset, size and linked section.
    let sections = [
        [0; 6],
        [
            SHT_PROGBITS,
            ALLOCATED | EXECUTABLE,
            start,
            code.file_offset,
            size,
            0,
        ],
        [SHT_STRTAB, ALLOCATED, 0, strings, strings_size, 0],
        [SHT_DYNSYM, ALLOCATED, 0, symbols, symbols_size, 2],
    ];
    let place = file.len() as u64;
    for [kind, flags, address, offset, size, link] in sections {
        let header = [kind << 32, flags, address, offset, size, link, 1, 0];
        file.extend(header.map(u64::to_le_bytes).as_flattened());
    }
    file[40..48].copy_from_slice(&place.to_le_bytes());
    let counts = [SECTION_HEADER_SIZE as u16, sections.len() as u16, 0];
    file[58..64].copy_from_slice(counts.map(u16::to_le_bytes).as_flattened());
    Some(())
}
