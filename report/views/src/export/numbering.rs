//! Numbers things in the order of their first use, as every format's tables need.

use std::hash::Hash;

use rustc_hash::FxHashMap;

pub struct Numbering<T> {
    numbers: FxHashMap<T, usize>,
    items: Vec<T>,
}

impl<T: Clone + Eq + Hash> Numbering<T> {
    /// The item's number, from 0.
    pub fn of(&mut self, item: T) -> usize {
        let entry = self.numbers.entry(item);
        *entry.or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() - 1
        })
    }

    /// The item's number from 1, and whether this is its first use.
    pub fn id_of(&mut self, item: T) -> (u64, bool) {
        let known = self.items.len();
        let number = self.of(item);
        (number as u64 + 1, number == known)
    }

    pub fn items(&self) -> &[T] {
        &self.items
    }
}

impl<T> Default for Numbering<T> {
    fn default() -> Self {
        Self {
            numbers: FxHashMap::default(),
            items: Vec::new(),
        }
    }
}
