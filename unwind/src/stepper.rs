//! The full stepper: applies any rule, to all registers, on any architecture.

use crate::expression::evaluate;
use crate::failure::Failure;
use crate::registers::Registers;
use crate::rule::{Cfa, FrameKind, Recovery, Rule};
use crate::stack::Stack;

/// Turns `registers` into the caller's, or leaves them as they are.
///
/// `is_interrupted` says that the frame may be at any instruction, and not just at a call.
pub(crate) fn step(
    rule: &Rule,
    is_interrupted: bool,
    registers: &mut Registers,
    stack: &Stack,
) -> Result<(), Failure> {
    let machine = registers.machine();
    let callee = &*registers;
    let value_of = |number| callee.get(number).ok_or(Failure::UnknownRegister);
    let cfa = match &rule.cfa {
        Cfa::Register { number, offset } => value_of(*number)?.wrapping_add_signed(*offset),
        Cfa::Expression(code) => evaluate(code, None, callee, stack)?,
    };
    let load = |number, address| match stack.read(address, machine.word_size) {
        Some(value) => Ok(value),
        // Compilers go on listing a register as saved after the epilogue has popped it.
        None if is_interrupted && address < callee.sp() && number != machine.ip => value_of(number),
        None => Err(Failure::NotCopied(address)),
    };

    let mut caller = callee.clone();
    caller.set(machine.sp, Some(cfa));
    let mut return_address = match machine.link {
        Some(_) => value_of(rule.return_column),
        None => Err(Failure::Invalid),
    };
    for &(number, ref recovery) in &rule.recoveries {
        let computed = |code| evaluate(code, Some(cfa), callee, stack);
        let value = match recovery {
            Recovery::Undefined => Err(Failure::UnknownRegister),
            Recovery::AtCfa(offset) => load(number, cfa.wrapping_add_signed(*offset)),
            Recovery::IsCfa(offset) => Ok(cfa.wrapping_add_signed(*offset)),
            Recovery::InRegister(other) => value_of(*other),
            Recovery::AtExpression(code) => match computed(code) {
                // GCC finds a realigned frame's registers through rbp, even once rbp is the caller's.
                Ok(at) if at >= cfa && is_interrupted && rule.kind == FrameKind::Call => {
                    value_of(number)
                }
                at => at.and_then(|at| load(number, at)),
            },
            Recovery::IsExpression(code) => computed(code),
        };
        if number == machine.sp {
            value?;
        } else if number == rule.return_column {
            return_address = value;
        }
        // Most registers are never needed, so a lost one is no failure yet.
        caller.set(number, value.ok());
    }
    caller.set(machine.ip, Some(return_address? & stack.code_mask));

    // A signal handler may run on a stack of its own, anywhere in memory.
    if rule.kind != FrameKind::Signal {
        // A function at a call has a frame; an interrupted one may have none, or be changing stacks.
        let is_stuck = (caller.sp(), caller.ip()) == (callee.sp(), callee.ip());
        // A rule that restores the stack pointer itself leads to another stack, as Wine's does.
        let may_descend = is_interrupted || rule.recovery(machine.sp).is_some();
        if is_stuck || (!may_descend && caller.sp() < callee.sp()) {
            return Err(Failure::Invalid);
        }
        if let Some(link) = machine.link {
            caller.set(link, None);
        }
    }
    *registers = caller;
    Ok(())
}
