//! Rules for the small pieces of code that linkers and C libraries leave out of their tables.
//! Each is recognised by its instructions, so a stripped binary does as well as any.

mod arm;
mod arm64;
mod common;
mod x86_64;

use std::ops::Range;

use frameperf_symbols::{Arch, Binary};

use crate::registers::Registers;
use crate::rule::Rule;
use crate::stack::Stack;

pub(crate) use self::common::plt_start;
pub(crate) use self::x86_64::at_return;

/// A rule that is better than the tables' own. `next` is the next instruction to run.
pub(crate) fn overriding_rule(binary: &Binary, address: u64, next: u64) -> Option<Rule> {
    match binary.arch()? {
        // The vdso's entry for it, where there is one, recovers just two registers.
        Arch::Arm64 => arm64::signal_return(binary, address),
        Arch::Arm => arm::overriding_rule(binary, address, next),
        _ => None,
    }
}

/// A rule for an address that no table covers.
pub(crate) fn rule(binary: &Binary, address: u64, next: u64) -> Option<Rule> {
    match binary.arch()? {
        Arch::X86_64 => x86_64::rule(binary, address),
        Arch::Arm64 => arm64::rule(binary, address),
        Arch::Arm => arm::thread_start(binary, next),
        Arch::X86 => None,
    }
}

/// A rule for code that has no file because the kernel supplies it: `[vectors]`, `[sigpage]`, or a
/// `[vdso]` of which the recording has no copy. A trampoline there is known by the frame under it.
pub(crate) fn kernel_rule(
    registers: &Registers,
    is_interrupted: bool,
    mapping_size: Option<u64>,
    stack: &Stack,
) -> Option<Rule> {
    /// Leaves out the code of JIT compilers, whose frames may hold the remains of a signal's.
    const LARGEST_MAPPING: u64 = 64 << 10;
    let is_small = mapping_size.is_some_and(|size| size <= LARGEST_MAPPING);
    match registers.arch() {
        Arch::Arm => arm::helper_rule(registers.ip())
            .filter(|_| is_interrupted)
            .or_else(|| arm::signal_frame_at(registers.sp(), stack).filter(|_| is_small)),
        Arch::Arm64 if is_small => arm64::signal_frame_at(registers.sp(), stack),
        _ => None,
    }
}

/// The functions in which a program or a thread starts, though their tables may not say so.
pub(crate) fn named_entries<'a>(
    binary: &Binary,
    named_by: impl Iterator<Item = &'a Binary>,
) -> Vec<Range<u64>> {
    /// Not all builds of Android's C library mark these, and `.ARM.exidx` cannot.
    const BIONIC: &[&[u8]] = &[b"__libc_init", b"__start_thread", b"_start_main"];
    /// Go's tables for x86 give these a caller that they lack.
    const GO: &[&[u8]] = &[b"runtime.goexit", b"runtime.mstart", b"runtime.rt0_go"];
    // These two spare every other binary the loading of its symbols.
    let has_go = binary.section(".go.buildinfo").is_some();
    let has_bionic = match binary.section(".dynstr") {
        Some(names) => memchr::memmem::find(&names.data, b"__libc_init\0").is_some(),
        None => binary.section(".note.android.ident").is_some(),
    };
    let is_entry = |name: &[u8]| {
        has_bionic && BIONIC.contains(&name)
            || has_go && GO.contains(&name.strip_suffix(b".abi0").unwrap_or(name))
    };
    let symbols = named_by
        .filter(|_| has_bionic || has_go)
        .flat_map(|file| file.symbols().iter());
    let entries = symbols.filter(|symbol| is_entry(symbol.name));
    entries
        .map(|symbol| symbol.address..symbol.address.saturating_add(symbol.size))
        .collect()
}
