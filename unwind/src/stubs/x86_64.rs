use frameperf_symbols::Binary;

use super::common::{is_near_entry, plt_start, signal_frame};
use crate::machine::Machine;
use crate::rule::{FrameKind, Rule};

const MACHINE: &Machine = &Machine::X86_64;

const ENDBR64: &[u8] = b"\xf3\x0f\x1e\xfa";
/// `xor %ebp,%ebp`, `xor %rbp,%rbp` and `mov %rsp,%rdi`.
const ENTRY_OPENINGS: [&[u8]; 3] = [b"\x31\xed", b"\x48\x31\xed", b"\x48\x89\xe7"];
/// `xor %ebp,%ebp; pop %rdi; call *%r9`: where musl's `clone` starts a thread.
const THREAD_START: &[u8] = b"\x31\xed\x5f\x41\xff\xd1";
/// `mov $15,%rax; syscall`, and the same with `%eax`.
const SIGNAL_RETURNS: [&[u8]; 2] = [b"\x48\xc7\xc0\x0f\0\0\0\x0f\x05", b"\xb8\x0f\0\0\0\x0f\x05"];
/// Where `struct ucontext` has the registers, and their order.
const SAVED_REGISTERS_OFFSET: i64 = 40;
const SAVED_REGISTERS: [u8; 17] = [8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16];

pub(super) fn rule(binary: &Binary, address: u64) -> Option<Rule> {
    if is_entry(binary, address) {
        return Some(Rule::entry(MACHINE));
    }
    if is_signal_return(binary, address) {
        return Some(signal_frame(
            MACHINE,
            SAVED_REGISTERS_OFFSET,
            SAVED_REGISTERS,
        ));
    }
    if is_after_clone(binary, address) {
        return Some(Rule {
            kind: FrameKind::AfterClone,
            ..Rule::bare(MACHINE, 8)
        });
    }
    let words = 1 + pushed_by_plt(binary, address)?;
    Some(Rule::bare(MACHINE, 8 * words))
}

/// Mono's tables for precompiled code leave out the epilogue.
pub(crate) fn at_return(binary: &Binary, address: u64) -> Option<Rule> {
    has(binary, address, b"\xc3").then(|| Rule::bare(MACHINE, 8))
}

fn has(binary: &Binary, address: u64, code: &[u8]) -> bool {
    binary.read(address, code.len()) == Some(code)
}

fn is_entry(binary: &Binary, address: u64) -> bool {
    let mut start = binary.entry();
    if has(binary, start, ENDBR64) {
        start += ENDBR64.len() as u64;
    }
    let opens_as_entry = ENTRY_OPENINGS.iter().any(|code| has(binary, start, code));
    let thread_start = address.wrapping_sub(THREAD_START.len() as u64 - 1);
    (opens_as_entry && is_near_entry(binary, address)) || has(binary, thread_start, THREAD_START)
}

/// glibc ends its table entry before `syscall; test %rax,%rax; jl error; jz child; ret`.
fn is_after_clone(binary: &Binary, address: u64) -> bool {
    [2, 5, 7].into_iter().any(|offset| {
        let code = binary.read(address.wrapping_sub(offset), 10);
        matches!(
            code,
            Some([0x0f, 0x05, 0x48, 0x85, 0xc0, 0x7c, _, 0x74, 0x01, 0xc3])
        )
    })
}

/// A handler's return address is looked up one byte early, and a thread in the system call is just
/// past its end.
fn is_signal_return(binary: &Binary, address: u64) -> bool {
    SIGNAL_RETURNS.iter().any(|code| {
        let len = code.len() as i64;
        let starts = [1, 0, 2 - len, -len].map(|offset| address.wrapping_add_signed(offset));
        starts.iter().any(|&start| has(binary, start, code))
    })
}

/// Lazy binding pushes one word in a function's stub, and a second in the table's header.
fn pushed_by_plt(binary: &Binary, address: u64) -> Option<i64> {
    const PUSH_FROM_MEMORY: &[u8] = b"\xff\x35";
    const JUMPS_TO_HEADER: [&[u8]; 2] = [b"\xe9", b"\xf2\xe9"];
    let start = plt_start(binary, address)?;
    let has_header = has(binary, start, PUSH_FROM_MEMORY);
    Some(match address - start {
        0 if has_header => 1,
        1..16 if has_header => 2,
        _ => JUMPS_TO_HEADER
            .iter()
            .any(|code| has(binary, address, code))
            .into(),
    })
}
