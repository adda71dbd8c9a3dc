//! An instruction of any architecture, as far as unwinding cares.

/// What an instruction does to the stack and to saved registers.
#[derive(Clone, Copy)]
pub(super) enum Effect {
    Add {
        to: u8,
        from: u8,
        offset: i64,
    },
    Clobber(u8),
    /// These two have an offset from the stack pointer.
    Store(u8, i64),
    Load(u8, i64),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flow {
    Next,
    Call,
    /// These two have a distance from the instruction's start.
    Jump(i64),
    Branch(i64),
    /// Or a tail call through the linkage table, which leaves the same stack.
    Return,
    /// Through a table, to somewhere in the same function.
    Switch,
    /// Through a register: a switch or a tail call.
    Indirect,
    Unknown,
}

pub(super) struct Instruction {
    pub len: u64,
    pub flow: Flow,
    pub effects: Vec<Effect>,
}

pub(super) fn signed(word: u32, lowest_bit: u32, width: u32) -> i64 {
    i64::from((word << (32 - lowest_bit - width)) as i32 >> (32 - width))
}
