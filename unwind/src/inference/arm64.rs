//! What an arm64 instruction does to the stack and to saved registers.

use super::instruction::signed;
use super::instruction::{Effect, Flow, Instruction};
use crate::machine::Machine;

const SP: u8 = Machine::ARM64.sp;

pub(super) fn decode(word: u32) -> Instruction {
    Instruction {
        len: 4,
        flow: flow(word),
        effects: effects(word),
    }
}

fn flow(word: u32) -> Flow {
    match word {
        // ret, retaa, retab, and the `br x17` that ends a linkage stub
        0xd65f_03c0 | 0xd65f_0bff | 0xd65f_0fff | 0xd61f_0220 => Flow::Return,
        // bl; blr, with or without authentication
        _ if word >> 26 == 0x25 || word & 0xfeff_0000 == 0xd63f_0000 => Flow::Call,
        _ if word >> 26 == 0x05 => Flow::Jump(4 * signed(word, 0, 26)),
        // b.cond; cbz and cbnz
        _ if word >> 24 == 0x54 || word >> 25 & 0x3f == 0x1a => {
            Flow::Branch(4 * signed(word, 5, 19))
        }
        // tbz and tbnz
        _ if word >> 25 & 0x3f == 0x1b => Flow::Branch(4 * signed(word, 5, 14)),
        // br
        _ if word & 0xffff_fc1f == 0xd61f_0000 => Flow::Indirect,
        // other jumps through a register; brk; udf
        _ if word >> 25 == 0x6b || word >> 21 == 0x6a1 || word >> 16 == 0 => Flow::Unknown,
        _ => Flow::Next,
    }
}

fn effects(word: u32) -> Vec<Effect> {
    let field = |lowest_bit: u32| (word >> lowest_bit & 31) as u8;
    let (target, base, second) = (field(0), field(5), field(10));
    let immediate = i64::from(word >> 10 & 0xfff);
    let shifted = immediate << (12 * (word >> 22 & 1));
    let is_load = word >> 22 & 1 == 1;
    let transfer = |registers: &[u8], offset: i64, indexing: u32| {
        const POST: u32 = 1;
        const PRE: u32 = 3;
        let first = if indexing == POST { 0 } else { offset };
        let slots = registers.iter().zip([first, first + 8]);
        // Number 31 is the zero register here.
        let moves = slots
            .filter(|(number, _)| **number != SP)
            .map(|(&number, at)| match is_load {
                true => Effect::Load(number, at),
                false => Effect::Store(number, at),
            });
        let write_back = Effect::Add {
            to: SP,
            from: SP,
            offset,
        };
        moves
            .chain(matches!(indexing, POST | PRE).then_some(write_back))
            .collect()
    };
    let add = |offset| {
        vec![Effect::Add {
            to: target,
            from: base,
            offset,
        }]
    };
    match word {
        _ if word >> 23 == 0x122 => add(shifted),
        _ if word >> 23 == 0x1a2 => add(-shifted),
        // add or sub of a register, and `and` of an immediate, which can both write sp
        _ if word & 0xbfe0_0000 == 0x8b20_0000 || word >> 23 == 0x124 => {
            vec![Effect::Clobber(target)]
        }
        // addvl and addpl, whose sizes depend on the processor
        _ if word & 0xffa0_f800 == 0x0420_5000 => vec![Effect::Clobber(target)],
        // mov
        _ if word & 0xffe0_ffe0 == 0xaa00_03e0 && target != SP => match field(16) {
            SP => vec![Effect::Clobber(target)],
            from => vec![Effect::Add {
                to: target,
                from,
                offset: 0,
            }],
        },
        _ if base != SP => Vec::new(),
        // stp and ldp of x registers, then of d and q registers
        _ if word >> 25 == 0x54 => {
            transfer(&[target, second], 8 * signed(word, 15, 7), word >> 23 & 3)
        }
        _ if word >> 25 == 0x36 => transfer(&[], 8 * signed(word, 15, 7), word >> 23 & 3),
        _ if word >> 25 == 0x56 => transfer(&[], 16 * signed(word, 15, 7), word >> 23 & 3),
        // str and ldr of an x register, then of a d register
        _ if word >> 23 == 0x1f2 => transfer(&[target], 8 * immediate, 0),
        _ if word & 0xffa0_0000 == 0xf800_0000 => {
            transfer(&[target], signed(word, 12, 9), word >> 10 & 3)
        }
        _ if word & 0xffa0_0000 == 0xfc00_0000 => {
            transfer(&[], signed(word, 12, 9), word >> 10 & 3)
        }
        _ => Vec::new(),
    }
}
