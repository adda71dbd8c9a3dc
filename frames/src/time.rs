//! Instants. A length of time is a plain `u64` of nanoseconds.

use std::ops::{Add, AddAssign, Range, Sub};

/// Nanoseconds on the samples' clock. A damaged file may hold any, so all arithmetic saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub u64);

impl Time {
    pub const ZERO: Self = Self(0);
    pub const MAX: Self = Self(u64::MAX);
    pub const ALL: Range<Self> = Self::ZERO..Self::MAX;

    #[inline]
    pub fn midpoint(self, other: Self) -> Self {
        Self(self.0.midpoint(other.0))
    }

    /// The nanoseconds from `origin`, which are negative before it.
    #[inline]
    pub fn relative_to(self, origin: Self) -> f64 {
        (i128::from(self.0) - i128::from(origin.0)) as f64
    }
}

/// The nanoseconds since an earlier time, or 0 since a later one.
impl Sub for Time {
    type Output = u64;

    #[inline]
    fn sub(self, earlier: Self) -> u64 {
        self.0.saturating_sub(earlier.0)
    }
}

impl Sub<u64> for Time {
    type Output = Self;

    #[inline]
    fn sub(self, nanoseconds: u64) -> Self {
        Self(self.0.saturating_sub(nanoseconds))
    }
}

impl Add<u64> for Time {
    type Output = Self;

    #[inline]
    fn add(self, nanoseconds: u64) -> Self {
        Self(self.0.saturating_add(nanoseconds))
    }
}

impl AddAssign<u64> for Time {
    #[inline]
    fn add_assign(&mut self, nanoseconds: u64) {
        *self = *self + nanoseconds;
    }
}
