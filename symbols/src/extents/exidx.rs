//! Where functions start and end by `.ARM.exidx`, as far as it can tell.
//!
//! An entry reaches to the next one, and linkers merge neighbours that are equal. Those that point
//! into `.ARM.extab` are never equal. Any other may stand for several functions, so it counts only
//! if it restores the link register and its code saves that register just once.

use std::ops::Range;

use crate::arch::Arch;
use crate::arm_index::ArmIndex;
use crate::binary::Binary;

/// Bounds the code that is searched for each address.
const LONGEST_SEARCHED: u64 = 64 << 10;

pub(super) fn function_extent(binary: &Binary, address: u64) -> Option<Range<u64>> {
    let is_arm = binary.arch() == Some(Arch::Arm);
    let index = is_arm.then(|| ArmIndex::of(binary))??;
    let entry = index.entry_at(address)?;
    let extent = index.start(entry)?..index.start(entry + 1)?;
    let size = extent.end.checked_sub(extent.start)?;
    let is_one_function = match index.action(entry)?.1 {
        ArmIndex::CANNOT_UNWIND => false,
        word if word & ArmIndex::IS_COMPACT == 0 => true,
        word => {
            restores_link(&word.to_be_bytes()[1..])
                && size <= LONGEST_SEARCHED
                && saves_of_link(binary.read(extent.start, size as usize)?) == 1
        }
    };
    is_one_function.then_some(extent)
}

fn restores_link(opcodes: &[u8]) -> bool {
    match opcodes {
        [0xa8..=0xaf, ..] => true,
        [high @ 0x80..=0x8f, ..] if high & 4 != 0 => true,
        [0x80..=0x8f | 0xb1..=0xb3 | 0xc6..=0xc9, _, rest @ ..] | [_, rest @ ..] => {
            restores_link(rest)
        }
        [] => false,
    }
}

/// Reads the code both as ARM and as Thumb, and its constants too, so it may count too many.
fn saves_of_link(code: &[u8]) -> usize {
    let half = |at: usize| {
        let bytes = code.get(at..).and_then(<[u8]>::first_chunk);
        bytes.map_or(0, |bytes| u16::from_le_bytes(*bytes))
    };
    let has_link = |registers: u16| registers & 0xe000 == 0x4000;
    // `push`, or `str lr, [sp, #-4]!`.
    let is_thumb_save = |&at: &usize| match (half(at), half(at + 2)) {
        (0xb500..=0xb5ff, _) | (0xf84d, 0xed04) => true,
        (first, registers) => first == 0xe92d && has_link(registers),
    };
    let is_arm_save = |&at: &usize| match (half(at + 2), half(at)) {
        (0xe52d, 0xe004) => true,
        (high, registers) => high == 0xe92d && has_link(registers),
    };
    let after = |&at: &usize| Some(at + if half(at) >= 0xe800 { 4 } else { 2 });
    let thumb = std::iter::successors(Some(0), after).take_while(|&at| at < code.len());
    let arm = (0..code.len()).step_by(4);
    thumb.filter(is_thumb_save).count() + arm.filter(is_arm_save).count()
}
