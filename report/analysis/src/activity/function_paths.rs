//! Numbers stacks by their functions alone. Most differ only in addresses within those.

use frameperf_profile::{Function, Id, Profile, Stack};
use rustc_hash::FxHashMap;

pub struct FunctionPaths {
    /// By stack, and 0 until it is asked for. Zeros take no memory until they are written to.
    numbers: Vec<u32>,
    by_caller: FxHashMap<(u32, Id<Function>), u32>,
    /// Kept for its memory.
    pending: Vec<Id<Stack>>,
}

impl FunctionPaths {
    pub fn new(profile: &Profile) -> Self {
        Self {
            numbers: vec![0; profile.stacks.len()],
            by_caller: FxHashMap::default(),
            pending: Vec::new(),
        }
    }

    #[inline]
    pub fn number(&mut self, profile: &Profile, stack: Id<Stack>) -> usize {
        match self.numbers[stack.index()] {
            0 => self.add(profile, stack) as usize,
            number => number as usize,
        }
    }

    fn add(&mut self, profile: &Profile, stack: Id<Stack>) -> u32 {
        let mut outer = Some(stack);
        while let Some(new) = outer.filter(|it| self.numbers[it.index()] == 0) {
            self.pending.push(new);
            outer = profile.stacks[new].parent;
        }
        let mut number = outer.map_or(0, |it| self.numbers[it.index()]);
        while let Some(call) = self.pending.pop() {
            let function = profile.locations[profile.stacks[call].location].function;
            let next = self.by_caller.len() as u32 + 1;
            number = *self.by_caller.entry((number, function)).or_insert(next);
            self.numbers[call.index()] = number;
        }
        number
    }
}
