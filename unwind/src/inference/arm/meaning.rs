//! The meanings of instructions that ARM and Thumb code have in common.

use crate::inference::instruction::{Effect, Flow};

/// The scratch register, through which linkage stubs and veneers jump.
pub(super) const IP: u8 = 12;
pub(super) const SP: u8 = 13;
pub(super) const LR: u8 = 14;
pub(super) const PC: u8 = 15;

pub(super) type Meaning = (Flow, Vec<Effect>);

pub(super) fn bit(word: u32, index: u32) -> bool {
    word >> index & 1 == 1
}

pub(super) fn register(word: u32, lowest_bit: u32) -> u8 {
    (word >> lowest_bit & 15) as u8
}

pub(super) fn only(flow: Flow) -> Meaning {
    (flow, Vec::new())
}

pub(super) fn add(to: u8, from: u8, offset: i64) -> Meaning {
    match from {
        PC => clobber(to),
        _ => (Flow::Next, vec![Effect::Add { to, from, offset }]),
    }
}

pub(super) fn clobber(number: u8) -> Meaning {
    (Flow::Next, vec![Effect::Clobber(number)])
}

pub(super) fn jump_through(number: u8) -> Meaning {
    only(match number {
        LR | IP => Flow::Return,
        _ => Flow::Indirect,
    })
}

/// Moves `registers` to or from the words at `first` above sp, and then adds `change` to sp.
pub(super) fn transfer(
    is_load: bool,
    registers: impl IntoIterator<Item = u8>,
    first: i64,
    change: i64,
) -> Meaning {
    let (mut flow, mut effects) = only(Flow::Next);
    for (number, at) in registers.into_iter().zip((first..).step_by(4)) {
        effects.push(match (is_load, number) {
            (false, _) => Effect::Store(number, at),
            (true, SP) => return only(Flow::Unknown),
            (true, PC) => {
                flow = Flow::Return;
                Effect::Load(LR, at)
            }
            (true, _) => Effect::Load(number, at),
        });
    }
    effects.extend(add(SP, SP, change).1);
    (flow, effects)
}

pub(super) fn push_or_pop(is_pop: bool, mask: u32) -> Meaning {
    let registers = (0..16).filter(|&number| bit(mask, number.into()));
    let size = 4 * i64::from((mask & 0xffff).count_ones());
    match is_pop {
        true => transfer(true, registers, 0, size),
        false => transfer(false, registers, -size, -size),
    }
}

/// `ldm` and `stm`, which both instruction sets encode alike.
pub(super) fn multiple(word: u32) -> Meaning {
    let is_load = bit(word, 20);
    match word >> 16 & 0x1ff {
        0x0bd | 0x12d => push_or_pop(is_load, word),
        _ if is_load && (bit(word, PC.into()) || bit(word, SP.into())) => only(Flow::Unknown),
        _ if bit(word, 21) => clobber(register(word, 16)),
        _ => only(Flow::Next),
    }
}

/// `vpush` and `vpop`, likewise.
pub(super) fn vector_push_or_pop(word: u32) -> Meaning {
    add(SP, SP, directed(bit(word, 23), 4 * (word & 0xff)))
}

pub(super) fn directed(is_up: bool, size: u32) -> i64 {
    i64::from(if is_up {
        size.cast_signed()
    } else {
        size.cast_signed().wrapping_neg()
    })
}

/// A load or store at a constant offset from a register.
pub(super) struct Access {
    pub is_load: bool,
    pub base: u8,
    pub offset: i64,
    pub is_offset_first: bool,
    pub writes_back: bool,
}

impl Access {
    pub fn of(self, registers: &[u8]) -> Meaning {
        let first = if self.is_offset_first { self.offset } else { 0 };
        let change = if self.writes_back { self.offset } else { 0 };
        match (self.base, self.is_load, registers) {
            (SP, ..) => transfer(self.is_load, registers.iter().copied(), first, change),
            // Linkage stubs and veneers.
            (IP | PC, true, [PC]) => only(Flow::Return),
            (_, true, [PC]) => only(Flow::Indirect),
            (_, true, _) => (
                Flow::Next,
                registers.iter().copied().map(Effect::Clobber).collect(),
            ),
            (_, false, _) => only(Flow::Next),
        }
    }
}
