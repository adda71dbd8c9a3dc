//! Unwinds stacks of real binaries, where the right answer is known by other means.

mod arm64;
mod emulated;
mod second_opinion;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod single_step;
mod trace;

use frameperf_unwind::{AddressSpace, Chain, Module, Registers, Unwinder};

/// Unwinds with and without quick steps, and insists on one answer.
struct BothUnwinders([Unwinder; 2]);

impl BothUnwinders {
    fn new() -> BothUnwinders {
        BothUnwinders([Unwinder::new(), Unwinder::without_quick_steps()])
    }

    /// A mapping's value is an index into `modules`, or beyond them for code with no file.
    fn unwind(
        &mut self,
        space: &AddressSpace<usize>,
        modules: &[Module],
        registers: &Registers,
        stack: &[u8],
    ) -> Chain {
        let [quick, full] = self.0.each_mut().map(|unwinder| {
            let mut chain = Chain::default();
            unwinder.unwind(
                space,
                |&index| modules.get(index),
                registers,
                stack,
                &mut chain,
            );
            chain
        });
        assert_eq!(quick, full);
        quick
    }
}
