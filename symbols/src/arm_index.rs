//! Finds the entry for an address in `.ARM.exidx`, the index of 32-bit ARM's exception tables.

use crate::binary::Binary;
use crate::bytes::Section;

/// Each entry has two words: where its code starts, and how to unwind it.
pub struct ArmIndex(Section);

impl ArmIndex {
    /// The second word of an entry that has no opcodes.
    pub const CANNOT_UNWIND: u32 = 1;
    /// Set in a word that holds opcodes, and not their address.
    pub const IS_COMPACT: u32 = 1 << 31;

    pub fn of(binary: &Binary) -> Option<ArmIndex> {
        binary.section(".ARM.exidx").map(ArmIndex)
    }

    /// The last entry that starts at or before `address`. It reaches to the next one.
    pub fn entry_at(&self, address: u64) -> Option<usize> {
        let (mut low, mut high) = (0, self.0.data.len() / 8);
        while low < high {
            let middle = low.midpoint(high);
            match self.start(middle)? <= address {
                true => low = middle + 1,
                false => high = middle,
            }
        }
        low.checked_sub(1)
    }

    pub fn start(&self, entry: usize) -> Option<u64> {
        let (address, word) = self.word(2 * entry)?;
        Some(Self::relative(address, word) & !1)
    }

    /// The address and the value of an entry's second word.
    pub fn action(&self, entry: usize) -> Option<(u64, u32)> {
        self.word(2 * entry + 1)
    }

    /// Resolves a signed 31-bit offset from the word's own address.
    pub fn relative(address: u64, word: u32) -> u64 {
        let offset = (word << 1).cast_signed() >> 1;
        (address as u32).wrapping_add_signed(offset).into()
    }

    fn word(&self, index: usize) -> Option<(u64, u32)> {
        let value = u32::from_le_bytes(*self.0.data.as_chunks().0.get(index)?);
        Some((self.0.address.wrapping_add(4 * index as u64), value))
    }
}
