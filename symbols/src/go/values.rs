//! Go's encoding of a number that changes along a function's code.

use std::ops::Range;

use crate::leb128;

/// Yields stretches of code, each with its value.
pub(super) struct Values<'a> {
    bytes: &'a [u8],
    quantum: u8,
    address: u64,
    /// `None` before the first stretch.
    value: Option<i32>,
}

impl<'a> Values<'a> {
    pub fn new(bytes: &'a [u8], start: u64, quantum: u8) -> Self {
        Values {
            bytes,
            quantum,
            address: start,
            value: None,
        }
    }

    fn varint(&mut self) -> Option<u32> {
        leb128::unsigned(&mut self.bytes)
    }
}

impl Iterator for Values<'_> {
    type Item = (Range<u64>, i32);

    fn next(&mut self) -> Option<Self::Item> {
        let zigzag = self
            .varint()
            .filter(|&it| it != 0 || self.value.is_none())?;
        let change = (zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed();
        let value = *self
            .value
            .insert(self.value.unwrap_or(-1).wrapping_add(change));
        let (start, steps) = (self.address, self.varint()?);
        self.address = start.checked_add(u64::from(steps) * u64::from(self.quantum))?;
        Some((start..self.address, value))
    }
}
