//! What a 32-bit ARM instruction does to the stack and to saved registers.
//!
//! An address in Thumb code has its lowest bit set, as a return address has. A conditional
//! instruction is taken to run: that is one of the code's paths, and any path will do.

mod a32;
mod meaning;
mod thumb;

use frameperf_symbols::Binary;

use self::meaning::{LR, only};
use super::instruction::{Effect, Flow, Instruction};

pub(super) fn decode(binary: &Binary, address: u64) -> Option<Instruction> {
    let mut instruction = decode_alone(binary, address)?;
    let before = address.wrapping_sub(4);
    let condition = |address| binary.read(address, 4).map(|word| word[3] >> 4);
    let restores_link = |found: Instruction| {
        let restores = |effect: &Effect| matches!(effect, Effect::Load(LR, _));
        found.flow == Flow::Next && found.effects.iter().any(restores)
    };
    match instruction.flow {
        // A conditional epilogue was taken to run, so its tail call must too.
        Flow::Branch(distance)
            if address & 1 == 0
                && condition(address) == condition(before)
                && decode_alone(binary, before).is_some_and(restores_link) =>
        {
            instruction.flow = Flow::Jump(distance);
        }
        // The table of a `tbb` or `tbh` follows it. This takes the first case.
        Flow::Switch if address & 1 == 1 => {
            if let Some(&[0xdf, 0xe8, kind, _, low, high]) = binary.read(address - 1, 6) {
                let entry = u16::from_le_bytes([low, if kind & 0x10 == 0 { 0 } else { high }]);
                instruction.flow = Flow::Jump(4 + 2 * i64::from(entry));
            }
        }
        _ => {}
    }
    Some(instruction)
}

/// Nearly every ARM instruction has the condition "always" in its top bits, and few pairs of Thumb
/// ones look so. The words around `address` vote, and so do those that would run next in ARM code.
pub(crate) fn looks_like_thumb(binary: &Binary, mut address: u64) -> bool {
    const REACH: u64 = 12;
    /// Below this, a `bx lr` probably belongs to the next function.
    const LEAST_VOTES: i32 = -40;
    const BX_LR: u32 = 0xe12f_ff1e;
    let word = |at| Some(u32::from_le_bytes(*binary.read(at, 4)?.first_chunk()?));
    let vote = |word: u32| match word >> 24 {
        0xe0..=0xeb => 3,
        // Floating-point and vector instructions look much alike in both.
        0xec..=0xef | 0xf2..=0xf4 => 0,
        _ => -2,
    };
    let around =
        (0..2 * REACH).map(|index| address.wrapping_add(4 * index).wrapping_sub(4 * REACH));
    let mut votes: i32 = around.filter_map(word).map(vote).sum();
    for _ in 0..2 * REACH {
        let Some(next) = word(address) else { break };
        if next == BX_LR && votes > LEAST_VOTES {
            return false;
        }
        votes += 2 * vote(next);
        address = match decode_alone(binary, address).map(|found| found.flow) {
            Some(Flow::Jump(distance)) => address.wrapping_add_signed(distance),
            Some(Flow::Return | Flow::Indirect) if next >> 28 == 14 => break,
            _ => address.wrapping_add(4),
        };
    }
    votes < 0
}

fn decode_alone(binary: &Binary, address: u64) -> Option<Instruction> {
    let half = |offset| {
        let bytes = binary.read((address & !1).wrapping_add(offset), 2)?;
        Some(u32::from(u16::from_le_bytes(bytes.try_into().ok()?)))
    };
    let first = half(0)?;
    let (len, (flow, effects)) = match address & 3 {
        2 => return None,
        0 => match half(2)? << 16 | first {
            // `mov lr, pc` makes a call of the jump that follows.
            word if word << 4 == 0x1a0e_00f0 && word >> 28 != 15 => (8, only(Flow::Call)),
            word => (4, a32::decode(word)),
        },
        _ if first < 0xe800 => (2, thumb::narrow(first)),
        _ => (4, thumb::wide(first << 16 | half(2)?)),
    };
    Some(Instruction { len, flow, effects })
}
