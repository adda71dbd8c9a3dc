//! Rules for the code of 64-bit Windows, from framehop.
//!
//! framehop steps over a frame, and has no rule to give. So it steps over a made-up frame, in
//! which each value tells where it came from, and the rule is read off the result. That rule is
//! cached and applied like any other, so a stack can pass between Windows and Linux code.

use std::ops::Range;

use framehop::x86_64::{CacheX86_64, Reg, UnwindRegsX86_64, UnwinderX86_64};
use framehop::{FrameAddress, Module, ModuleSectionInfo, Unwinder};
use frameperf_symbols::{Binary, PeFunction, PeFunctions};

use crate::inference;
use crate::machine::Machine;
use crate::rule::{Cfa, FrameKind, Recovery, Rule};

const MACHINE: &Machine = &Machine::X86_64;
/// In the order of their DWARF numbers.
#[rustfmt::skip]
const REGISTERS: [Reg; 16] = [
    Reg::RAX, Reg::RDX, Reg::RCX, Reg::RBX, Reg::RSI, Reg::RDI, Reg::RBP, Reg::RSP,
    Reg::R8, Reg::R9, Reg::R10, Reg::R11, Reg::R12, Reg::R13, Reg::R14, Reg::R15,
];
/// The functions of `ntdll.dll` in which a thread starts: first the loader's, then its own.
const ENTRIES: [&[u8]; 2] = [b"LdrInitializeThunk", b"RtlUserThreadStart"];

const RETURN: u8 = 0xc3;
const NO_OPERATION: u8 = 0x90;

/// `address` is that of an interrupted instruction, or lies in a call.
pub(crate) fn rule(
    binary: &Binary,
    functions: PeFunctions,
    address: u64,
    is_interrupted: bool,
) -> Option<Rule> {
    if is_entry(binary, address) {
        return Some(Rule::entry(MACHINE));
    }
    let Some(function) = functions.at(address) else {
        // Windows' rules allow this only for code that leaves the stack alone. Assembly breaks them.
        let next = address + u64::from(!is_interrupted);
        let followed = inference::rule_ahead(binary, next, !is_interrupted, |_| None);
        return followed.or(Some(Rule {
            kind: FrameKind::Inferred,
            ..Rule::bare(MACHINE, 8)
        }));
    };
    // framehop takes every jump for the end of an epilogue, so it is shown only real epilogues.
    let epilogue = is_interrupted.then(|| epilogue_at(binary, functions, address));
    let code = epilogue.flatten().unwrap_or_else(|| vec![NO_OPERATION]);
    let sections = Sections::new(binary, functions, function, address, &code)?;
    read_rule(sections, address)
}

fn is_entry(binary: &Binary, address: u64) -> bool {
    // The first test spares every other image the loading of its symbols.
    binary.is_ntdll()
        && (binary.symbols().find(address)).is_some_and(|it| ENTRIES.contains(&it.name))
}

/// The rest of the epilogue, as pops and a plain return, if the frame is already being taken down.
/// Up to the instruction that moves the stack pointer, the rule of the body holds.
fn epilogue_at(binary: &Binary, functions: PeFunctions, address: u64) -> Option<Vec<u8>> {
    let code = binary.read_to_end(address)?;
    let mut rest = code;
    while let [0x58..=0x5f, after @ ..] | [0x41, 0x58..=0x5f, after @ ..] = rest {
        rest = after;
    }
    let pops = &code[..code.len() - rest.len()];
    let leaves_function = |length: u64, distance: i64| {
        let target = (address + pops.len() as u64 + length).wrapping_add_signed(distance);
        let entry = functions.at(target);
        entry.is_none_or(|it| it.extent.start == target && functions.starts_function(&it))
    };
    let is_end = match *rest {
        [0xc2 | RETURN, ..] | [0xf2 | 0xf3, RETURN, ..] => true,
        [0xeb, distance, ..] => leaves_function(2, (distance as i8).into()),
        [0xe9, a, b, c, d, ..] => leaves_function(5, i32::from_le_bytes([a, b, c, d]).into()),
        // A needless prefix tells a tail call from the jump of a `switch`.
        [0x48..=0x4f, 0xff, operand, ..] => operand >> 3 & 7 == 4,
        [0xff, 0x25, ..] => true,
        _ => false,
    };
    is_end.then(|| [pops, &[RETURN]].concat())
}

/// An image that holds just what one step reads. Where framehop misses something it follows the
/// frame pointer without a word, or panics, so all of it is checked first.
struct Sections<'a> {
    entry: [u8; 12],
    code: (u64, &'a [u8]),
    unwind_info: (u64, &'a [u8]),
}

impl<'a> Sections<'a> {
    fn new(
        binary: &'a Binary,
        functions: PeFunctions,
        function: PeFunction,
        address: u64,
        code: &'a [u8],
    ) -> Option<Sections<'a>> {
        let end = address + code.len() as u64;
        let mut entry = [0; 12];
        let fields = [function.extent.start, end, function.unwind_info];
        for (bytes, field) in entry.chunks_exact_mut(4).zip(fields) {
            bytes.copy_from_slice(&u32::try_from(field).ok()?.to_le_bytes());
        }
        let chain = functions.chain(function)?;
        let first = chain.iter().map(|it| it.unwind_info).min()?;
        let infos = binary.read_to_end(first)?;
        let infos_end = u32::try_from(first + infos.len() as u64).ok()?;
        let has_all = chain.iter().all(|it| it.unwind_info < infos_end.into());
        has_all.then_some(Sections {
            entry,
            code: (address, code),
            unwind_info: (first, infos),
        })
    }

    fn find(&self, name: &[u8]) -> Option<(u64, &[u8])> {
        match name {
            b".pdata" => Some((0, &self.entry)),
            b".text" => Some(self.code),
            b".xdata" => Some(self.unwind_info),
            _ => None,
        }
    }
}

impl<'s> ModuleSectionInfo<&'s [u8]> for &'s Sections<'_> {
    fn base_svma(&self) -> u64 {
        0
    }

    fn section_svma_range(&mut self, name: &[u8]) -> Option<Range<u64>> {
        let (start, bytes) = self.find(name)?;
        Some(start..start + bytes.len() as u64)
    }

    fn section_data(&mut self, name: &[u8]) -> Option<&'s [u8]> {
        Some(Sections::find(self, name)?.1)
    }
}

/// A value of the made-up frame: a register plus an offset, read through this many pointers.
#[derive(Clone, Copy, PartialEq)]
struct Origin {
    register: u8,
    offset: i64,
    loads: u64,
}

impl Origin {
    const LOAD: u64 = 1 << 52;
    const REGISTER: u64 = 1 << 46;
    const NO_OFFSET: u64 = Origin::REGISTER / 2;

    fn value_of(register: u8) -> u64 {
        u64::from(register) * Origin::REGISTER + Origin::NO_OFFSET
    }

    fn of(value: u64) -> Origin {
        Origin {
            register: (value % Origin::LOAD / Origin::REGISTER) as u8,
            offset: (value % Origin::REGISTER) as i64 - Origin::NO_OFFSET as i64,
            loads: value / Origin::LOAD,
        }
    }
}

fn read_rule(sections: Sections, address: u64) -> Option<Rule> {
    let mut unwinder: UnwinderX86_64<&[u8]> = UnwinderX86_64::new();
    unwinder.add_module(Module::new(String::new(), 0..1 << 32, 0, &sections));
    let mut registers = UnwindRegsX86_64::new(address, 0, 0);
    for (number, register) in (0..).zip(REGISTERS) {
        registers.set(register, Origin::value_of(number));
    }
    // A damaged table may load a register through itself without end.
    let mut load = |at: u64| Ok(at % Origin::LOAD + (at / Origin::LOAD + 1).min(2) * Origin::LOAD);
    let place = FrameAddress::InstructionPointer(address);
    let stepped = unwinder.unwind_frame(place, &mut registers, &mut CacheX86_64::new(), &mut load);
    let return_address = Some(Origin::of(stepped.ok()??)).filter(|it| it.loads == 1)?;

    let (base, cfa) = (return_address.register, return_address.offset + 8);
    let mut rule = Rule {
        cfa: Cfa::Register {
            number: base,
            offset: cfa,
        },
        ..Rule::bare(MACHINE, 0)
    };
    for (number, register) in (0..).zip(REGISTERS) {
        let value = registers.get(register);
        let recovery = match Origin::of(value) {
            it if it.loads == 1 && it.register == base => Recovery::AtCfa(it.offset - cfa),
            it if it.loads == 0 && (number == MACHINE.sp || value == Origin::value_of(number)) => {
                continue;
            }
            _ => Recovery::Undefined,
        };
        // The frame that an exception pushes holds the stack pointer too, and follows no call.
        if number == MACHINE.sp {
            rule.kind = FrameKind::Signal;
        }
        rule.recoveries.push((number, recovery));
    }
    Some(rule)
}
