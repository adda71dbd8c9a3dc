//! Works out a rule from the instructions, for code that no table covers (the C runtime's stubs,
//! hand-written assembly, all of musl) and for places where ARM's tables do not hold. It also
//! finds a frame's size, where a table needs a frame pointer that is not known.
//!
//! It follows the code with symbolic values for the registers, from the address onward to a return
//! or to a call that has a rule, or else from the function's start to the address. An instruction
//! that is not understood ends the path. The unwinder accepts the result only if a call precedes
//! the return address that it gives.

mod arm;
mod arm64;
mod instruction;
mod state;
mod x86;
mod x86_length;

use std::ops::ControlFlow::{self, Break, Continue};
use std::ops::Range;

use frameperf_symbols::{Arch, Binary};
use rustc_hash::{FxHashMap, FxHashSet};

use self::instruction::{Effect, Flow, Instruction};
use crate::machine::Machine;
use crate::rule::{Cfa, Rule};
pub(crate) use arm::looks_like_thumb;
use state::State;

const MOST_INSTRUCTIONS: usize = 4000;

/// Where a path stands, at some instruction.
#[derive(Clone, Copy, PartialEq)]
enum Moment {
    Before,
    /// Its effects are applied, and it is about to go on in this way.
    After(Flow),
}

/// Follows the code from `address`, the next instruction to run, to a return, or to a call for
/// which `table` has a rule. `is_after_call` says that it is a return address.
pub(crate) fn rule_ahead(
    binary: &Binary,
    address: u64,
    is_after_call: bool,
    mut table: impl FnMut(u64) -> Option<Rule>,
) -> Option<Rule> {
    let machine = Machine::of(binary.arch()?);
    let mut start = State::new(machine);
    if is_after_call {
        start.call();
    }
    explore(binary, address, start, |at, moment, state| match moment {
        Moment::After(Flow::Return) => Break(state.rule_at_start()),
        Moment::After(Flow::Indirect) if follows_epilogue(binary, at, machine) => {
            Break(state.rule_at_start())
        }
        Moment::After(Flow::Call | Flow::Switch) if machine.link.is_some() => match table(at) {
            Some(rule) => Break(state.rule_through(&rule)),
            None => Continue(()),
        },
        _ => Continue(()),
    })
}

/// Follows the code from the `start` of a function of this `size` to `address`.
pub(crate) fn rule_from_start(
    binary: &Binary,
    start: u64,
    size: u64,
    address: u64,
) -> Option<Rule> {
    let state = State::new(Machine::of(binary.arch()?));
    explore(binary, start, state, |at, _, state| match at {
        _ if at == address => Break(state.rule_here()),
        _ if at.wrapping_sub(start) > size => Break(None),
        _ => Continue(()),
    })
}

/// The distance from the stack pointer to the CFA, before the instruction at `address` runs.
/// The instructions fix it unless the function calls `alloca` or aligns its stack. `function`
/// starts with no frame.
pub(crate) fn frame_size(
    binary: &Binary,
    function: Option<Range<u64>>,
    address: u64,
    is_after_call: bool,
) -> Option<i64> {
    let machine = Machine::of(binary.arch()?);
    if let Some(function) = function
        && let Some(&size) = sizes_in(binary, machine, function)?.get(&address)
    {
        return Some(size);
    }
    // The way here leads through a jump table, or an instruction that is not understood.
    match rule_ahead(binary, address, is_after_call, |_| None)?.cfa {
        Cfa::Register { number, offset } if number == machine.sp => Some(offset),
        _ => None,
    }
}

/// The size at each address that is reached. `None` if a path moves the stack pointer by an unknown
/// amount, or if two paths disagree, as in a loop that probes a large frame page by page.
fn sizes_in(
    binary: &Binary,
    machine: &'static Machine,
    function: Range<u64>,
) -> Option<FxHashMap<u64, i64>> {
    let (mut sizes, mut is_fixed) = (FxHashMap::default(), true);
    let start = State::new(machine);
    explore(binary, function.start, start, |at, moment, state| {
        if !is_fixed || !function.contains(&at) {
            return Break(None);
        }
        let place = match moment {
            Moment::Before => at,
            Moment::After(Flow::Jump(distance) | Flow::Branch(distance)) => {
                at.wrapping_add_signed(distance)
            }
            Moment::After(_) => return Continue(()),
        };
        is_fixed = (state.frame_size()).is_some_and(|it| *sizes.entry(place).or_insert(it) == it);
        Continue(())
    });
    is_fixed.then_some(sizes)
}

/// Whether a call instruction ends at `address`.
pub(crate) fn follows_call(binary: &Binary, address: u64) -> bool {
    let is_call = |&len: &u64| {
        let start = address.wrapping_sub(len);
        match binary.arch() {
            Some(arch @ (Arch::X86_64 | Arch::X86)) => {
                code_at(binary, start).is_some_and(|code| x86::call_len(code, arch) == Some(len))
            }
            _ => decode(binary, start)
                .is_some_and(|found| (found.flow, found.len) == (Flow::Call, len)),
        }
    };
    let lens: &[u64] = match binary.arch() {
        Some(Arch::X86_64 | Arch::X86) => &[5, 4, 2, 3, 6, 7],
        Some(Arch::Arm) => &[4, 2, 8],
        _ => &[4],
    };
    lens.iter().any(is_call)
}

/// Whether the code runs straight from the entry point to `address`, and is still the same function:
/// start-up code makes two calls at most, and never saves a return address.
pub(crate) fn is_start_up_code(binary: &Binary, address: u64) -> bool {
    let (mut at, mut calls) = (binary.entry(), 0);
    while let Some(instruction) = decode(binary, at) {
        let saves_link = |effect: &Effect| matches!(effect, Effect::Store(number, _) if Some(*number) == Machine::ARM.link);
        at += instruction.len;
        calls += usize::from(instruction.flow == Flow::Call);
        if instruction.effects.iter().any(saves_link) {
            break;
        } else if at & !1 > address {
            return true;
        } else if calls == 2
            || !matches!(instruction.flow, Flow::Next | Flow::Call | Flow::Branch(_))
        {
            break;
        }
    }
    false
}

/// Whether the straight code before `address` restores the return address and frees the frame.
/// A jump there is a tail call.
fn follows_epilogue(binary: &Binary, address: u64, machine: &Machine) -> bool {
    const REACH: u64 = 48;
    let runs_from = |mut at: u64| {
        let (mut restores, mut frees) = (false, false);
        while at < address {
            let instruction = decode(binary, at).filter(|found| found.flow == Flow::Next)?;
            for effect in instruction.effects {
                restores |=
                    matches!(effect, Effect::Load(number, _) if Some(number) == machine.link);
                frees |= matches!(effect, Effect::Add { to, offset: 1.., .. } if to == machine.sp);
            }
            at += instruction.len;
        }
        Some(at == address && restores && frees)
    };
    let shortest = if address & 1 == 1 { 2 } else { 4 };
    let starts = (0..=REACH)
        .step_by(shortest)
        .filter_map(|back| address.checked_sub(back));
    starts.filter_map(runs_from).any(|is_epilogue| is_epilogue)
}

/// Tries paths from `start` until `conclude` ends one with a rule.
fn explore(
    binary: &Binary,
    start: u64,
    state: State,
    mut conclude: impl FnMut(u64, Moment, &State) -> ControlFlow<Option<Rule>>,
) -> Option<Rule> {
    let mut visited = FxHashSet::default();
    let mut paths = vec![(start, state)];
    while let Some((mut address, mut state)) = paths.pop() {
        let found = loop {
            if visited.len() == MOST_INSTRUCTIONS || !visited.insert(address) {
                break None;
            }
            if let Break(found) = conclude(address, Moment::Before, &state) {
                break found;
            }
            let Some(instruction) = decode(binary, address) else {
                break None;
            };
            instruction
                .effects
                .iter()
                .for_each(|&effect| state.apply(effect));
            if let Break(found) = conclude(address, Moment::After(instruction.flow), &state) {
                break found;
            }
            let next = address.wrapping_add(instruction.len);
            match instruction.flow {
                // One of the cases comes next, at least after a table of harmless addresses.
                Flow::Next | Flow::Switch => address = next,
                Flow::Call => {
                    state.call();
                    address = next;
                }
                Flow::Jump(distance) => address = address.wrapping_add_signed(distance),
                Flow::Branch(distance) => {
                    paths.push((address.wrapping_add_signed(distance), state.clone()));
                    address = next;
                }
                Flow::Return | Flow::Indirect | Flow::Unknown => break None,
            }
        };
        if found.is_some() {
            return found;
        }
    }
    None
}

fn decode(binary: &Binary, address: u64) -> Option<Instruction> {
    match binary.arch()? {
        arch @ (Arch::X86_64 | Arch::X86) => x86::decode(code_at(binary, address)?, arch),
        Arch::Arm64 => Some(arm64::decode(u32::from_le_bytes(
            *binary.read(address, 4)?.first_chunk()?,
        ))),
        Arch::Arm => arm::decode(binary, address),
    }
}

/// Enough for the longest instruction, or what is left of the segment.
fn code_at(binary: &Binary, address: u64) -> Option<&[u8]> {
    (1..=15).rev().find_map(|len| binary.read(address, len))
}
