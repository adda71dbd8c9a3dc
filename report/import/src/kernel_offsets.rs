//! Replaces kernel addresses with offsets, so that no view reveals where the kernel was loaded.
//!
//! The kernel's own code is counted from its start. Modules and generated code cannot be: they lie
//! near fixed addresses, so their distance from the kernel would give its place away. They are
//! moved in windows to made-up addresses, as is a kernel whose start was not recorded.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use frameperf_profile::Origin;

/// Below this, an address in the kernel is already an offset in a module.
pub const LARGEST_MODULE: u64 = 1 << 30;
const LARGEST_KERNEL: u64 = 1 << 28;
/// Where x86-64 keeps modules, which may be just behind the kernel.
const X86_MODULES: u64 = 0xffff_ffff_c000_0000;
/// No random placement changes an address's offset in its page.
const PAGE_SIZE: u64 = 1 << 12;
/// How far a window reaches on either side of the page that opened it.
const REACH: u64 = LARGEST_KERNEL / 2;

/// The number of each window, by the page in its middle. Recordings that are read together share
/// them, so that equal addresses stay equal and others stay apart.
#[derive(Debug, Default, Clone)]
pub struct KernelWindows(Arc<Mutex<BTreeMap<u64, u64>>>);

impl KernelWindows {
    fn shown(&self, address: u64) -> u64 {
        let mut windows = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let near = windows.range(address.saturating_sub(REACH - 1)..=address.saturating_add(REACH));
        let fitting =
            near.filter(|&(&middle, _)| (middle < X86_MODULES) == (address < X86_MODULES));
        let oldest = fitting.map(|(&middle, &number)| (number, middle)).min();
        let (number, middle) = oldest.unwrap_or((windows.len() as u64, address & !(PAGE_SIZE - 1)));
        windows.insert(middle, number);
        (LARGEST_MODULE + number * 2 * REACH + REACH).wrapping_add(address.wrapping_sub(middle))
    }
}

pub struct KernelOffsets {
    kernel_start: Option<u64>,
    /// The lowest address that, outside all mappings, may be the kernel's.
    kernel_space: u64,
    windows: KernelWindows,
}

impl KernelOffsets {
    pub fn new(kernel_start: Option<u64>, is_64_bit: bool, windows: KernelWindows) -> Self {
        Self {
            kernel_start,
            kernel_space: if is_64_bit { 1 << 63 } else { 0xc000_0000 },
            windows,
        }
    }

    /// What to show for an address in a library of this origin.
    pub fn shown(&self, origin: Origin, address: u64) -> u64 {
        if !self.is_secret(origin, address) {
            return address;
        }
        (self.in_kernel(address)).unwrap_or_else(|| self.windows.shown(address))
    }

    fn is_secret(&self, origin: Origin, address: u64) -> bool {
        match origin {
            Origin::Kernel => address >= LARGEST_MODULE,
            Origin::Unknown => address >= self.kernel_space,
            Origin::App | Origin::System | Origin::Jit => false,
        }
    }

    fn in_kernel(&self, address: u64) -> Option<u64> {
        let offset = address.checked_sub(self.kernel_start?)?;
        (offset < LARGEST_KERNEL && address < X86_MODULES).then_some(offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(kernel: u64, module: u64, is_start_known: bool) -> [u64; 5] {
        let sampled = [
            (Origin::Kernel, kernel + 0x1234),
            (Origin::Kernel, kernel + 0x5678),
            (Origin::Unknown, module + 0x10),
            (Origin::Kernel, 0x40),
            (Origin::Unknown, 0x7000_0000_0000),
        ];
        let offsets = KernelOffsets::new(
            is_start_known.then_some(kernel),
            true,
            KernelWindows::default(),
        );
        sampled.map(|(origin, address)| offsets.shown(origin, address))
    }

    #[test]
    fn two_boots_look_the_same() {
        for (is_start_known, [first, second, third]) in [
            (true, [0x1234, 0x5678, 0x4800_0010]),
            (false, [0x4800_0234, 0x4800_4678, 0x5800_0010]),
        ] {
            let expected = [first, second, third, 0x40, 0x7000_0000_0000];
            for (kernel, module) in [
                (0xffff_ffff_9100_0000, 0xffff_ffff_c012_3000),
                (0xffff_ffff_bc20_0000, 0xffff_ffff_c000_7000),
            ] {
                assert_eq!(shown(kernel, module, is_start_known), expected);
            }
        }
    }
}
