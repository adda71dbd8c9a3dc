use frameperf_symbols::Binary;

use super::common::{is_near_entry, plt_start, signal_frame};
use crate::machine::Machine;
use crate::rule::Rule;
use crate::stack::Stack;

const MACHINE: &Machine = &Machine::ARM64;

/// `mov x29, #0` and `mov x0, sp`.
const ENTRY_OPENINGS: [u32; 2] = [0xd280_001d, 0x9100_03e0];
/// `mov x8, #139; svc #0`.
const SIGNAL_RETURN: [u32; 2] = [0xd280_1168, 0xd400_0001];
/// Past `siginfo_t`, the head of `struct ucontext` and the fault address come x0 to x30, sp and pc.
const SAVED_REGISTERS_OFFSET: i64 = 128 + 176 + 8;
/// The floating-point state follows them, and begins with a mark.
const FPSIMD_OFFSET: u64 = 128 + 176 + 288;
const FPSIMD_MAGIC: u64 = 0x4650_8001;
/// `stp x16, x30, [sp, #-16]!`, in the header of a linkage table.
const PLT_PUSH: u32 = 0xa9bf_7bf0;
const PLT_HEADER_SIZE: u64 = 32;

pub(super) fn rule(binary: &Binary, address: u64) -> Option<Rule> {
    let is_opening = |offset| {
        let found = instruction(binary, binary.entry().wrapping_add(offset));
        found.is_some_and(|found| ENTRY_OPENINGS.contains(&found))
    };
    // A landing pad may come first.
    if is_near_entry(binary, address) && (is_opening(0) || is_opening(4)) {
        return Some(Rule::entry(MACHINE));
    }
    let start = plt_start(binary, address)?;
    let has_pushed = address - start < PLT_HEADER_SIZE
        && (start..address)
            .step_by(4)
            .any(|at| instruction(binary, at) == Some(PLT_PUSH));
    Some(Rule::bare(MACHINE, if has_pushed { 16 } else { 0 }))
}

pub(super) fn signal_return(binary: &Binary, address: u64) -> Option<Rule> {
    // A handler's return address is looked up two bytes early.
    let address = address.checked_next_multiple_of(4)?;
    let starts_at = |start: u64| {
        [start, start.wrapping_add(4)].map(|at| instruction(binary, at)) == SIGNAL_RETURN.map(Some)
    };
    let is_within = starts_at(address) || starts_at(address.wrapping_sub(4));
    is_within.then(signal_rule)
}

pub(super) fn signal_frame_at(sp: u64, stack: &Stack) -> Option<Rule> {
    (stack.read(sp.wrapping_add(FPSIMD_OFFSET), 4) == Some(FPSIMD_MAGIC)).then(signal_rule)
}

fn signal_rule() -> Rule {
    signal_frame(MACHINE, SAVED_REGISTERS_OFFSET, 0..=MACHINE.ip)
}

fn instruction(binary: &Binary, address: u64) -> Option<u32> {
    Some(u32::from_le_bytes(
        binary.read(address, 4)?.try_into().ok()?,
    ))
}
