//! Where Windows code calls Wine's Linux side.
//!
//! Wine's two dispatchers save the caller's registers at the top of another stack, and switch to
//! that. A sample there has those registers in its copy, but none of the Windows stack.

use std::ops::Range;

use frameperf_symbols::{Arch, Binary};

use crate::chain::{Chain, ChainEnd};
use crate::machine::Machine;
use crate::registers::Registers;
use crate::rule::{Cfa, Recovery, Rule};

const MACHINE: &Machine = &Machine::X86_64;

const SAVED_IP: usize = 0x70;
const SAVED_SP: usize = 0x88;
const SAVED_FP: usize = 0x98;
/// The DWARF number of each register that a call keeps, and where Wine saves it.
#[rustfmt::skip]
const SAVED: [(u8, usize); 10] = [
    (3, 0x08), (4, 0x20), (5, 0x28), (12, 0x50), (13, 0x58), (14, 0x60), (15, 0x68),
    (MACHINE.ip, SAVED_IP), (MACHINE.sp, SAVED_SP), (MACHINE.fp, SAVED_FP),
];
/// The dispatcher of system calls puts their arguments below the registers.
const MOST_ARGUMENT_BYTES: u64 = 256;

/// The rule for an address in a dispatcher, which is `function`.
///
/// From Wine 9 on, the table skips the Windows code, and so gives a stack that looks whole.
pub(crate) fn dispatcher_rule(
    binary: &Binary,
    function: Range<u64>,
    is_interrupted: bool,
) -> Option<Rule> {
    /// `mov %gs:OFFSET,%rcx; pop 0x70(%rcx)`.
    fn saves_return_address(code: &[u8]) -> bool {
        matches!(
            code,
            [
                0x65,
                0x48,
                0x8b,
                0x0c,
                0x25,
                _,
                _,
                0,
                0,
                0x8f,
                0x41,
                0x70,
                ..
            ]
        )
    }
    let code = binary.read(function.start, 16)?;
    let (number, offset) = match code {
        // `mov %rcx,%r10`: the dispatcher of the other calls, such as OpenGL's.
        [0x49, 0x89, 0xca, rest @ ..] if saves_return_address(rest) => (MACHINE.sp, 0),
        _ if saves_return_address(code) => (MACHINE.fp, -(SAVED_FP as i64)),
        _ => return None,
    };
    let recoveries = SAVED.map(|(number, at)| match is_interrupted {
        // The registers may be half saved.
        true => (number, Recovery::Undefined),
        false => (number, Recovery::AtCfa(at as i64)),
    });
    Some(Rule {
        cfa: Cfa::Register { number, offset },
        recoveries: recoveries.into(),
        ..Rule::bare(MACHINE, 0)
    })
}

/// The registers with which Windows code made a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WindowsCall {
    /// Where they are saved. That is the same for all calls of a thread, unless one calls back.
    pub address: u64,
    values: [u64; SAVED.len()],
}

impl WindowsCall {
    pub const SIZE: usize = SAVED_FP + 8;

    /// `bytes` are those from `address` on.
    pub fn read(address: u64, bytes: &[u8]) -> Option<WindowsCall> {
        let bytes = bytes.get(..WindowsCall::SIZE)?;
        let word = |at: usize| {
            bytes[at..]
                .first_chunk()
                .copied()
                .map_or(0, u64::from_le_bytes)
        };
        Some(WindowsCall {
            address,
            values: SAVED.map(|(_, at)| word(at)),
        })
    }

    /// The call at which `chain` ended. `stack` is the copy that it was unwound from.
    pub fn ending(chain: &Chain, stack: &[u8]) -> Option<WindowsCall> {
        (cfg!(feature = "windows") && chain.end() == ChainEnd::StackEnded).then_some(())?;
        let start = chain.frames().next()?.sp;
        let mut outermost = chain.frames().rev();
        let (caller, dispatcher) = (outermost.next()?, outermost.next()?);
        (caller.sp.wrapping_sub(start) > stack.len() as u64).then_some(())?;
        let places = (0..MOST_ARGUMENT_BYTES).step_by(16);
        let mut calls = places.filter_map(|distance| {
            let address = dispatcher.sp.checked_add(distance)?;
            let offset = usize::try_from(address.checked_sub(start)?).ok()?;
            WindowsCall::read(address, stack.get(offset..)?)
        });
        calls.find(|it| (it.registers().ip(), it.sp()) == (caller.address, caller.sp))
    }

    pub fn sp(&self) -> u64 {
        self.registers().sp()
    }

    /// For unwinding the Windows stack, whose first frame is the last of the chain so far.
    pub fn registers(&self) -> Registers {
        let mut registers = Registers::from_ip_and_sp(Arch::X86_64, 0, 0);
        for ((number, _), value) in SAVED.into_iter().zip(self.values) {
            registers.set(number, Some(value));
        }
        registers.set(MACHINE.ip, Some(registers.ip().wrapping_sub(1)));
        registers
    }
}
