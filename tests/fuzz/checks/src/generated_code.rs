//! Generated code with its table, as a jitdump or a recording has it.

use frameperf_symbols::{Arch, JitCode};
use frameperf_unwind::{AddressSpace, Chain, GeneratedCode, Mapping, Registers, Unwinder};

const STACK: u64 = 0x7000_0000;
const MOST_PLACES: usize = 32;

/// Unwinds from its first instructions, over a stack that is full of addresses in it.
pub fn unwind(code: JitCode) {
    let (start, end) = (code.address, code.end());
    let places = || (start..end).take(MOST_PLACES);
    let stack = Vec::from_iter(
        places()
            .flat_map(|it| [STACK + 64, it])
            .flat_map(u64::to_le_bytes),
    );
    let mut space = AddressSpace::default();
    space.insert(Mapping {
        start,
        end,
        file_offset: 0,
        value: (),
    });
    for arch in [Arch::X86_64, Arch::Arm64] {
        let mut generated = GeneratedCode::default();
        generated.add(code.clone());
        generated.advance(u64::MAX, arch);
        let (mut unwinder, mut chain) = (Unwinder::new(), Chain::default());
        for ip in places() {
            let registers = Registers::from_ip_and_sp(arch, ip, STACK);
            unwinder.unwind_through(
                &space,
                |()| None,
                |at| generated.at(at),
                &registers,
                &stack,
                &mut chain,
            );
            assert_eq!(chain.addresses().first(), Some(&registers.ip()));
        }
    }
}
