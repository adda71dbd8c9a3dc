//! Remembers the rule at each address that was met.
//!
//! An address goes by its module and file offset, so an entry serves every process and outlives
//! any change of mappings. Even a large program has few distinct rules, and each is kept once.

use frameperf_symbols::Arch;
use frameperf_symbols::lookup::PairMap;
use rustc_hash::FxHashMap;

use crate::machine::Machine;
use crate::module::Module;
use crate::quick::QuickRule;
use crate::rule::{Cfa, Rule};
use crate::table::Context;

/// About 6 MB. The cache starts afresh when it is full.
const MOST_SITES: usize = 250_000;
/// The number of a site that has no rule. Others count from 1.
const NO_RULE: u32 = 0;

pub(crate) struct RuleCache {
    /// By [`RuleCache::key`].
    sites: PairMap,
    /// Stand in for a module's id where a place has more than 32 bits. They count downwards.
    far_parts: FxHashMap<(u32, u32), u32>,
    /// Also by [`RuleCache::key`].
    frame_sizes: FxHashMap<[u32; 2], Option<i64>>,
    rules: Vec<Rule>,
    quick_rules: Vec<Option<QuickRule>>,
    numbers: FxHashMap<(Arch, Rule), u32>,
    context: Box<Context>,
    scratch: (Arch, Rule),
}

impl Default for RuleCache {
    fn default() -> RuleCache {
        RuleCache {
            sites: PairMap::default(),
            far_parts: FxHashMap::default(),
            frame_sizes: FxHashMap::default(),
            rules: Vec::new(),
            quick_rules: Vec::new(),
            numbers: FxHashMap::default(),
            context: Box::default(),
            scratch: (Arch::X86_64, Rule::entry(&Machine::X86_64)),
        }
    }
}

impl RuleCache {
    #[inline(always)]
    pub fn find(
        &mut self,
        module: &Module,
        file_offset: u64,
        is_interrupted: bool,
    ) -> Option<(&Rule, Option<QuickRule>)> {
        let key = self.key(module, file_offset, is_interrupted);
        let number = match self.sites.get(key) {
            Some(number) => number,
            None => self.add(module, file_offset, is_interrupted),
        };
        let index = number.checked_sub(1)? as usize;
        Some((&self.rules[index], self.quick_rules[index]))
    }

    /// The register by which the rule at a site finds its frame, and how far that lies above the
    /// stack pointer. `None` unless the instructions fix the distance.
    pub fn frame_base(
        &mut self,
        module: &Module,
        file_offset: u64,
        is_interrupted: bool,
    ) -> Option<(u8, u64)> {
        let (rule, _) = self.find(module, file_offset, is_interrupted)?;
        let Cfa::Register { number, offset } = rule.cfa else {
            return None;
        };
        let key = self.key(module, file_offset, is_interrupted);
        let size = (self.frame_sizes.entry(key))
            .or_insert_with(|| module.frame_size(file_offset, is_interrupted, &mut self.context));
        Some((number, (*size)?.checked_sub(offset)?.try_into().ok()?))
    }

    #[inline]
    fn key(&mut self, module: &Module, file_offset: u64, is_interrupted: bool) -> [u32; 2] {
        let place = file_offset << 1 | u64::from(is_interrupted);
        let part = match (place >> 32) as u32 {
            0 => module.id,
            high => {
                let new = u32::MAX - self.far_parts.len() as u32;
                *self.far_parts.entry((module.id, high)).or_insert(new)
            }
        };
        [part, place as u32]
    }

    #[cold]
    fn add(&mut self, module: &Module, file_offset: u64, is_interrupted: bool) -> u32 {
        if self.sites.len() >= MOST_SITES {
            self.sites.clear();
            self.far_parts.clear();
            self.frame_sizes.clear();
            self.rules.clear();
            self.quick_rules.clear();
            self.numbers.clear();
        }
        let rule = &mut self.scratch.1;
        let found = module.find_rule(file_offset, is_interrupted, &mut self.context, rule);
        let arch = found.and(module.binary().arch());
        let number = arch.map_or(NO_RULE, |arch| self.number_scratch(arch));
        let key = self.key(module, file_offset, is_interrupted);
        self.sites.get_or_insert(key, number)
    }

    fn number_scratch(&mut self, arch: Arch) -> u32 {
        self.scratch.0 = arch;
        if let Some(&number) = self.numbers.get(&self.scratch) {
            return number;
        }
        self.rules.push(self.scratch.1.clone());
        self.quick_rules.push(QuickRule::of(arch, &self.scratch.1));
        let number = self.rules.len() as u32;
        self.numbers.insert(self.scratch.clone(), number);
        number
    }
}
