//! ART's `CodeInfo`: the tables of packed bits that a compiled method's header points to.

use crate::arch::Arch;
use crate::binary::Binary;

/// What an empty cell reads as. Cells hold their value plus one.
const NO_VALUE: u32 = u32::MAX;
const LARGEST_SHORT_NUMBER: u32 = 11;
/// Bounds what a damaged table can claim. Its rows may be empty, and so take no room.
const MOST_ROWS: usize = 1 << 16;
const DEEPEST_INLINING: usize = 64;
const ANDROID_11: u16 = 183;

/// Of the oat files that an ART writes. Its JIT lays methods out in the same way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OatVersion(pub u16);

impl OatVersion {
    /// `None` unless it is an oat file.
    pub fn of(binary: &Binary) -> Option<OatVersion> {
        let header = binary.read(binary.exported("oatdata")?, 8)?;
        let digits = header.strip_prefix(b"oat\n")?.strip_suffix(b"\0")?;
        Some(OatVersion(str::from_utf8(digits).ok()?.parse().ok()?))
    }

    /// Whether its layout was checked against ART's source. The gaps were never released.
    pub fn is_known(self) -> bool {
        matches!(self.0, ANDROID_11 | 195..=203 | 210..=275)
    }

    /// How far before its code a method's `CodeInfo` lies. `header` is what precedes the code.
    pub fn distance_to_info(self, header: [u8; 8], code_size: usize) -> Option<u64> {
        const FLAGS: u64 = 0xc000_0000;
        let words = u64::from_le_bytes(header);
        let (first, second) = (words & u64::from(u32::MAX), words >> 32 & !FLAGS);
        let distance = match self.0 {
            _ if !self.is_known() => return None,
            ANDROID_11 => (second == code_size as u64).then_some(first)?,
            _ => second,
        };
        (distance > 0).then_some(distance)
    }

    /// Where an `ArtMethod` has its index in its dex file.
    pub fn method_index_offset(self) -> u64 {
        if self.0 == ANDROID_11 { 12 } else { 8 }
    }
}

#[derive(Clone, Copy)]
struct Bits<'a> {
    data: &'a [u8],
    at: usize,
}

impl<'a> Bits<'a> {
    /// Up to 32 of them.
    fn take(&mut self, count: usize) -> Option<u32> {
        let end = self.at.checked_add(count).filter(|_| count <= 32)?;
        let bytes = self.data.get(self.at / 8..end.div_ceil(8))?.iter().rev();
        let word = bytes.fold(0, |word, &byte| word << 8 | u64::from(byte)) >> (self.at % 8);
        self.at = end;
        Some((word & ((1 << count) - 1)) as u32)
    }

    /// Four bits for each come first. Those hold a small number, or the length of a large one.
    fn numbers(&mut self, count: usize) -> Option<[u32; 9]> {
        let mut numbers = [0; 9];
        for number in &mut numbers[..count] {
            *number = self.take(4)?;
        }
        for number in numbers.iter_mut().filter(|it| **it > LARGEST_SHORT_NUMBER) {
            *number = self.take(8 * (*number - LARGEST_SHORT_NUMBER) as usize)?;
        }
        Some(numbers)
    }

    fn table(&mut self, columns: usize) -> Option<Table> {
        let [rows, widths @ ..] = self.numbers(1 + columns)?;
        let mut table = Table {
            start: self.at,
            rows: Some(rows as usize).filter(|&rows| rows <= MOST_ROWS)?,
            ..Table::default()
        };
        for (index, width) in widths.into_iter().enumerate() {
            table.offsets[index + 1] = table.offsets[index].checked_add(width as usize)?;
        }
        let size = table.rows.checked_mul(table.offsets[8])?;
        self.at = self.at.checked_add(size)?;
        (self.at.div_ceil(8) <= self.data.len()).then_some(table)
    }
}

#[derive(Clone, Copy, Default)]
struct Table {
    start: usize,
    rows: usize,
    /// Of each column in a row, and of the row's end. All in bits.
    offsets: [usize; 9],
}

/// A method that ART inlined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Callee {
    /// In the table of methods of some dex file.
    Index(u32),
    /// Of its `ArtMethod`, as the JIT states it.
    Address(u64),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct StackMap {
    /// From the start of the code to the end of the instruction, or to the start of a handler.
    pub offset: u64,
    pub is_handler: bool,
    pub pc: u32,
    /// With the dex pc in each, the outermost first.
    pub inlined: Vec<(Callee, u32)>,
}

pub struct CodeInfo<'a> {
    data: &'a [u8],
    /// How many the method's bytecode has.
    pub(super) registers: u32,
    /// Where the part that is read here ends, in bytes.
    pub end: usize,
    maps: Table,
    calls: Table,
    callees: Table,
}

impl<'a> CodeInfo<'a> {
    /// It lies at `start`. In an oat file it may share tables with those before it.
    pub fn parse(
        version: OatVersion,
        data: &'a [u8],
        start: usize,
        code_size: usize,
    ) -> Option<CodeInfo<'a>> {
        let at = start.checked_mul(8).filter(|_| version.is_known())?;
        let mut bits = Bits { data, at };
        let (registers, flags) = if version.0 == ANDROID_11 {
            let [_, _, _, _, registers, flags, ..] = bits.numbers(6)?;
            (registers, flags)
        } else {
            let [_, size, _, _, _, registers, flags, ..] = bits.numbers(7)?;
            (size as usize == code_size).then_some((registers, flags))?
        };
        // Stack maps, two kinds of masks, inlined calls, and their methods.
        let columns = [8, 2, 1, 6, if version.0 < 210 { 1 } else { 3 }];
        let mut tables = [Table::default(); 5];
        for index in (0..tables.len()).filter(|index| flags >> index & 1 == 1) {
            let is_shared = flags >> (8 + index) & 1 == 1;
            tables[index] = if is_shared {
                let here = bits.at;
                let at = here.checked_sub(bits.numbers(1)?[0] as usize)?;
                Bits { data, at }.table(columns[index])?
            } else {
                bits.table(columns[index])?
            };
        }
        let [maps, _, _, calls, callees] = tables;
        Some(CodeInfo {
            data,
            registers,
            end: bits.at.div_ceil(8),
            maps,
            calls,
            callees,
        })
    }

    /// Those of the `ArtMethod`s that the JIT inlined, with repeats.
    pub fn callee_addresses(&self) -> impl Iterator<Item = u64> {
        (0..self.calls.rows).filter_map(|row| self.callee_address(row))
    }

    /// `None` if they contradict each other or the size of the code.
    pub(super) fn stack_maps(&self, arch: Arch, code_size: usize) -> Option<Vec<StackMap>> {
        const HANDLER: u32 = 0;
        const OPTIMIZED_LOOP_ENTRY: u32 = 1;
        const FOR_DEBUGGERS: u32 = 2;
        let mut maps: Vec<StackMap> = Vec::new();
        for row in 0..self.maps.rows {
            let cell = |column| self.cell(&self.maps, row, column);
            let (offset, pc) = (u64::from(cell(1)?) * instruction_unit(arch), cell(2)?);
            let is_handler = match cell(0)? {
                HANDLER => true,
                NO_VALUE | OPTIMIZED_LOOP_ENTRY => false,
                FOR_DEBUGGERS => continue,
                _ => return None,
            };
            let is_in_order = is_handler || maps.last().is_none_or(|it| it.offset <= offset);
            (is_in_order && offset <= code_size as u64).then_some(())?;
            let inlined = self.inlined_from(cell(5)?)?;
            maps.extend((pc != NO_VALUE).then_some(StackMap {
                offset,
                is_handler,
                pc,
                inlined,
            }));
        }
        Some(maps)
    }

    fn inlined_from(&self, first_row: u32) -> Option<Vec<(Callee, u32)>> {
        let mut calls = Vec::new();
        if first_row == NO_VALUE {
            return Some(calls);
        }
        for row in (first_row as usize..).take(DEEPEST_INLINING) {
            let cell = |column| self.cell(&self.calls, row, column);
            let callee = match self.callee_address(row) {
                Some(address) => Callee::Address(address),
                None => Callee::Index(self.cell(&self.callees, cell(2)? as usize, 0)?),
            };
            calls.push((callee, cell(1)?));
            if cell(0)? == NO_VALUE {
                return Some(calls);
            }
        }
        None
    }

    fn callee_address(&self, row: usize) -> Option<u64> {
        let low = self
            .cell(&self.calls, row, 4)
            .filter(|&it| it != NO_VALUE)?;
        Some(u64::from(self.cell(&self.calls, row, 3)?) << 32 | u64::from(low))
    }

    fn cell(&self, table: &Table, row: usize, column: usize) -> Option<u32> {
        let row = Some(row).filter(|&row| row < table.rows)?;
        let at = table.start + row * table.offsets[8] + table.offsets[column];
        let width = table.offsets[column + 1] - table.offsets[column];
        let data = self.data;
        Some(Bits { data, at }.take(width)?.wrapping_sub(1))
    }
}

/// What the offsets of stack maps count in, in bytes.
pub(super) fn instruction_unit(arch: Arch) -> u64 {
    match arch {
        Arch::X86_64 | Arch::X86 => 1,
        Arch::Arm => 2,
        Arch::Arm64 => 4,
    }
}
