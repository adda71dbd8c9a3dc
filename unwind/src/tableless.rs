//! Steps over a frame for which no module has a rule: generated code, as a rule.
//!
//! The frame pointer is the last resort. If the function keeps none, the register still points to
//! some outer frame, and the walk goes on to the entry point with callers left out. Their return
//! addresses then lie in the part of the stack that the step passed over, so that part is searched.

use frameperf_symbols::Arch;

use crate::checked::checked_step;
use crate::code::{Code, Landing};
use crate::failure::Failure;
use crate::generated::{Generated, Method};
use crate::luajit::LuaJit;
use crate::registers::Registers;
use crate::rule::Rule;
use crate::stack::Stack;
use crate::stepper;

/// So many words of a frame are searched for return addresses.
const MOST_WORDS: usize = 512;
/// A link register further than this from the instruction is taken to be another function's.
const NEARBY: u64 = 4096;

pub(crate) struct Frame {
    pub address: u64,
    pub is_interrupted: bool,
    pub keeps_frame_pointer: bool,
    pub generated: Generated,
}

pub(crate) enum Step {
    Exact,
    ByFramePointer {
        is_doubtful: bool,
    },
    /// With the reason why a rule could not be applied, if there was a rule.
    Failed(Option<Failure>),
}

impl Frame {
    /// Turns `registers` into the caller's, or leaves them as they are.
    pub fn step(
        &self,
        code: &mut Code,
        luajit: &mut LuaJit,
        registers: &mut Registers,
        stack: &Stack,
    ) -> Step {
        let mut failure = None;
        if let Generated::Read(piece) = &self.generated
            && (self.is_interrupted || !self.keeps_frame_pointer)
        {
            let methods = [Method::Table, Method::ToReturn, Method::FromPrologue].into_iter();
            for rule in methods.filter_map(|by| piece.rule(self.address, self.is_interrupted, by)) {
                match checked_step(code, &rule, self.is_interrupted, registers, stack) {
                    Ok(Some(caller)) => {
                        *registers = caller;
                        return Step::Exact;
                    }
                    Ok(None) => {}
                    Err(reason) => failure = failure.or(Some(reason)),
                }
            }
        }
        let is_generated = !matches!(self.generated, Generated::No);
        if is_generated && !self.keeps_frame_pointer && luajit.step_in_trace(code, registers, stack)
        {
            return Step::Exact;
        }
        if let Generated::Read(piece) = &self.generated
            && self.is_interrupted
            && piece.seems_frameless(self.address, registers.sp())
            && let rule = Rule::bare(registers.machine(), 8)
            && let Ok(Some(caller)) = checked_step(code, &rule, true, registers, stack)
        {
            *registers = caller;
            return Step::Exact;
        }
        let Some(caller) = by_frame_pointer(registers, stack) else {
            return Step::Failed(failure);
        };
        let is_doubtful =
            !self.keeps_frame_pointer && self.passes_caller(code, registers, &caller, stack);
        *registers = caller;
        Step::ByFramePointer { is_doubtful }
    }

    /// Native calls leave their return addresses all over a frame's unused slots. So those count
    /// only where a function with no frame of its own has its caller's.
    fn passes_caller(
        &self,
        code: &mut Code,
        callee: &Registers,
        caller: &Registers,
        stack: &Stack,
    ) -> bool {
        let (machine, arch) = (callee.machine(), callee.arch());
        let link = machine.link.and_then(|number| callee.get(number));
        if let Some(link) = link.map(|it| it & stack.code_mask)
            && self.is_interrupted
            && link != caller.ip()
            && link.abs_diff(callee.ip()) > NEARBY
            && code.landing(arch, link) != Landing::Stray
        {
            return true;
        }
        let word = machine.word_size;
        let record = caller.sp() - 2 * u64::from(word);
        let slots = (callee.sp()..record).step_by(word.into()).take(MOST_WORDS);
        // At a call the stack is aligned, so the smallest frame has a word of padding.
        let own_slot = usize::from(!self.is_interrupted);
        slots.enumerate().any(|(index, slot)| {
            let value = stack.read(slot, word).unwrap_or(0) & stack.code_mask;
            match code.landing(arch, value) {
                Landing::AfterGeneratedCall => true,
                Landing::AfterModuleCall => index == own_slot,
                Landing::Stray | Landing::Unknown => false,
            }
        })
    }
}

/// Whether `rule` gives a return address that is none.
pub(crate) fn goes_astray(
    code: &mut Code,
    rule: &Rule,
    is_interrupted: bool,
    registers: &Registers,
    stack: &Stack,
) -> bool {
    let mut caller = registers.clone();
    registers.arch() == Arch::X86_64
        && stepper::step(rule, is_interrupted, &mut caller, stack).is_ok()
        && code.landing(caller.arch(), caller.ip()) == Landing::Stray
        // No call precedes a signal's trampoline either. The next step checks addresses in modules.
        && !matches!(code.locate(caller.ip()), Some((Some(_), _)))
}

/// Assumes that the frame pointer leads to the caller's one, with the return address above it.
fn by_frame_pointer(registers: &Registers, stack: &Stack) -> Option<Registers> {
    let machine = registers.machine();
    let word = u64::from(machine.word_size);
    let record = registers.get(machine.fp)?;
    // Compilers for 32-bit ARM agree on no layout.
    if registers.arch() == Arch::Arm || record < registers.sp() || record % word != 0 {
        return None;
    }
    let sp = record.checked_add(2 * word)?;
    let fp = stack.read(record, machine.word_size)?;
    let ip = stack.read(record + word, machine.word_size)?;
    let mut caller = registers.clone();
    caller.reset(ip & stack.code_mask, sp & machine.pointer_mask, fp);
    (caller.sp() == sp).then_some(caller)
}
