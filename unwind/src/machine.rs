//! What the stepper needs to know of an architecture. Registers go by their DWARF numbers.

use std::ops::Range;

use frameperf_symbols::Arch;

#[derive(Debug)]
pub(crate) struct Machine {
    pub word_size: u8,
    pub register_count: u8,
    pub sp: u8,
    pub fp: u8,
    pub ip: u8,
    /// Where a call leaves its return address, if not on the stack.
    pub link: Option<u8>,
    /// The bits of a register that make an address. arm64 has a tag in the top byte.
    pub pointer_mask: u64,
    /// What the stack pointer is a multiple of, at a call.
    pub call_alignment: i64,
    /// The registers through which a function may find its frame.
    pub frame_bases: &'static [u8],
    /// The registers that a callee must preserve, as far as the reading of instructions tracks them.
    pub preserved: Range<u8>,
}

impl Machine {
    pub const X86_64: Machine = Machine {
        word_size: 8,
        register_count: 17,
        sp: 7,
        fp: 6,
        ip: 16,
        link: None,
        pointer_mask: u64::MAX,
        call_alignment: 16,
        frame_bases: &[7, 6],
        preserved: 6..7,
    };
    pub const X86: Machine = Machine {
        word_size: 4,
        register_count: 9,
        sp: 4,
        fp: 5,
        ip: 8,
        link: None,
        pointer_mask: u64::MAX >> 32,
        call_alignment: 4,
        frame_bases: &[4, 5],
        preserved: 5..6,
    };
    pub const ARM64: Machine = Machine {
        word_size: 8,
        register_count: 33,
        sp: 31,
        fp: 29,
        ip: 32,
        link: Some(30),
        pointer_mask: u64::MAX >> 8,
        call_alignment: 16,
        frame_bases: &[31, 29],
        preserved: 19..30,
    };
    pub const ARM: Machine = Machine {
        word_size: 4,
        register_count: 16,
        sp: 13,
        fp: 11,
        ip: 15,
        link: Some(14),
        pointer_mask: u64::MAX >> 32,
        call_alignment: 8,
        // Thumb code has r7 for a frame pointer.
        frame_bases: &[13, 11, 7],
        preserved: 4..12,
    };

    pub fn of(arch: Arch) -> &'static Machine {
        match arch {
            Arch::X86_64 => &Machine::X86_64,
            Arch::X86 => &Machine::X86,
            Arch::Arm64 => &Machine::ARM64,
            Arch::Arm => &Machine::ARM,
        }
    }

    /// How many bytes a call puts on the stack.
    pub fn pushed_by_call(&self) -> i64 {
        match self.link {
            Some(_) => 0,
            None => self.word_size.into(),
        }
    }

    /// The usual column of the return address in an unwind table.
    pub fn return_column(&self) -> u8 {
        self.link.unwrap_or(self.ip)
    }
}

/// Moves a return address into its call instruction, as simpleperf does. After a call that never
/// returns, the address itself may belong to the next function.
pub fn into_call(arch: Arch, return_address: u64) -> u64 {
    return_address.saturating_sub(distance_into_call(arch))
}

pub(crate) fn out_of_call(arch: Arch, address: u64) -> u64 {
    address.saturating_add(distance_into_call(arch))
}

fn distance_into_call(arch: Arch) -> u64 {
    match arch {
        Arch::X86_64 | Arch::X86 => 1,
        // Thumb code has the lowest bit set.
        Arch::Arm64 | Arch::Arm => 2,
    }
}
