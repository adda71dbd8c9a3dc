//! Names the bytecode of Java methods, in standard and compact dex files and in what holds them.
//!
//! The header of a vdex file changes with nearly every Android release, but the dex files in it
//! always lie whole and aligned to four bytes. So they are found by their own headers, which
//! serves as well for dex containers (version 41) and the oat files of Android 7 and earlier.

pub mod body;
pub mod catalog;
pub mod position;

use std::ops::Range;

use crate::apk::{Apk, has_extension, split_apk_path};
use crate::art::{ALTERNATIVE, MOST_ALTERNATIVES, SHARED_CODE};
use crate::bytes::Bytes;
use crate::leb128;
use crate::table::{SymbolTable, TableBuilder};

const ENDIAN_TAG: u32 = 0x1234_5678;
const SHORTEST_HEADER: usize = 0x70;
const FIRST_CONTAINER_VERSION: &[u8] = b"041";
/// Bounds the time and memory that a damaged file can claim by pointing to one part many times.
/// A byte that is read or kept costs 1.
const BUDGET_PER_FILE_BYTE: usize = 32;
const LONGEST_STRING: usize = 4096;
const CLASS_SIZE: usize = 32;

/// Where the header has its fields. A table has its length there, and then its offset.
mod field {
    pub const FILE_SIZE: usize = 0x20;
    pub const ENDIAN_TAG: usize = 0x28;
    pub const STRINGS: usize = 0x38;
    pub const TYPES: usize = 0x40;
    pub const PROTOTYPES: usize = 0x48;
    pub const METHODS: usize = 0x58;
    pub const CLASSES: usize = 0x60;
    pub const DATA_OFFSET: usize = 0x6c;
    pub const OFFSET_IN_CONTAINER: usize = 0x74;
    pub const COMPACT_LINE_BLOCKS: usize = 0x74;
    pub const COMPACT_LINE_INDEX: usize = 0x78;
    pub const COMPACT_LINE_BASE: usize = 0x7c;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DexMethod {
    /// Of its first instruction, from the start of the bytes that were read.
    pub offset: u64,
    pub size: u64,
    /// As in `java.util.Map$Entry.getKey`.
    pub name: Vec<u8>,
    /// How far `offset` lies past the start of its dex file.
    past_header: u64,
    /// In that file's tables of methods and of strings.
    index: usize,
    source_file: Option<usize>,
}

/// The methods with bytecode in a dex or vdex file, or in the stored dex files of an APK or JAR.
pub fn dex_methods(data: &Bytes) -> Vec<DexMethod> {
    let mut methods = Vec::new();
    let budget = &mut data.len().saturating_mul(BUDGET_PER_FILE_BYTE);
    if !data.starts_with(b"PK") {
        add_every_dex(data, 0, budget, &mut methods);
    } else if let Ok(apk) = Apk::from_bytes(data.clone()) {
        for entry in apk.entries() {
            if entry.is_stored()
                && has_extension(&entry.name, &["dex"])
                && let Ok(bytes) = apk.read(entry)
            {
                add_every_dex(&bytes, entry.range.start, budget, &mut methods);
            }
        }
    }
    methods
}

/// Equal methods can share one body. An address cannot tell which of them ran, so it gets all
/// their names, or else the first with ART's mark for shared code.
pub fn dex_symbols(methods: &[DexMethod]) -> SymbolTable {
    let (mut all, mut bodies) = (TableBuilder::default(), TableBuilder::default());
    for method in methods {
        all.add_function(method.offset, method.size, &method.name);
    }
    all.sort();
    for sharers in all.candidates.chunk_by(|a, b| a.address == b.address) {
        let mut names = Vec::new();
        for name in sharers.iter().map(|it| all.name(it.name)) {
            if names.len() <= MOST_ALTERNATIVES && !names.contains(&name) {
                names.push(name);
            }
        }
        let mut separator = ALTERNATIVE;
        if names.len() > MOST_ALTERNATIVES {
            (names, separator) = (vec![names[0], SHARED_CODE.as_bytes()], " ");
        }
        let (start, end) = (sharers[0].address, sharers[0].end);
        bodies.add_function(start, end - start, &names.join(separator.as_bytes()));
    }
    bodies.finish()
}

/// Whether a mapping of this name holds bytecode, if it holds no native library.
pub fn is_dex_path(path: &[u8]) -> bool {
    let name = split_apk_path(path).map_or(path, |(_, entry)| entry);
    has_extension(name, &["dex", "cdex", "vdex", "apk", "jar"])
}

fn add_every_dex(
    data: &[u8],
    bias: u64,
    budget: &mut usize,
    methods: &mut Vec<DexMethod>,
) -> Option<()> {
    let mut next = 0;
    *budget = budget.checked_sub(data.len())?;
    for tag in memchr::memmem::find_iter(data, &ENDIAN_TAG.to_le_bytes()) {
        let start = tag.checked_sub(field::ENDIAN_TAG);
        let start = start.filter(|&start| start >= next && start % 4 == 0);
        let Some(dex) = start.and_then(|start| Dex::at(data, start)) else {
            continue;
        };
        next = dex.extent.end;
        let classes = (0..).map_while(|index| dex.row(field::CLASSES, index, CLASS_SIZE));
        for class in classes {
            *budget = budget.checked_sub(CLASS_SIZE)?;
            // A damaged class costs only its own methods.
            _ = dex.add_class(class, bias, budget, methods);
        }
    }
    Some(())
}

struct Dex<'a> {
    data: &'a [u8],
    extent: Range<usize>,
    /// What the offsets of tables count from.
    table_base: usize,
    /// What the offsets of strings, classes and code count from. Compact files share these.
    data_base: usize,
    is_compact: bool,
}

impl<'a> Dex<'a> {
    fn at(data: &'a [u8], start: usize) -> Option<Dex<'a>> {
        let header = data.get(start..)?;
        let (magic, version) = (header.get(..4)?, header.get(4..7)?);
        let is_compact = magic == b"cdex";
        let size = word(header, field::FILE_SIZE)?;
        let is_dex = (is_compact || magic == b"dex\n") && version.iter().all(u8::is_ascii_digit);
        if !is_dex || !(SHORTEST_HEADER..=header.len()).contains(&size) {
            return None;
        }
        let (table_base, data_base) = if is_compact {
            (start, start.checked_add(word(header, field::DATA_OFFSET)?)?)
        } else if version >= FIRST_CONTAINER_VERSION {
            let container = start.checked_sub(word(header, field::OFFSET_IN_CONTAINER)?)?;
            (container, container)
        } else {
            (start, start)
        };
        Some(Dex {
            data,
            extent: start..start + size,
            table_base,
            data_base,
            is_compact,
        })
    }

    /// The one that holds a method which [`dex_methods`] found in `data`.
    fn of(data: &'a [u8], method: &DexMethod) -> Option<Dex<'a>> {
        let start = method.offset.wrapping_sub(method.past_header);
        Dex::at(data, start.try_into().ok()?)
    }

    fn row(&self, table: usize, index: usize, width: usize) -> Option<&'a [u8]> {
        let header = &self.data[self.extent.start..];
        if index >= word(header, table)? {
            return None;
        }
        let rows = self.data[self.table_base..].get(word(header, table + 4)?..)?;
        rows.get(index.checked_mul(width)?..)?.get(..width)
    }

    fn item(&self, offset: usize) -> Option<&'a [u8]> {
        self.data.get(self.data_base.checked_add(offset)?..)
    }

    fn string(&self, index: usize) -> Option<&'a [u8]> {
        let mut text = self.item(word(self.row(field::STRINGS, index, 4)?, 0)?)?;
        let _utf16_length = leb128::unsigned::<usize>(&mut text)?;
        let len = memchr::memchr(0, &text[..text.len().min(LONGEST_STRING + 1)])?;
        Some(&text[..len])
    }

    fn add_class(
        &self,
        class: &[u8],
        bias: u64,
        budget: &mut usize,
        methods: &mut Vec<DexMethod>,
    ) -> Option<()> {
        let mut members = self.item(word(class, 24).filter(|&offset| offset != 0)?)?;
        let mut next = |budget: &mut usize| {
            *budget = budget.checked_sub(1)?;
            leb128::unsigned::<usize>(&mut members)
        };
        let fields = next(budget)?.checked_add(next(budget)?)?;
        let (direct, overridable) = (next(budget)?, next(budget)?);
        for _ in 0..fields.checked_mul(2)? {
            next(budget)?;
        }
        for count in [direct, overridable] {
            let mut index = 0usize;
            for _ in 0..count {
                index = index.checked_add(next(budget)?)?;
                let (_access, code) = (next(budget)?, next(budget)?);
                // Abstract and native methods have no code.
                if code != 0 {
                    let (code, name) = (self.instructions(code)?, self.method_name(index)?);
                    *budget = budget.saturating_sub(size_of::<DexMethod>() + name.len());
                    methods.push(DexMethod {
                        offset: bias + code.start as u64,
                        size: code.len() as u64,
                        name,
                        past_header: (code.start as u64).wrapping_sub(self.extent.start as u64),
                        index,
                        source_file: word(class, 16),
                    });
                }
            }
        }
        Some(())
    }

    fn instructions(&self, offset: usize) -> Option<Range<usize>> {
        const COMPACT_SIZE_SHIFT: u32 = 5;
        const COMPACT_HAS_LONG_SIZE: usize = 1 << 4;
        let item = self.item(offset)?;
        let at = self.data_base + offset;
        let (start, units) = if self.is_compact {
            let packed = half(item, 2)?;
            let mut units = packed >> COMPACT_SIZE_SHIFT;
            // What does not fit stands before the item, the high half first.
            if packed & COMPACT_HAS_LONG_SIZE != 0 {
                let before = &self.data[at.checked_sub(4)?..];
                units = units.checked_add(half(before, 0)? << 16 | half(before, 2)?)?;
            }
            (at + 4, units)
        } else {
            (at + 16, word(item, 12)?)
        };
        let end = start.checked_add(units.checked_mul(2)?)?;
        (end <= self.data.len()).then_some(start..end)
    }

    fn method_name(&self, index: usize) -> Option<Vec<u8>> {
        let method = self.row(field::METHODS, index, 8)?;
        let class = self.string(word(self.row(field::TYPES, half(method, 0)?, 4)?, 0)?)?;
        let class = class.strip_prefix(b"L")?.strip_suffix(b";")?;
        let dotted = class.iter().map(|&it| if it == b'/' { b'.' } else { it });
        let mut name: Vec<u8> = dotted.collect();
        name.push(b'.');
        name.extend(self.string(word(method, 4)?)?);
        Some(name)
    }
}

fn word(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

fn half(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?).into())
}
