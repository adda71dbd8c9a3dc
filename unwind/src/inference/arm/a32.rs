//! The ARM instruction set.

use super::meaning::{
    Access, IP, LR, Meaning, PC, add, bit, clobber, directed, jump_through, multiple, only,
    register, vector_push_or_pop,
};
use crate::inference::instruction::Flow;
use crate::inference::instruction::signed;

const ALWAYS: u32 = 14;

pub(super) fn decode(word: u32) -> Meaning {
    let condition = word >> 28;
    let target = register(word, 12);
    let access = |is_load, size| Access {
        is_load,
        base: register(word, 16),
        offset: directed(bit(word, 23), size),
        is_offset_first: bit(word, 24),
        writes_back: bit(word, 21) || !bit(word, 24),
    };
    let distance = 8 + 4 * signed(word, 0, 24);
    match word >> 25 & 7 {
        5 if bit(word, 24) || condition > ALWAYS => only(Flow::Call),
        _ if condition > ALWAYS => only(Flow::Next),
        5 if condition == ALWAYS => only(Flow::Jump(distance)),
        5 => only(Flow::Branch(distance)),
        // bx, blx, bkpt
        0 if word & 0x0fff_fff0 == 0x012f_ff10 => jump_through(register(word, 0)),
        0 if word & 0x0fff_fff0 == 0x012f_ff30 => only(Flow::Call),
        0 if word & 0x0ff0_00f0 == 0x0120_0070 => only(Flow::Unknown),
        // ldrd and strd; then multiplications and the other loads and stores
        0 if word & 0x0050_10d0 == 0x0040_00d0 => {
            access(!bit(word, 5), word >> 4 & 0xf0 | word & 15).of(&[target, target + 1])
        }
        0 if word & 0x90 == 0x90 => only(Flow::Next),
        0 | 1 => data_processing(word),
        2 if !bit(word, 22) => access(bit(word, 20), word & 0xfff).of(&[target]),
        // udf; ldr pc with an index
        3 if word & 0x01f0_00f0 == 0x01f0_00f0 => only(Flow::Unknown),
        3 if word & 0x0050_f010 == 0x0010_f000 => only(Flow::Switch),
        4 => multiple(word),
        6 if word & 0x002f_0000 == 0x002d_0000 => vector_push_or_pop(word),
        _ => only(Flow::Next),
    }
}

fn data_processing(word: u32) -> Meaning {
    const SUB: u32 = 2;
    const ADD: u32 = 4;
    const MOV: u32 = 13;
    let (target, source) = (register(word, 12), register(word, 16));
    let immediate = bit(word, 25).then(|| (word & 0xff).rotate_right(2 * (word >> 8 & 15)));
    let unshifted = (word & 0x0200_0ff0 == 0).then(|| register(word, 0));
    match (word >> 21 & 15, immediate, unshifted) {
        // Comparisons, and what shares their numbers.
        (8..=11, ..) => only(Flow::Next),
        (MOV, _, Some(LR)) | (ADD, _, Some(IP)) if target == PC => only(Flow::Return),
        (ADD, None, _) if target == PC => only(Flow::Switch),
        _ if target == PC => only(Flow::Indirect),
        (operation @ (ADD | SUB), Some(size), _) => {
            add(target, source, directed(operation == ADD, size))
        }
        (MOV, _, Some(from)) => add(target, from, 0),
        _ => clobber(target),
    }
}
