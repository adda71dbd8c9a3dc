//! Steps over ordinary frames by three registers, with a rule of a few bytes.
//!
//! All that is not a plain success goes to the full stepper, which alone says why a walk ends.

use frameperf_symbols::Arch;

use crate::machine::Machine;
use crate::registers::Registers;
use crate::rule::{Cfa, Recovery, Rule};
use crate::stack::Stack;

const WORD: u8 = 8;
/// No register is saved at the CFA itself, which lies in the caller's frame.
const NOT_SAVED: i16 = 0;

/// All sizes are counts of words.
#[derive(Clone, Copy)]
pub(crate) struct QuickRule {
    is_from_fp: bool,
    cfa: i16,
    fp_slot: i16,
    return_slot: i16,
}

impl QuickRule {
    /// `None` unless this form loses nothing about the three registers.
    pub fn of(arch: Arch, rule: &Rule) -> Option<QuickRule> {
        let machine = Machine::of(arch);
        let Cfa::Register { number, offset } = rule.cfa else {
            return None;
        };
        let words = |bytes: i64| {
            let word = i64::from(WORD);
            i16::try_from(bytes / word)
                .ok()
                .filter(|_| bytes % word == 0)
        };
        let slot = |number| match rule.recovery(number) {
            None => Some(NOT_SAVED),
            Some(&Recovery::AtCfa(offset)) => words(offset).filter(|&it| it != NOT_SAVED),
            Some(_) => None,
        };
        let quick = QuickRule {
            is_from_fp: number == machine.fp,
            cfa: words(offset)?,
            fp_slot: slot(machine.fp)?,
            return_slot: slot(machine.return_column())?,
        };
        let is_exact = machine.word_size == WORD
            && rule.is_plain(machine)
            && (quick.is_from_fp || number == machine.sp)
            && (quick.return_slot != NOT_SAVED || machine.link.is_some());
        is_exact.then_some(quick)
    }

    /// Turns `registers` into the caller's, of which only three are then known, or leaves them.
    #[inline]
    pub fn step(self, registers: &mut Registers, stack: &Stack) -> Option<()> {
        let machine = registers.machine();
        let above = |base: u64, words| base.wrapping_add_signed(i64::from(words) * i64::from(WORD));
        let (sp, fp) = (registers.sp(), registers.get(machine.fp)?);
        let cfa = above(if self.is_from_fp { fp } else { sp }, self.cfa) & stack.pointer_mask;
        let saved = |slot, number| match slot {
            NOT_SAVED => registers.get(number),
            _ => stack.read(above(cfa, slot), WORD),
        };
        let ip = saved(self.return_slot, machine.return_column())? & stack.code_mask;
        let fp = saved(self.fp_slot, machine.fp)?;
        if cfa < sp || (cfa, ip) == (sp, registers.ip()) {
            return None;
        }
        registers.reset(ip, cfa, fp);
        Some(())
    }
}
