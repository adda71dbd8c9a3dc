//! Reduces the call chains of every dialect to plain lookup addresses.

use frameperf_perfdata::{CpuMode, Sample, StackStatus, context};
use frameperf_symbols::Arch;
use frameperf_unwind::into_call;

/// A sample's code addresses from the leaf to the root: the kernel's, then the process's.
#[derive(Default, Clone)]
pub struct Addresses {
    pub all: Vec<u64>,
    pub in_kernel: usize,
    /// Whether our unwinder made the process's part. It adds ART's dex pcs, and no wild address.
    pub is_unwound: bool,
}

impl Addresses {
    /// `return_addresses` is the architecture, if the callers are still to be moved into the call.
    pub fn read(&mut self, sample: &Sample, return_addresses: Option<Arch>) {
        self.all.clear();
        self.all.push(sample.ip);
        // The recorder leaves no wild address in a chain that it gives a status.
        self.is_unwound = sample.status != StackStatus::Unknown;
        let mut is_kernel = sample.mode == CpuMode::Kernel;
        self.in_kernel = usize::from(is_kernel);

        let mut is_first = true;
        // The first address of each context is where it was interrupted, not a return address.
        let mut is_interrupted = true;
        let mut words = sample.callchain.iter();
        while let Some(word) = words.next() {
            if word >= context::MAX {
                match word {
                    context::KERNEL if self.in_kernel == self.all.len() => {}
                    context::USER => {
                        is_interrupted |= is_kernel;
                        is_kernel = false;
                    }
                    // A guest's or a hypervisor's addresses mean nothing in our mappings.
                    _ => break,
                }
                continue;
            }
            if !(is_first && word == sample.ip) {
                self.all.push(match return_addresses {
                    Some(arch) if !is_interrupted && word != 0 => into_call(arch, word),
                    _ => word,
                });
                self.in_kernel += usize::from(is_kernel);
            }
            let starts_user_part = is_interrupted && !is_kernel;
            (is_first, is_interrupted) = (false, false);
            // Most of a chain is the process's callers, which go faster as a block.
            if starts_user_part
                && words
                    .clone()
                    .fold(true, |all, it| all & (it < context::MAX))
            {
                return match return_addresses {
                    Some(arch) => self.all.extend(words.map(|word| into_call(arch, word))),
                    None => self.all.extend(words),
                };
            }
        }
    }

    /// Replaces the process's part with an unwound chain.
    pub fn set_user_part(&mut self, unwound: &[u64]) {
        // A sample taken in the process keeps its own address, which may be more precise.
        let keeps_leaf = usize::from(self.in_kernel == 0);
        self.all.truncate(self.in_kernel + keeps_leaf);
        self.all.extend(unwound.iter().skip(keeps_leaf));
        self.is_unwound = true;
    }

    pub fn user_part(&self) -> &[u64] {
        &self.all[self.in_kernel..]
    }

    pub fn truncate(&mut self, len: usize) {
        self.all.truncate(len);
        self.in_kernel = self.in_kernel.min(len);
    }
}
