//! An amount, with what is needed to tell its error.

use std::iter;
use std::ops::AddAssign;

/// Nanoseconds in a millisecond.
pub(super) const MS: f64 = 1e6;

/// Some pieces of an amount, such as the weights of samples.
#[derive(Debug, Default, Clone, Copy)]
pub(super) struct Sum {
    pub amount: f64,
    pub squares: f64,
}

impl Sum {
    pub fn of(piece: f64) -> Self {
        Self {
            amount: piece,
            squares: piece * piece,
        }
    }
}

impl AddAssign for Sum {
    fn add_assign(&mut self, other: Self) {
        self.amount += other.amount;
        self.squares += other.squares;
    }
}

impl iter::Sum for Sum {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut all = Self::default();
        parts.for_each(|part| all += part);
        all
    }
}
