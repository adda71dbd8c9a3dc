//! LuaJIT on x86-64.
//!
//! One table entry covers its whole interpreter, and assumes the frame that `lua_pcall` sets up.
//! It is wrong in the helpers that the interpreter calls, such as `floor`, which have no frame. And
//! compiled traces run in that same frame, enlarged by an amount that only LuaJIT knows.

use frameperf_symbols::Arch;
use rustc_hash::FxHashMap;

use crate::checked::checked_step;
use crate::code::{Code, Landing};
use crate::machine::Machine;
use crate::module::Module;
use crate::registers::Registers;
use crate::rule::{Cfa, Recovery, Rule};
use crate::stack::Stack;
use crate::table::Context;

const MACHINE: &Machine = &Machine::X86_64;
const FRAME_SIZE: i64 = 80;
/// rbp, rbx, r15 and r14, each with its distance from the CFA.
const SAVED: [(u8, i64); 4] = [(6, -16), (3, -24), (15, -32), (14, -40)];
/// A trace saves two more registers, and has at most 256 spill slots of four bytes.
const LARGEST_FRAME: i64 = FRAME_SIZE + 16 + 1024;
/// These end with a jump into the interpreter.
const TAIL_CALLERS: [&[u8]; 2] = [b"lua_call", b"lua_resume"];

#[derive(Default)]
pub(crate) struct LuaJit {
    /// By module and place, whether a call enters the interpreter.
    calls: FxHashMap<(u32, u64), bool>,
}

impl LuaJit {
    /// Compilers push registers in another order.
    #[inline]
    pub fn is_interpreter(rule: &Rule) -> bool {
        let (number, offset) = (MACHINE.sp, FRAME_SIZE);
        let is_saved = |&(number, at)| rule.recovery(number) == Some(&Recovery::AtCfa(at));
        rule.cfa == Cfa::Register { number, offset } && SAVED.iter().all(is_saved)
    }

    /// Steps, and says so, only where the interpreter's table is wrong.
    #[cold]
    pub fn step_in_interpreter(
        &mut self,
        code: &mut Code,
        is_interrupted: bool,
        registers: &mut Registers,
        stack: &Stack,
    ) -> bool {
        // The interpreter keeps the stack aligned, so a further word is a helper's return address.
        if is_interrupted
            && registers.sp() % 16 == 8
            && let Ok(Some(caller)) =
                checked_step(code, &Rule::bare(MACHINE, 8), true, registers, stack)
        {
            *registers = caller;
            return true;
        }
        // On its way out of a trace, it still has the trace's frame.
        let by_table = checked_step(code, &frame(FRAME_SIZE), is_interrupted, registers, stack);
        matches!(by_table, Ok(None)) && self.step_in_trace(code, registers, stack)
    }

    /// Steps if the nearest return address above is that of a call into the interpreter.
    pub fn step_in_trace(
        &mut self,
        code: &mut Code,
        registers: &mut Registers,
        stack: &Stack,
    ) -> bool {
        if registers.arch() != Arch::X86_64 {
            return false;
        }
        let sp = registers.sp();
        let sizes = (FRAME_SIZE + (sp % 16) as i64..=LARGEST_FRAME).step_by(16);
        let mut slots =
            sizes.map_while(|size| Some((size, stack.read(sp.wrapping_add_signed(size - 8), 8)?)));
        let nearest = slots.find(|&(_, value)| code.landing(Arch::X86_64, value) != Landing::Stray);
        let Some((size, return_address)) = nearest else {
            return false;
        };
        if let Some((Some(module), offset)) = code.locate(return_address - 1)
            && code.landing(Arch::X86_64, return_address) == Landing::AfterModuleCall
            && *(self.calls.entry((module.id, offset)))
                .or_insert_with(|| enters(module, offset).is_some())
            && let Ok(Some(caller)) = checked_step(code, &frame(size), false, registers, stack)
        {
            *registers = caller;
            return true;
        }
        false
    }
}

fn frame(size: i64) -> Rule {
    let mut rule = Rule::bare(MACHINE, size);
    (rule.recoveries).extend(SAVED.map(|(number, at)| (number, Recovery::AtCfa(at))));
    rule
}

/// `Some` if the call whose last byte is at `offset` in the file leads into the interpreter.
fn enters(module: &Module, offset: u64) -> Option<()> {
    const DIRECT_CALL: u8 = 0xe8;
    let binary = module.binary();
    let next = binary.address_of_offset(offset)?.checked_add(1)?;
    let &[DIRECT_CALL, a, b, c, d] = binary.read(next.checked_sub(5)?, 5)? else {
        return None;
    };
    let distance = i64::from(i32::from_le_bytes([a, b, c, d]));
    let mut rule = Rule::bare(MACHINE, 0);
    let target = offset.wrapping_add_signed(distance + 1);
    let is_direct = (module.find_rule(target, false, &mut Context::new(), &mut rule))
        .is_some_and(|()| LuaJit::is_interpreter(&rule));
    let is_tail_caller = || {
        // This spares every other binary the loading of its symbols.
        memchr::memmem::find(&binary.section(".dynstr")?.data, b"lua_")?;
        let name = binary
            .symbols()
            .find(next.wrapping_add_signed(distance))?
            .name;
        Some(TAIL_CALLERS.contains(&name.strip_suffix(b"@plt").unwrap_or(name)))
    };
    (is_direct || is_tail_caller()?).then_some(())
}
