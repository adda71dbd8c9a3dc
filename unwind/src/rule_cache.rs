//! Remembers the rule at each address that was met.
//!
//! An address goes by its module and file offset, so an entry serves every process and outlives
//! any change of mappings. Even a large program has few distinct rules, and each is kept once.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHashMap;

use crate::Module;
use crate::machine::Machine;
use crate::quick::QuickRule;
use crate::rule::Rule;
use crate::table::Context;

/// About 7 MB. The cache starts afresh when it is full.
const MOST_SITES: usize = 200_000;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Key {
    module: u32,
    /// Twice the file offset, plus one if the frame was interrupted there. Small keys keep look-ups fast.
    place: [u32; 2],
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(u64::from(self.module) << 32 | u64::from(self.place[0]));
    }
}

#[derive(Clone, Copy)]
struct Site {
    rule: u32,
    quick: Option<QuickRule>,
}

pub(crate) struct RuleCache {
    sites: FxHashMap<Key, Option<Site>>,
    rules: Vec<Rule>,
    rule_indices: FxHashMap<Rule, u32>,
    context: Box<Context>,
    scratch: Rule,
}

impl Default for RuleCache {
    fn default() -> RuleCache {
        RuleCache {
            sites: FxHashMap::default(),
            rules: Vec::new(),
            rule_indices: FxHashMap::default(),
            context: Box::default(),
            scratch: Rule::entry(&Machine::X86_64),
        }
    }
}

impl RuleCache {
    #[inline]
    pub fn find(
        &mut self,
        module: &Module,
        file_offset: u64,
        is_interrupted: bool,
    ) -> Option<(&Rule, Option<QuickRule>)> {
        let place = file_offset << 1 | u64::from(is_interrupted);
        let key = Key {
            module: module.id,
            place: [place as u32, (place >> 32) as u32],
        };
        let site = match self.sites.get(&key) {
            Some(&site) => site,
            None => self.add(key, module, file_offset, is_interrupted),
        }?;
        Some((&self.rules[site.rule as usize], site.quick))
    }

    #[cold]
    fn add(
        &mut self,
        key: Key,
        module: &Module,
        file_offset: u64,
        is_interrupted: bool,
    ) -> Option<Site> {
        if self.sites.len() >= MOST_SITES {
            self.sites.clear();
            self.rules.clear();
            self.rule_indices.clear();
        }
        let found = module.find_rule(
            file_offset,
            is_interrupted,
            &mut self.context,
            &mut self.scratch,
        );
        let site = found.and(module.binary().arch()).map(|arch| Site {
            rule: self.intern_scratch(),
            quick: QuickRule::of(arch, &self.scratch),
        });
        self.sites.insert(key, site);
        site
    }

    fn intern_scratch(&mut self) -> u32 {
        if let Some(&index) = self.rule_indices.get(&self.scratch) {
            return index;
        }
        let index = self.rules.len() as u32;
        self.rules.push(self.scratch.clone());
        self.rule_indices.insert(self.scratch.clone(), index);
        index
    }
}
