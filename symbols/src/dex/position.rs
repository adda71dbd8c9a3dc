//! What a dex file knows of one instruction: its method's signature, and its source line.
//!
//! Only readers ask, so the device's recorder carries none of this.

use super::{Dex, DexMethod, field, half, word};
use crate::leb128;

/// Ends a line table that a damaged file lets run on. Real ones have a few steps an instruction.
const MOST_STEPS: usize = 1 << 18;
const MOST_PARAMETERS: usize = 255;
const R8_MARKER: &[u8] = b"~~R8{";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DexPosition {
    /// Of the method, as in `(I[Ljava/lang/String;)V`.
    pub descriptor: Option<String>,
    /// In units of 16 bits, from the method's first instruction.
    pub pc: u32,
    pub line: Option<u32>,
    /// Without a folder.
    pub source_file: Option<String>,
    /// Set if R8 made the file. Its lines then mean nothing without the mapping file.
    pub r8: Option<R8Build>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct R8Build {
    /// The `pg_map_id` of its mapping file.
    pub map_id: Option<String>,
}

/// `method` is one that [`super::dex_methods`] found in `data`, and `offset` lies inside it.
pub fn dex_position(data: &[u8], method: &DexMethod, offset: u64) -> Option<DexPosition> {
    let dex = Dex::of(data, method)?;
    let pc = u32::try_from(offset.checked_sub(method.offset)? / 2).ok()?;
    Some(DexPosition {
        descriptor: dex.descriptor(method.index),
        pc,
        line: dex_line(data, method, pc),
        source_file: method.source_file.and_then(|it| dex.string(it)).map(text),
        r8: dex.r8_build(),
    })
}

pub(super) fn dex_line(data: &[u8], method: &DexMethod, pc: u32) -> Option<u32> {
    line_at(Dex::of(data, method)?.line_table(method)?, pc)
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

impl<'a> Dex<'a> {
    fn type_name(&self, index: usize) -> Option<&'a [u8]> {
        self.string(word(self.row(field::TYPES, index, 4)?, 0)?)
    }

    pub(super) fn descriptor(&self, method: usize) -> Option<String> {
        let method = self.row(field::METHODS, method, 8)?;
        let prototype = self.row(field::PROTOTYPES, half(method, 2)?, 12)?;
        let mut descriptor = vec![b'('];
        if let offset @ 1.. = word(prototype, 8)? {
            let list = self.item(offset)?;
            for index in 0..word(list, 0).filter(|&count| count <= MOST_PARAMETERS)? {
                descriptor.extend(self.type_name(half(list, 4 + 2 * index)?)?);
            }
        }
        descriptor.push(b')');
        descriptor.extend(self.type_name(word(prototype, 4)?)?);
        Some(text(&descriptor))
    }

    fn line_table(&self, method: &DexMethod) -> Option<&'a [u8]> {
        let offset = match self.is_compact {
            true => self.compact_line_table(method.index)?,
            false => word(
                self.data,
                usize::try_from(method.offset).ok()?.checked_sub(8)?,
            )?,
        };
        self.item(Some(offset).filter(|&offset| offset != 0)?)
    }

    /// A compact file has a block for every 16 methods: a bit for each that has a line table, and
    /// then the steps from one table's offset to the next.
    fn compact_line_table(&self, method: usize) -> Option<usize> {
        let header = &self.data[self.extent.start..];
        let blocks = self.item(word(header, field::COMPACT_LINE_BLOCKS)?)?;
        let index = blocks.get(word(header, field::COMPACT_LINE_INDEX)?..)?;
        let (bits, mut steps) =
            (blocks.get(word(index, method / 16 * 4)?..)?).split_first_chunk()?;
        let up_to_method = u16::from_be_bytes(*bits) << (15 - method % 16);
        if up_to_method.leading_zeros() > 0 {
            return None;
        }
        let mut offset = word(header, field::COMPACT_LINE_BASE)? as u32;
        for _ in 0..up_to_method.count_ones() {
            // A step back wraps around.
            offset = offset.wrapping_add(leb128::unsigned::<usize>(&mut steps)? as u32);
        }
        Some(offset as usize)
    }

    /// R8 leaves a string with its settings as JSON. Strings are sorted.
    fn r8_build(&self) -> Option<R8Build> {
        let (mut low, mut high) = (0, word(&self.data[self.extent.start..], field::STRINGS)?);
        while low < high {
            let middle = low.midpoint(high);
            // Only a string that is too long to read gives none. Few sort after the marker.
            match self.string(middle).is_none_or(|it| it < R8_MARKER) {
                true => low = middle + 1,
                false => high = middle,
            }
        }
        let settings = text(self.string(low)?.strip_prefix(R8_MARKER)?);
        let rest = settings.split_once(r#""pg-map-id":""#).map(|it| it.1);
        let map_id = rest.and_then(|it| it.split('"').next()).map(str::to_owned);
        Some(R8Build { map_id })
    }
}

/// Runs a `debug_info_item` up to the last position at or before `pc`.
fn line_at(mut table: &[u8], pc: u32) -> Option<u32> {
    let table = &mut table;
    let mut line = leb128::unsigned::<i64>(table)?;
    for _ in 0..leb128::unsigned::<usize>(table).filter(|&count| count <= MOST_PARAMETERS)? {
        leb128::unsigned::<usize>(table)?;
    }
    let (mut reached, mut found) = (0_usize, None);
    for _ in 0..MOST_STEPS {
        match *table.split_off_first()? {
            0 => return found,
            1 => reached = reached.checked_add(leb128::unsigned::<usize>(table)?)?,
            2 => line = line.checked_add(leb128::signed(table)?)?,
            // Local variables and marks, by their numbers of operands.
            step @ 3..=9 => {
                for _ in 0..[3, 4, 1, 1, 0, 0, 1][usize::from(step - 3)] {
                    leb128::unsigned::<usize>(table)?;
                }
            }
            step => {
                reached = reached.checked_add(usize::from(step - 10) / 15)?;
                if reached > pc as usize {
                    return found;
                }
                line = line.checked_add(i64::from((step - 10) % 15) - 4)?;
                found = line.try_into().ok();
            }
        }
    }
    None
}
