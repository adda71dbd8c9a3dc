//! What each process has mapped where.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::FxHashMap;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mapping<T> {
    pub start: u64,
    pub end: u64,
    pub file_offset: u64,
    pub value: T,
}

impl<T> Mapping<T> {
    pub(crate) fn offset_of(&self, address: u64) -> u64 {
        self.file_offset.wrapping_add(address - self.start)
    }
}

/// The mappings of one process. A clone shares them until either side changes, as a fork does.
#[derive(Clone, Debug)]
pub struct AddressSpace<T> {
    /// Sorted, and never overlapping.
    mappings: Arc<Vec<Mapping<T>>>,
    generation: u64,
}

impl<T> Default for AddressSpace<T> {
    fn default() -> Self {
        AddressSpace {
            mappings: Arc::default(),
            generation: 0,
        }
    }
}

impl<T> AddressSpace<T> {
    /// Two spaces with the same generation have the same mappings.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    pub fn find(&self, address: u64) -> Option<&Mapping<T>> {
        let index = self.mappings.partition_point(|m| m.end <= address);
        self.mappings.get(index).filter(|m| m.start <= address)
    }

    /// In order of address.
    pub fn iter(&self) -> std::slice::Iter<'_, Mapping<T>> {
        self.mappings.iter()
    }
}

impl<T: Clone> AddressSpace<T> {
    /// Replaces what the mapping overlaps. The kernel reports no unmapping, only what comes next.
    pub fn insert(&mut self, mapping: Mapping<T>) {
        static NEXT_GENERATION: AtomicU64 = AtomicU64::new(1);
        if mapping.start >= mapping.end {
            return;
        }
        let mappings = Arc::make_mut(&mut self.mappings);
        let first = mappings.partition_point(|old| old.end <= mapping.start);
        let after = mappings.partition_point(|old| old.start < mapping.end);
        let overlapped = &mappings[first..after];
        let head = overlapped.first().filter(|old| old.start < mapping.start);
        let head = head.map(|old| Mapping {
            end: mapping.start,
            ..old.clone()
        });
        let tail = overlapped.last().filter(|old| old.end > mapping.end);
        let tail = tail.map(|old| Mapping {
            start: mapping.end,
            file_offset: old.offset_of(mapping.end),
            ..old.clone()
        });
        mappings.splice(first..after, head.into_iter().chain([mapping]).chain(tail));
        self.generation = NEXT_GENERATION.fetch_add(1, Ordering::Relaxed);
    }
}

#[derive(Debug)]
pub struct Processes<T> {
    spaces: FxHashMap<u32, AddressSpace<T>>,
}

impl<T> Default for Processes<T> {
    fn default() -> Self {
        Processes {
            spaces: FxHashMap::default(),
        }
    }
}

impl<T: Clone> Processes<T> {
    pub fn map(&mut self, pid: u32, mapping: Mapping<T>) {
        self.spaces.entry(pid).or_default().insert(mapping);
    }

    /// A new thread, whose process is its parent's, changes nothing.
    pub fn fork(&mut self, parent_pid: u32, pid: u32) {
        let inherited = self.get(parent_pid).cloned().unwrap_or_default();
        self.spaces.insert(pid, inherited);
    }

    pub fn exec(&mut self, pid: u32) {
        self.spaces.insert(pid, AddressSpace::default());
    }

    pub fn remove(&mut self, pid: u32) {
        self.spaces.remove(&pid);
    }

    pub fn get(&self, pid: u32) -> Option<&AddressSpace<T>> {
        self.spaces.get(&pid)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mapping(start: u64, end: u64, file_offset: u64, value: char) -> Mapping<char> {
        Mapping {
            start,
            end,
            file_offset,
            value,
        }
    }

    #[test]
    fn a_mapping_splits_and_replaces_what_it_overlaps() {
        let mut space = AddressSpace::default();
        space.insert(mapping(10, 50, 100, 'a'));
        space.insert(mapping(20, 30, 0, 'b'));
        space.insert(mapping(15, 35, 0, 'c'));
        space.insert(mapping(40, 40, 0, 'd'));
        let expected = [
            mapping(10, 15, 100, 'a'),
            mapping(15, 35, 0, 'c'),
            mapping(35, 50, 125, 'a'),
        ];
        assert_eq!(space.iter().as_slice(), expected);
        let found = [9, 10, 15, 49, 50].map(|address| space.find(address).map(|m| m.value));
        assert_eq!(found, [None, Some('a'), Some('c'), Some('a'), None]);
    }

    #[test]
    fn a_child_inherits_mappings_and_then_goes_its_own_way() {
        let mut processes = Processes::default();
        processes.map(1, mapping(10, 20, 0, 'a'));
        processes.fork(1, 2);
        let state = |processes: &Processes<char>, pid| {
            let space = processes.get(pid).unwrap();
            (space.generation(), space.find(10).map(|m| m.value))
        };
        assert_eq!(state(&processes, 1), state(&processes, 2));
        processes.map(2, mapping(10, 20, 0, 'b'));
        assert_ne!(state(&processes, 1).0, state(&processes, 2).0);
        assert_eq!(state(&processes, 1).1, Some('a'));
        processes.exec(2);
        assert_eq!(state(&processes, 2).1, None);
    }
}
