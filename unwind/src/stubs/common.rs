//! What the stubs of all architectures have in common.

use frameperf_symbols::Binary;

use crate::machine::Machine;
use crate::rule::{FrameKind, Recovery, Rule};

/// How far from the entry point its calls may lie. The loader's code is the longest.
pub(super) const ENTRY_CODE_SIZE: u64 = 64;

/// A library's entry point may be any code at all, so this alone proves nothing.
pub(super) fn is_near_entry(binary: &Binary, address: u64) -> bool {
    let distance = address.checked_sub(binary.entry());
    distance.is_some_and(|distance| distance < ENTRY_CODE_SIZE)
}

/// The start of the linkage table that holds `address`.
pub(crate) fn plt_start(binary: &Binary, address: u64) -> Option<u64> {
    let names = [".plt", ".plt.sec", ".plt.got", ".iplt"].into_iter();
    let mut sections = names.filter_map(|name| binary.section(name));
    let found = sections.find(|plt| address.wrapping_sub(plt.address) < plt.data.len() as u64);
    found.map(|plt| plt.address)
}

/// The kernel has saved the registers in this `order`, from `offset` above the stack pointer.
pub(super) fn signal_frame(
    machine: &Machine,
    offset: i64,
    order: impl IntoIterator<Item = u8>,
) -> Rule {
    let slots = (0..).map(|index| Recovery::AtCfa(offset + index * i64::from(machine.word_size)));
    Rule {
        kind: FrameKind::Signal,
        return_column: machine.ip,
        recoveries: order.into_iter().zip(slots).collect(),
        ..Rule::bare(machine, 0)
    }
}
