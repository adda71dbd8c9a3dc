//! A place in a library's code.

use std::fmt;
use std::ops::Sub;

/// Counted as the library's own symbols count. In the kernel it is an offset, which does not reveal
/// where the kernel was loaded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub u64);

/// The bytes from a lower address, or 0 from a higher one.
impl Sub for Address {
    type Output = u64;

    fn sub(self, lower: Self) -> u64 {
        self.0.saturating_sub(lower.0)
    }
}

impl fmt::LowerHex for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}
