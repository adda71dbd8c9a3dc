//! Finds the stack maps that run last before an instruction, and first after it.
//!
//! A check, such as of an index or for a request to suspend, is a branch to a slow path: a call
//! into the runtime, behind the method's last return. The map is that of the call, but tells as
//! well where the branch stands, also when it is not taken.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::code_info::{StackMap, instruction_unit};
use crate::arch::Arch;
use crate::disassembly::{Instruction, disassemble_bytes};

/// Any of the maps around an instruction are evidence, so a search may stop early.
const MOST_NEIGHBOURS: usize = 8;
const MOST_VISITED: usize = 4096;
/// Enough to save every register before the call.
const LONGEST_SLOW_PATH: usize = 96;

/// Stack maps, by their indexes.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Neighbours {
    /// That of a call to another method, which the instruction is.
    Call(usize),
    /// That of any other instruction that has one.
    Own(usize),
    /// Each of the first can run last before it, and each of the second first after it.
    Between(Vec<usize>, Vec<usize>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Plain,
    Branch,
    Jump,
    Return,
    CallsJava,
    CallsRuntime,
    /// A trap, or bytes that are no instruction.
    Stop,
}

struct Step {
    start: u64,
    end: u64,
    kind: Kind,
    target: Option<usize>,
    map: Option<usize>,
    /// The map of the exception handler that begins here.
    handler: Option<usize>,
    next: Vec<usize>,
    previous: Vec<usize>,
}

pub(super) struct MachineFlow(Vec<Step>);

impl MachineFlow {
    /// `None` if the maps do not fit the code.
    pub fn of(arch: Arch, code: &[u8], maps: &[StackMap]) -> Option<MachineFlow> {
        let Some(instructions) = disassemble_bytes(arch, code) else {
            return Some(Self::of_calls_alone(arch, maps));
        };
        let index_at = |offset| {
            let found = instructions.binary_search_by_key(&offset, |it| it.address);
            found.ok()
        };
        let steps = instructions.iter().enumerate().map(|(index, it)| {
            let before = index.checked_sub(1).map(|index| &instructions[index]);
            let kind = kind_of(it, before);
            Step {
                target: (it.target.and_then(index_at))
                    .filter(|_| matches!(kind, Kind::Branch | Kind::Jump)),
                ..Step::new(it.address, it.address + u64::from(it.size), kind)
            }
        });
        let mut steps = Vec::from_iter(steps);
        for (index, map) in maps.iter().enumerate() {
            if map.is_handler {
                steps[index_at(map.offset)?].handler = Some(index);
            } else if map.offset > 0 {
                let ending = steps.binary_search_by_key(&map.offset, |it| it.end).ok()?;
                steps[ending].map.get_or_insert(index);
            }
        }
        let mut flow = MachineFlow(steps);
        flow.link();
        Some(flow)
    }

    /// For code that cannot be decoded. A caller's address lies just before its map.
    fn of_calls_alone(arch: Arch, maps: &[StackMap]) -> MachineFlow {
        let calls = maps.iter().enumerate().filter(|it| !it.1.is_handler);
        let steps = calls.map(|(index, map)| {
            let start = map.offset.saturating_sub(instruction_unit(arch));
            Step {
                map: Some(index),
                ..Step::new(start, map.offset, Kind::Stop)
            }
        });
        MachineFlow(steps.collect())
    }

    fn link(&mut self) {
        let slow_paths = self.start_of_slow_paths();
        let targets = FxHashSet::from_iter(self.0.iter().filter_map(|it| it.target));
        for index in 0..self.0.len() {
            let Step { kind, target, .. } = self.0[index];
            let slow = self
                .detour(index)
                .filter(|&to| index < slow_paths && to >= slow_paths);
            let check = slow.and_then(|start| self.map_of_slow_path(start));
            self.0[index].map = self.0[index].map.or(check);
            // A slow path that throws is followed by another one, which it never reaches.
            let throws =
                index >= slow_paths && kind == Kind::CallsRuntime && targets.contains(&(index + 1));
            for to in self
                .following(index)
                .filter(|_| !throws)
                .into_iter()
                .chain(target)
            {
                self.0[index].next.push(to);
                self.0[to].previous.push(index);
            }
        }
    }

    /// Where a check would go if it failed. One that ends a loop branches back if it passes.
    fn detour(&self, index: usize) -> Option<usize> {
        let step = Some(&self.0[index]).filter(|it| it.kind == Kind::Branch)?;
        match step.target? {
            target if target > index => Some(target),
            _ => (self.0.get(index + 1).filter(|it| it.kind == Kind::Jump))?.target,
        }
    }

    fn following(&self, index: usize) -> Option<usize> {
        let goes_on = !matches!(self.0[index].kind, Kind::Jump | Kind::Return | Kind::Stop);
        (goes_on && index + 1 < self.0.len()).then_some(index + 1)
    }

    /// Constants lie behind the code, and may look like a return, so only what is reached counts.
    fn start_of_slow_paths(&self) -> usize {
        let is_entry =
            |&index: &usize| index == 0 || self.0[index].handler.or(self.0[index].map).is_some();
        let mut pending = Vec::from_iter((0..self.0.len()).filter(is_entry));
        let (mut is_reached, mut last_return) = (vec![false; self.0.len()], None);
        let last_map = self.0.iter().rposition(|it| it.map.is_some());
        while let Some(index) = pending.pop() {
            let step = &self.0[index];
            if !std::mem::replace(&mut is_reached[index], true) {
                last_return = last_return.max((step.kind == Kind::Return).then_some(index));
                // The last slow path may throw, and have the constants right behind it.
                let may_end = step.kind == Kind::CallsRuntime && Some(index) == last_map;
                pending.extend(self.following(index).filter(|_| !may_end));
                pending.extend(step.target);
            }
        }
        last_return.map_or(self.0.len(), |it| it + 1)
    }

    fn map_of_slow_path(&self, start: usize) -> Option<usize> {
        let mut steps = self.0[start..].iter().take(LONGEST_SLOW_PATH);
        let call = steps.find(|it| it.kind != Kind::Plain || it.map.is_some())?;
        call.map.filter(|_| call.kind == Kind::CallsRuntime)
    }

    pub fn around(&self, offset: u64) -> Option<Neighbours> {
        let index = self.0.partition_point(|it| it.end <= offset);
        let step = self.0.get(index).filter(|it| it.start <= offset)?;
        if let Some(map) = step.map {
            return Some(match step.kind {
                Kind::CallsJava => Neighbours::Call(map),
                _ => Neighbours::Own(map),
            });
        }
        let mut before = self.nearest(index, |it| &it.previous, |it| it.map.or(it.handler));
        before.extend(step.handler);
        let after = self.nearest(index, |it| &it.next, |it| it.map);
        Some(Neighbours::Between(before, after))
    }

    fn nearest(
        &self,
        start: usize,
        edges: impl Fn(&Step) -> &Vec<usize>,
        map_of: impl Fn(&Step) -> Option<usize>,
    ) -> Vec<usize> {
        let (mut pending, mut seen) = (VecDeque::from([start]), FxHashSet::default());
        let mut maps = Vec::new();
        while let Some(index) = pending.pop_front()
            && maps.len() < MOST_NEIGHBOURS
            && seen.len() < MOST_VISITED
        {
            for &other in edges(&self.0[index]).iter().filter(|&&it| seen.insert(it)) {
                match map_of(&self.0[other]) {
                    Some(map) if maps.contains(&map) => {}
                    Some(map) => maps.push(map),
                    None => pending.push_back(other),
                }
            }
        }
        maps.truncate(MOST_NEIGHBOURS);
        maps
    }
}

impl Step {
    fn new(start: u64, end: u64, kind: Kind) -> Step {
        Step {
            start,
            end,
            kind,
            target: None,
            map: None,
            handler: None,
            next: Vec::new(),
            previous: Vec::new(),
        }
    }
}

/// The runtime is called through the thread's register, or on arm64 through a stub that does so.
fn kind_of(instruction: &Instruction, before: Option<&Instruction>) -> Kind {
    let text = &instruction.text;
    match text.split(' ').next().unwrap_or_default() {
        "ret" => Kind::Return,
        "jmp" | "b" | "br" => Kind::Jump,
        "call" if text.contains("gs:") || text.contains("fs:") => Kind::CallsRuntime,
        "blr" if before.is_some_and(|it| it.text.contains("[x19")) => Kind::CallsRuntime,
        "bl" => Kind::CallsRuntime,
        "call" | "blr" => Kind::CallsJava,
        "int3" | "ud2" | "brk" | "udf" | ".byte" | ".short" | ".word" => Kind::Stop,
        _ if instruction.target.is_some() => Kind::Branch,
        _ => Kind::Plain,
    }
}
