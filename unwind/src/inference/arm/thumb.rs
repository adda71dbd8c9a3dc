//! The Thumb instruction set.

use super::meaning::{
    Access, LR, Meaning, PC, SP, add, bit, clobber, directed, jump_through, multiple, only,
    push_or_pop, register, transfer, vector_push_or_pop,
};
use crate::inference::instruction::Flow;
use crate::inference::instruction::signed;

pub(super) fn narrow(half: u32) -> Meaning {
    let low = |lowest_bit: u32| register(half, lowest_bit) & 7;
    let (target, source) = (low(0) | register(half, 4) & 8, register(half, 3));
    let byte = half & 0xff;
    match half >> 8 {
        // adds and subs
        0x1c..=0x1f => add(low(0), low(3), directed(!bit(half, 9), low(6).into())),
        0x30..=0x3f => add(low(8), low(8), directed(!bit(half, 11), byte)),
        // add and mov of any two registers
        0x46 if (target, source) == (PC, LR) => only(Flow::Return),
        0x44 | 0x46 if target == PC => only(Flow::Switch),
        0x44 => clobber(target),
        0x46 => add(target, source, 0),
        0x47 if bit(half, 7) => only(Flow::Call),
        // `bx pc` goes on in ARM code, at the next word.
        0x47 if source == PC => only(Flow::Jump(3)),
        0x47 => jump_through(source),
        0x90..=0x9f => transfer(bit(half, 11), [low(8)], (4 * byte).into(), 0),
        0xa8..=0xaf => add(low(8), SP, (4 * byte).into()),
        0xb0 => add(SP, SP, directed(!bit(half, 7), 4 * (half & 0x7f))),
        // cbz and cbnz
        0xb1 | 0xb3 | 0xb9 | 0xbb => only(Flow::Branch(i64::from(
            4 + (half >> 3 & 0x40 | half >> 2 & 0x3e),
        ))),
        0xb4 | 0xb5 => push_or_pop(false, byte | (half & 0x100) << 6),
        0xbc | 0xbd => push_or_pop(true, byte | (half & 0x100) << 7),
        // bkpt and udf
        0xbe | 0xde => only(Flow::Unknown),
        0xd0..=0xdd => only(Flow::Branch(4 + 2 * signed(half, 0, 8))),
        0xe0..=0xe7 => only(Flow::Jump(4 + 2 * signed(half, 0, 11))),
        _ => only(Flow::Next),
    }
}

/// The first halfword is in the upper half of `word`.
pub(super) fn wide(word: u32) -> Meaning {
    let is = |mask: u32, value: u32| word & mask == value;
    let (first, second) = (register(word, 12), register(word, 8));
    let access = |size, [first, up, back]: [bool; 3]| Access {
        is_load: bit(word, 20),
        base: register(word, 16),
        offset: directed(up, size),
        is_offset_first: first,
        writes_back: back,
    };
    match word {
        _ if is(0xf800_8000, 0xf000_8000) => only(branch(word)),
        _ if is(0xf800_8000, 0xf000_0000) || is(0xfe00_0000, 0xea00_0000) => data_processing(word),
        _ if is(0xfe40_0000, 0xe800_0000) => multiple(word),
        // tbb and tbh; ldrd and strd
        _ if is(0xfff0_ffe0, 0xe8d0_f000) => only(Flow::Switch),
        _ if is(0xfe40_0000, 0xe840_0000) && !is(0x0120_0000, 0) => access(
            4 * (word & 0xff),
            [24, 23, 21].map(|index| bit(word, index)),
        )
        .of(&[first, second]),
        // ldr and str: with a long offset or of a literal, with a short offset, with an index
        _ if is(0xffe0_0000, 0xf8c0_0000) || is(0xffff_0000, 0xf85f_0000) => {
            access(word & 0xfff, [true, true, false]).of(&[first])
        }
        _ if is(0xffe0_0800, 0xf840_0800) => {
            access(word & 0xff, [10, 9, 8].map(|index| bit(word, index))).of(&[first])
        }
        _ if is(0xfff0_f000, 0xf850_f000) => only(Flow::Switch),
        _ if is(0xfe2f_0000, 0xec2d_0000) => vector_push_or_pop(word),
        _ => only(Flow::Next),
    }
}

fn branch(word: u32) -> Flow {
    let (sign, j1, j2) = (word >> 26 & 1, word >> 13 & 1, word >> 11 & 1);
    let low = word & 0x7ff;
    match (bit(word, 14), bit(word, 12)) {
        (true, _) => Flow::Call,
        (false, true) => {
            let high = sign << 2 | (j1 ^ sign ^ 1) << 1 | (j2 ^ sign ^ 1);
            Flow::Jump(4 + 2 * signed(high << 21 | (word >> 16 & 0x3ff) << 11 | low, 0, 24))
        }
        // udf; hints and barriers
        _ if word >> 20 == 0xf7f => Flow::Unknown,
        _ if word >> 23 & 7 == 7 => Flow::Next,
        _ => {
            let high = sign << 2 | j2 << 1 | j1;
            Flow::Branch(4 + 2 * signed(high << 17 | (word >> 16 & 0x3f) << 11 | low, 0, 20))
        }
    }
}

fn data_processing(word: u32) -> Meaning {
    let (target, source) = (register(word, 8), register(word, 16));
    let immediate = word >> 15 & 0x800 | word >> 4 & 0x700 | word & 0xff;
    match word >> 20 & !0x40 {
        // A comparison.
        _ if target == PC => only(Flow::Next),
        // mov, then add, sub, addw and subw
        _ if word & 0xffef_70f0 == 0xea4f_0000 => add(target, register(word, 0), 0),
        0xf10 | 0xf11 => add(target, source, directed(true, expand(immediate))),
        0xf1a | 0xf1b => add(target, source, directed(false, expand(immediate))),
        0xf20 => add(target, source, directed(true, immediate)),
        0xf2a => add(target, source, directed(false, immediate)),
        _ => clobber(target),
    }
}

/// A 12-bit "modified immediate": a byte, repeated or rotated.
fn expand(immediate: u32) -> u32 {
    match [1, 0x0001_0001, 0x0100_0100, 0x0101_0101].get(immediate as usize >> 8) {
        Some(pattern) => (immediate & 0xff) * pattern,
        None => (0x80 | immediate & 0x7f).rotate_right(immediate >> 7),
    }
}
