//! Applies a rule that may be wrong.

use crate::code::{Code, Landing};
use crate::failure::Failure;
use crate::registers::Registers;
use crate::rule::Rule;
use crate::stack::Stack;
use crate::stepper;

/// The caller's registers, if its return address comes right after a call.
pub(crate) fn checked_step(
    code: &mut Code,
    rule: &Rule,
    is_interrupted: bool,
    registers: &Registers,
    stack: &Stack,
) -> Result<Option<Registers>, Failure> {
    let mut caller = registers.clone();
    stepper::step(rule, is_interrupted, &mut caller, stack)?;
    Ok((code.landing(caller.arch(), caller.ip()) != Landing::Stray).then_some(caller))
}
