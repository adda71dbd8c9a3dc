//! Some generated code, and the rules that were found in it.

use std::cell::RefCell;
use std::rc::Rc;

use frameperf_symbols::{Arch, Binary, FrameFormat, JitCode};
use rustc_hash::FxHashMap;

use super::elf::as_elf;
use crate::inference;
use crate::machine::{Machine, out_of_call};
use crate::rule::{Cfa, Rule};
use crate::table::{Context, Table};

/// `push %rbp; mov %rsp,%rbp`, in both encodings.
const FRAME_PROLOGUES: [&[u8]; 2] = [b"\x55\x48\x89\xe5", b"\x55\x48\x8b\xec"];
/// `push %rbp` and `sub $N,%rsp`. These also occur inside functions, so they must be aligned,
/// and come after another function's end.
const OTHER_PROLOGUES: [&[u8]; 3] = [b"\x55", b"\x48\x83\xec", b"\x48\x81\xec"];
const FUNCTION_ALIGNMENT: u64 = 16;
const MOST_PROLOGUES: usize = 8;
/// Before its prologue, a function may check its receiver, or that it is still valid.
const LONGEST_ENTRY_CHECK: u64 = 48;

/// A way to find a rule. Each can be wrong, so its step counts only if it lands after a call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Method {
    Table,
    ToReturn,
    /// For a function that never returns, as a game's main loop.
    FromPrologue,
}

type Site = (u64, bool, Method);

pub struct Piece {
    arch: Arch,
    start: u64,
    size: usize,
    is_function: bool,
    /// The code and its table, in the form in which both are read.
    binary: Binary,
    rules: RefCell<FxHashMap<Site, Option<Rc<Rule>>>>,
}

impl Piece {
    /// `None` for 32-bit code, which goes by its frame pointers.
    pub(crate) fn new(arch: Arch, code: &JitCode) -> Option<Piece> {
        Some(Piece {
            arch,
            start: code.address,
            size: code.bytes.len(),
            is_function: code.page.is_none(),
            binary: Binary::from_bytes(as_elf(arch, code)?).ok()?,
            rules: RefCell::default(),
        })
    }

    /// Its first address and its bytes.
    pub(crate) fn code(&self) -> (u64, &[u8]) {
        (
            self.start,
            self.binary.read(self.start, self.size).unwrap_or_default(),
        )
    }

    /// Whether the two have the same bytes where they overlap.
    pub(crate) fn agrees_with(&self, other: &Piece) -> bool {
        let start = self.start.max(other.start);
        let [ours, theirs] = [self.code(), other.code()].map(|(first, bytes)| {
            let skipped = usize::try_from(start - first).unwrap_or(usize::MAX);
            bytes.get(skipped..).unwrap_or_default()
        });
        let len = ours.len().min(theirs.len());
        ours[..len] == theirs[..len]
    }

    pub(crate) fn follows_call(&self, address: u64) -> bool {
        inference::follows_call(&self.binary, address)
    }

    /// For code in which no rule was found: whether it is a stub that ends in a jump, and so has
    /// left the stack as a call does, or comes just before a prologue.
    pub(crate) fn seems_frameless(&self, address: u64, sp: u64) -> bool {
        let makes_frame =
            |at| FRAME_PROLOGUES.contains(&self.binary.read(at, 4).unwrap_or_default());
        let mut ahead = address..address.saturating_add(LONGEST_ENTRY_CHECK);
        self.arch == Arch::X86_64 && (sp % 16 == 8 || ahead.any(makes_frame))
    }

    /// For the instruction at `address`: an interrupted one, or else a call.
    pub(crate) fn rule(&self, address: u64, is_interrupted: bool, by: Method) -> Option<Rc<Rule>> {
        let next = match is_interrupted {
            true => address,
            false => out_of_call(self.arch, address),
        };
        let find = || match by {
            Method::Table => self.table_rule(address),
            Method::ToReturn => {
                inference::rule_ahead(&self.binary, next, !is_interrupted, |_| None)
            }
            Method::FromPrologue => self.rule_from_prologue(next),
        };
        let mut rules = self.rules.borrow_mut();
        let rule = rules.entry((address, is_interrupted, by));
        rule.or_insert_with(|| find().map(Rc::new)).clone()
    }

    fn table_rule(&self, address: u64) -> Option<Rule> {
        let entries = self.binary.frame_table(FrameFormat::EhFrame)?;
        let (arch, mut rule) = (self.arch, Rule::bare(Machine::of(self.arch), 0));
        Table { arch, entries }.find(address, &mut Context::new(), &mut rule)?;
        Some(rule)
    }

    /// A copy of memory does not tell where functions start, so the nearest prologues are tried.
    fn rule_from_prologue(&self, next: u64) -> Option<Rule> {
        let machine = Machine::of(self.arch);
        let has = |at, code: &&[u8]| self.binary.read(at, code.len()) == Some(code);
        let makes_frame = |at| FRAME_PROLOGUES.iter().any(|code| has(at, code));
        let follows_end = |at: u64| {
            let before = self.binary.read(at.wrapping_sub(5), 5);
            // Padding, a return, or a call or jump that does not come back.
            matches!(
                before,
                None | Some(
                    [.., 0x00 | 0x19 | 0x90 | 0xc3 | 0xcc]
                        | [0xe8 | 0xe9, ..]
                        | [.., 0xeb | 0xff, _]
                )
            )
        };
        let is_prologue = |&at: &u64| {
            makes_frame(at)
                || at % FUNCTION_ALIGNMENT == 0
                    && follows_end(at)
                    && OTHER_PROLOGUES.iter().any(|code| has(at, code))
        };
        let nearest = (self.start..=next).rev().take(1 << 16);
        let nearest = nearest.filter(|at| self.arch == Arch::X86_64 && is_prologue(at));
        let starts = nearest.take(MOST_PROLOGUES);
        (starts.chain(self.is_function.then_some(self.start))).find_map(|start| {
            let size = self.size as u64;
            let mut rule = inference::rule_from_start(&self.binary, start, size, next)?;
            // V8's callees pop their arguments, which the caller's instructions do not show.
            if makes_frame(start) && matches!(rule.cfa, Cfa::Register { offset: 17.., .. }) {
                let (number, offset) = (machine.fp, 16);
                rule.cfa = Cfa::Register { number, offset };
            }
            Some(rule)
        })
    }
}
