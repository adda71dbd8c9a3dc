//! A hash map from two 32-bit numbers to a third.
//!
//! The standard map keeps its tags apart from its entries, so a look-up in a large one waits for
//! memory twice. This one waits once, and can be told to start early.

use super::prefetch::prefetch;

const FEWEST_SLOTS: usize = 16;

/// The key and the value.
type Slot = [u32; 3];
/// Not zero, so that a new table is written first. Fresh memory that is read first faults twice.
const FREE: u32 = u32::MAX;

pub struct PairMap {
    /// A power of two of them, at most half in use.
    slots: Vec<Slot>,
    len: usize,
}

impl Default for PairMap {
    fn default() -> Self {
        Self {
            slots: vec![[FREE; 3]; FEWEST_SLOTS],
            len: 0,
        }
    }
}

impl PairMap {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Keeps the memory.
    pub fn clear(&mut self) {
        self.slots.fill([FREE; 3]);
        self.len = 0;
    }

    #[inline]
    pub fn get(&self, key: [u32; 2]) -> Option<u32> {
        Some(self.slots[self.place_of(key)][2]).filter(|&value| value != FREE)
    }

    /// The key's value, which becomes `new` if it had none. No value may be `u32::MAX`.
    #[inline]
    pub fn get_or_insert(&mut self, key: [u32; 2], new: u32) -> u32 {
        let place = self.place_of(key);
        if self.slots[place][2] != FREE {
            return self.slots[place][2];
        }
        self.slots[place] = [key[0], key[1], new];
        self.len += 1;
        if 2 * self.len > self.slots.len() {
            self.grow();
        }
        new
    }

    #[inline]
    pub fn prefetch(&self, key: [u32; 2]) {
        prefetch(&self.slots, self.home_of(key));
    }

    /// By the hash's high bits, so that growing writes the new table from front to back.
    #[inline]
    fn home_of(&self, [high, low]: [u32; 2]) -> usize {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        let mixed = (u64::from(high) << 32 | u64::from(low)).wrapping_mul(GOLDEN_RATIO);
        let hash = (mixed ^ mixed >> 32).wrapping_mul(GOLDEN_RATIO);
        ((u128::from(hash) * self.slots.len() as u128) >> 64) as usize
    }

    /// The key's slot, or the free one where it belongs.
    #[inline]
    fn place_of(&self, key: [u32; 2]) -> usize {
        let mut place = self.home_of(key);
        loop {
            let [high, low, value] = self.slots[place];
            if [high, low] == key || value == FREE {
                return place;
            }
            place = (place + 1) & (self.slots.len() - 1);
        }
    }

    #[cold]
    fn grow(&mut self) {
        let larger = vec![[FREE; 3]; 2 * self.slots.len()];
        for slot in std::mem::replace(&mut self.slots, larger) {
            if slot[2] != FREE {
                let place = self.place_of([slot[0], slot[1]]);
                self.slots[place] = slot;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_each_keys_first_value_as_it_grows() {
        let keys = || (0..100).flat_map(|a| (0..100).flat_map(move |b| [[a, b], [!a, b << 20]]));
        let mut map = PairMap::default();
        for (value, key) in (0..).zip(keys()) {
            assert_eq!(map.get(key), None);
            assert_eq!(map.get_or_insert(key, value), value);
        }
        for (value, key) in (0..).zip(keys()) {
            assert_eq!(map.get_or_insert(key, 7), value);
            assert_eq!(map.get(key), Some(value));
        }
    }
}
