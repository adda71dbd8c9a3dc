//! Registers and stack slots along one path, in terms of the registers at the path's start.

use super::instruction::Effect;
use crate::machine::Machine;
use crate::rule::{Cfa, FrameKind, Recovery, Rule};

/// The first value of register `base`, plus `offset`.
#[derive(Clone, Copy, PartialEq)]
struct Sum {
    base: u8,
    offset: i64,
}

#[derive(Clone, Copy, PartialEq)]
enum Value {
    Is(Sum),
    /// What memory held at the path's start.
    At(Sum),
    Unknown,
}

impl Value {
    fn first(base: u8) -> Value {
        Value::Is(Sum { base, offset: 0 })
    }
}

#[derive(Clone)]
pub(super) struct State {
    machine: &'static Machine,
    registers: Vec<Value>,
    stored: Vec<(Sum, Value)>,
    /// The stack pointer at each call.
    calls: Vec<Sum>,
}

impl State {
    pub fn new(machine: &'static Machine) -> State {
        State {
            machine,
            registers: (0..machine.register_count).map(Value::first).collect(),
            stored: Vec::new(),
            calls: Vec::new(),
        }
    }

    pub fn apply(&mut self, effect: Effect) {
        let sp = self.machine.sp;
        let (number, value) = match effect {
            Effect::Add { to, from, offset } => (to, self.sum(from, offset).map(Value::Is)),
            Effect::Clobber(number) => (number, None),
            Effect::Load(number, offset) => (number, self.sum(sp, offset).map(|at| self.load(at))),
            Effect::Store(number, offset) => {
                if let Some(at) = self.sum(sp, offset) {
                    self.stored.retain(|(other, _)| *other != at);
                    self.stored.push((at, self.registers[usize::from(number)]));
                }
                return;
            }
        };
        self.registers[usize::from(number)] = value.unwrap_or(Value::Unknown);
    }

    pub fn call(&mut self) {
        self.calls.extend(self.sum(self.machine.sp, 0));
        if let Some(link) = self.machine.link {
            self.apply(Effect::Clobber(link));
        }
    }

    /// The rule for the path's start, given that it has reached a return.
    pub fn rule_at_start(&self) -> Option<Rule> {
        let machine = self.machine;
        let cfa = self.sum(machine.sp, self.machine.pushed_by_call())?;
        // A path can run past a call that never returns, into the next function. That shows as a
        // misaligned stack at the call, or as a lost link register.
        let is_misaligned = |sp: &Sum| {
            sp.base == cfa.base && (cfa.offset - sp.offset) % machine.call_alignment != 0
        };
        if self.calls.iter().any(is_misaligned) {
            return None;
        }
        self.rule_giving(cfa, |number| self.registers[usize::from(number)])
    }

    /// The rule for the path's start, given that `rule` holds at its end.
    pub fn rule_through(&self, rule: &Rule) -> Option<Rule> {
        let (true, &Cfa::Register { number, offset }) = (rule.is_plain(self.machine), &rule.cfa)
        else {
            return None;
        };
        let cfa = self.sum(number, offset)?;
        self.rule_giving(cfa, |number| match rule.recovery(number) {
            None => self.registers[usize::from(number)],
            Some(&Recovery::InRegister(other)) => self.registers[usize::from(other)],
            Some(&Recovery::AtCfa(offset)) => self.load(Sum {
                offset: cfa.offset.wrapping_add(offset),
                ..cfa
            }),
            Some(_) => Value::Unknown,
        })
    }

    /// `in_caller` gives the caller's value of a register.
    fn rule_giving(&self, cfa: Sum, in_caller: impl Fn(u8) -> Value) -> Option<Rule> {
        let machine = self.machine;
        // Any other base is a change of stacks, as in `longjmp`.
        if !machine.frame_bases.contains(&cfa.base)
            || (cfa.base == machine.sp && cfa.offset < self.machine.pushed_by_call())
        {
            return None;
        }
        self.rule_with(cfa.base, cfa.offset, |number| match in_caller(number) {
            value if value == Value::first(number) => None,
            Value::At(at) if at.base == cfa.base => {
                Some(Recovery::AtCfa(at.offset.wrapping_sub(cfa.offset)))
            }
            Value::Is(Sum { base, offset: 0 }) if machine.link.is_some() => {
                Some(Recovery::InRegister(base))
            }
            _ => Some(Recovery::Undefined),
        })
    }

    /// The rule for the path's end, given that it began at a function's start.
    pub fn rule_here(&self) -> Option<Rule> {
        let machine = self.machine;
        let cfa = self.machine.pushed_by_call();
        let (base, value) = machine.frame_bases.iter().find_map(|&number| {
            let value = self.sum(number, 0).filter(|sum| sum.base == machine.sp)?;
            Some((number, value))
        })?;
        self.rule_with(base, cfa - value.offset, |number| {
            let first = Value::first(number);
            let is_saved = |(at, value): &&(Sum, Value)| *value == first && at.base == machine.sp;
            match self.stored.iter().find(is_saved) {
                Some((at, _)) => Some(Recovery::AtCfa(at.offset - cfa)),
                None if self.registers[usize::from(number)] == first => None,
                None => Some(Recovery::Undefined),
            }
        })
    }

    /// From the stack pointer to the CFA, given that the path began at a function's start.
    pub fn frame_size(&self) -> Option<i64> {
        let sp = self.machine.sp;
        let now = self.sum(sp, 0).filter(|sum| sum.base == sp)?;
        self.machine.pushed_by_call().checked_sub(now.offset)
    }

    /// `recovery` gives `None` for a register that keeps its value.
    fn rule_with(
        &self,
        number: u8,
        offset: i64,
        recovery: impl Fn(u8) -> Option<Recovery>,
    ) -> Option<Rule> {
        let machine = self.machine;
        let mut rule = Rule {
            kind: FrameKind::Inferred,
            cfa: Cfa::Register { number, offset },
            ..Rule::bare(machine, 0)
        };
        let numbers = machine.preserved.clone().chain(machine.link);
        rule.recoveries
            .extend(numbers.filter_map(|number| Some((number, recovery(number)?))));
        // Losing this one shows a path that was misread.
        let vital = machine.link.unwrap_or(machine.fp);
        (rule.recovery(vital) != Some(&Recovery::Undefined)).then_some(rule)
    }

    fn sum(&self, number: u8, more: i64) -> Option<Sum> {
        match self.registers[usize::from(number)] {
            Value::Is(Sum { base, offset }) => Some(Sum {
                base,
                offset: offset.wrapping_add(more),
            }),
            _ => None,
        }
    }

    fn load(&self, at: Sum) -> Value {
        let stored = self.stored.iter().find(|(other, _)| *other == at);
        stored.map_or(Value::At(at), |(_, value)| *value)
    }
}
