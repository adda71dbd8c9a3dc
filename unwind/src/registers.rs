//! The registers of one frame.

use frameperf_symbols::Arch;

use crate::machine::Machine;

const ABI_32: u64 = 1;
const ABI_64: u64 = 2;

#[derive(Clone, Debug)]
pub struct Registers {
    arch: Arch,
    machine: &'static Machine,
    /// A bit for each of `values`. Those of the instruction and stack pointers are always set.
    known: u64,
    /// By DWARF number. Unwinding uses them only as addresses, so they are kept without tags.
    values: [u64; Machine::ARM64.register_count as usize],
}

impl Registers {
    /// The value for `sample_regs_user`.
    pub fn perf_mask(kernel: Arch) -> u64 {
        match kernel {
            // The kernel refuses ds, es, fs and gs.
            Arch::X86_64 => 0xff_0fff,
            Arch::X86 | Arch::Arm => 0xffff,
            Arch::Arm64 => (1 << 33) - 1,
        }
    }

    /// From a sample's values, one for each bit of `mask`. `None` for a kernel thread, which has
    /// no user registers, or if the instruction or stack pointer is missing.
    pub fn from_perf(
        kernel: Arch,
        abi: u64,
        mask: u64,
        values: impl Iterator<Item = u64>,
    ) -> Option<Registers> {
        let arch = match (kernel, abi) {
            (Arch::X86_64 | Arch::X86, ABI_32) => Arch::X86,
            (Arch::X86_64 | Arch::X86, ABI_64) => Arch::X86_64,
            (Arch::Arm64 | Arch::Arm, ABI_32) => Arch::Arm,
            (Arch::Arm64 | Arch::Arm, ABI_64) => Arch::Arm64,
            _ => return None,
        };
        let mut registers = Registers::unknown(arch);
        let indices = (0..64).filter(|index| mask >> index & 1 == 1);
        for (index, value) in indices.zip(values) {
            if let Some(number) = dwarf_number(arch, index) {
                registers.set(number, Some(value));
            }
        }
        registers.get(registers.machine().ip)?;
        registers.get(registers.machine().sp)?;
        Some(registers)
    }

    /// All that `/proc` tells of a blocked thread. `arch` is the program's.
    pub fn from_ip_and_sp(arch: Arch, ip: u64, sp: u64) -> Registers {
        let mut registers = Registers::unknown(arch);
        registers.set(registers.machine.ip, Some(ip));
        registers.set(registers.machine.sp, Some(sp));
        registers
    }

    fn unknown(arch: Arch) -> Registers {
        Registers {
            arch,
            machine: Machine::of(arch),
            known: 0,
            values: [0; 33],
        }
    }

    /// The program's architecture, which may be the 32-bit one of a 64-bit kernel.
    pub fn arch(&self) -> Arch {
        self.arch
    }

    #[inline]
    pub fn ip(&self) -> u64 {
        self.values[usize::from(self.machine().ip)]
    }

    #[inline]
    pub fn sp(&self) -> u64 {
        self.values[usize::from(self.machine().sp)]
    }

    pub(crate) fn machine(&self) -> &'static Machine {
        self.machine
    }

    #[inline]
    pub(crate) fn get(&self, number: u8) -> Option<u64> {
        let value = *self.values.get(usize::from(number))?;
        (self.known >> number & 1 == 1).then_some(value)
    }

    #[inline]
    pub(crate) fn set(&mut self, number: u8, value: Option<u64>) {
        self.values[usize::from(number)] = value.unwrap_or(0) & self.machine.pointer_mask;
        self.known = self.known & !(1 << number) | u64::from(value.is_some()) << number;
    }

    /// Moves to a frame of which only these three registers are known.
    #[inline]
    pub(crate) fn reset(&mut self, ip: u64, sp: u64, fp: u64) {
        let machine = self.machine();
        self.known = 0;
        self.set(machine.ip, Some(ip));
        self.set(machine.sp, Some(sp));
        self.set(machine.fp, Some(fp));
    }
}

/// `index` is a position in the kernel's `perf_regs.h`.
fn dwarf_number(arch: Arch, index: u8) -> Option<u8> {
    match (arch, index) {
        // ax, bx, cx, dx, si, di, bp, sp, ip
        (Arch::X86_64, 0..=8) => Some([0, 3, 2, 1, 4, 5, 6, 7, 16][usize::from(index)]),
        (Arch::X86, 0..=8) => Some([0, 3, 1, 2, 6, 7, 5, 4, 8][usize::from(index)]),
        (Arch::X86_64, 16..=23) => Some(index - 8),
        (Arch::Arm64, 0..=32) | (Arch::Arm, 0..=15) => Some(index),
        // A 64-bit kernel has the program counter here for 32-bit programs too.
        (Arch::Arm, 32) => Some(Machine::ARM.ip),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counting(kernel: Arch, abi: u64) -> Option<(Arch, u64, u64)> {
        let registers = Registers::from_perf(kernel, abi, Registers::perf_mask(kernel), 0..)?;
        Some((registers.arch(), registers.ip(), registers.sp()))
    }

    #[test]
    fn the_abi_picks_the_layout() {
        assert_eq!(counting(Arch::X86_64, 2), Some((Arch::X86_64, 8, 7)));
        assert_eq!(counting(Arch::X86_64, 1), Some((Arch::X86, 8, 7)));
        assert_eq!(counting(Arch::Arm64, 2), Some((Arch::Arm64, 32, 31)));
        assert_eq!(counting(Arch::Arm64, 1), Some((Arch::Arm, 32, 13)));
        assert_eq!(counting(Arch::Arm, 1), Some((Arch::Arm, 15, 13)));
        assert_eq!(counting(Arch::X86_64, 0), None);
        assert!(Registers::from_perf(Arch::X86_64, 2, 0xff, 0..).is_none());
    }
}
