//! Interns stacks into a prefix tree.
//!
//! Most of a new stack is a run of new rows, each the child of the row before it. Such a child is
//! found by position, so the hash table holds at most one entry for each distinct stack.

use frameperf_profile::{Id, Location, Stack, Table};
use frameperf_symbols::lookup::PairMap;

#[derive(Default)]
pub struct StackTree {
    rows: Table<Stack>,
    /// By the row after the parent, and the location.
    branches: PairMap,
}

impl StackTree {
    #[inline]
    pub fn child(&mut self, parent: Option<Id<Stack>>, location: Id<Location>) -> Id<Stack> {
        let stack = Stack { parent, location };
        let next = parent.map_or(0, |parent| parent.index() + 1);
        let new = self.rows.len();
        if next == new {
            return self.rows.push(stack);
        }
        let key = [next as u32, location.index() as u32];
        self.branches.prefetch(key);
        if self.rows[Id::new(next)] == stack {
            return Id::new(next);
        }
        match self.branches.get_or_insert(key, new as u32) as usize {
            child if child == new => self.rows.push(stack),
            child => Id::new(child),
        }
    }

    pub fn finish(self) -> Table<Stack> {
        self.rows
    }
}
