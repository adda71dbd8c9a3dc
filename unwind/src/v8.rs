//! Keeps a JavaScript function on the stack after V8 has thrown its optimised code away.
//!
//! With `--interpreted-frames-native-stack`, each function has a copy of the interpreter's entry,
//! which carries its name. But a function that is deoptimised goes on in the original. That
//! typically happens to the very code that makes a frame late: it runs seldom, and has a long loop.
//! Its frame still holds the function's object, by which an earlier sample tells its code.

use rustc_hash::FxHashMap;

use crate::module::Module;
use crate::registers::Registers;
use crate::stack::Stack;

const INTERPRETER: &[u8] = b"Builtins_InterpreterEntryTrampoline";
/// How far below the frame pointer the function's object lies.
const FUNCTION_SLOT: u64 = 16;
const MOST_FRAMES: usize = 4096;

#[derive(Default)]
pub(crate) struct V8 {
    /// An address in generated code, by the frame pointer and the function's object.
    frames: FxHashMap<(u64, u64), u64>,
}

impl V8 {
    /// `callee` are the registers of generated code at `address`.
    pub fn learn(&mut self, address: u64, callee: &Registers, caller: &Registers, stack: &Stack) {
        // In its first and last instructions, a function still has its caller's frame pointer.
        if let Some(frame) =
            frame_of(callee, stack).filter(|it| it.0.wrapping_add(16) == caller.sp())
        {
            if self.frames.len() >= MOST_FRAMES {
                self.frames.clear();
            }
            self.frames.insert(frame, address);
        }
    }

    /// What to show in place of the code at `offset`, if that is the interpreter's entry.
    pub fn function_in(
        &self,
        module: &Module,
        offset: u64,
        registers: &Registers,
        stack: &Stack,
    ) -> Option<u64> {
        let address = *self.frames.get(&frame_of(registers, stack)?)?;
        let binary = module.binary();
        let symbol = binary.symbols().find(binary.address_of_offset(offset)?)?;
        (symbol.name == INTERPRETER).then_some(address)
    }
}

/// V8 sets the lowest bit of a pointer to an object.
fn frame_of(registers: &Registers, stack: &Stack) -> Option<(u64, u64)> {
    let fp = registers.get(registers.machine().fp)?;
    let function = stack.read(fp.checked_sub(FUNCTION_SLOT)?, 8)?;
    (function & 1 == 1).then_some((fp, function))
}
