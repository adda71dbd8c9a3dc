use frameperf_symbols::Binary;

use super::common::{ENTRY_CODE_SIZE, signal_frame};
use crate::machine::Machine;
use crate::rule::{Recovery, Rule};
use crate::stack::Stack;

const MACHINE: &Machine = &Machine::ARM;

const EXIT: u8 = 1;
/// `sigreturn` and `rt_sigreturn`, and where each one's frame has its `struct ucontext`.
const SIGNAL_RETURNS: [(u8, i64); 2] = [(119, 0), (173, 128)];
/// Where a `struct ucontext` has r0 to r15, and the mark of the floating-point state.
const SAVED_REGISTERS_OFFSET: i64 = 32;
const VFP_OFFSET: i64 = 232;
const VFP_MAGIC: u64 = 0x5646_5001;

/// `mov fp, #0` and `mov r0, sp`, in ARM and then in Thumb.
const ENTRY_OPENINGS: [[&[u8]; 2]; 2] = [
    [&[0x00, 0xb0, 0xa0, 0xe3], &[0x0d, 0x00, 0xa0, 0xe1]],
    [&[0x4f, 0xf0, 0x00, 0x0b], &[0x68, 0x46]],
];

/// `next` is the next instruction to run. The tables are no help at either place: to them the
/// entry point is a function like any other, and most trampolines have no entry.
pub(super) fn overriding_rule(binary: &Binary, address: u64, next: u64) -> Option<Rule> {
    if is_entry_code(binary, address & !1) {
        return Some(Rule::entry(MACHINE));
    }
    let is_within = |number| {
        [0, 2, 4].into_iter().any(|back| {
            let len = system_call_len(binary, (next & !1).wrapping_sub(back), number);
            len.is_some_and(|len| back < len)
        })
    };
    let (_, context) = SIGNAL_RETURNS
        .into_iter()
        .find(|&(number, _)| is_within(number))?;
    Some(signal_rule(context))
}

/// `clone` calls a thread's function, and then `exit`.
pub(super) fn thread_start(binary: &Binary, next: u64) -> Option<Rule> {
    system_call_len(binary, next & !1, EXIT).map(|_| Rule::entry(MACHINE))
}

/// The kernel's helpers in the vector page, which call nothing.
pub(super) fn helper_rule(ip: u64) -> Option<Rule> {
    match ip {
        0xffff_0f60 | 0xffff_0fa0..0xffff_0ffc => Some(Rule::bare(MACHINE, 0)),
        // The 64-bit exchange saves r4 to r7. Kernels differ in where it ends.
        0xffff_0f64..=0xffff_0f8c => Some(Rule {
            recoveries: (4..8)
                .zip([-16, -12, -8, -4].map(Recovery::AtCfa))
                .collect(),
            ..Rule::bare(MACHINE, 16)
        }),
        _ => None,
    }
}

pub(super) fn signal_frame_at(sp: u64, stack: &Stack) -> Option<Rule> {
    SIGNAL_RETURNS.into_iter().find_map(|(_, context)| {
        let mark = stack.read(sp.wrapping_add_signed(context + VFP_OFFSET), 4);
        (mark == Some(VFP_MAGIC)).then(|| signal_rule(context))
    })
}

fn signal_rule(context: i64) -> Rule {
    signal_frame(MACHINE, context + SAVED_REGISTERS_OFFSET, 0..=MACHINE.ip)
}

fn is_entry_code(binary: &Binary, address: u64) -> bool {
    let (entry, is_thumb) = (binary.entry() & !1, binary.entry() & 1 == 1);
    // The loader first fetches the address of its own data.
    let opens_at = |offset| {
        let mut openings = ENTRY_OPENINGS[usize::from(is_thumb)].into_iter();
        openings.any(|opening| binary.read(entry + offset, opening.len()) == Some(opening))
    };
    entry != 0
        && address.wrapping_sub(entry) < ENTRY_CODE_SIZE
        && [0, 4, 8].into_iter().any(opens_at)
        && crate::inference::is_start_up_code(binary, address)
}

/// The size of the `mov r7, #number; svc #0` at `address`, in any of its encodings.
fn system_call_len(binary: &Binary, address: u64, number: u8) -> Option<u64> {
    let encodings: [&[u8]; 3] = [
        &[number, 0x70, 0xa0, 0xe3, 0x00, 0x00, 0x00, 0xef],
        &[0x4f, 0xf0, number, 0x07, 0x00, 0xdf],
        &[number, 0x27, 0x00, 0xdf],
    ];
    let found = encodings
        .into_iter()
        .find(|code| binary.read(address, code.len()) == Some(code));
    found.map(|code| code.len() as u64)
}
