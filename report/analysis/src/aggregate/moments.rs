//! The sums that say how sure a share is, and how much of it is jank.

use std::ops::{AddAssign, SubAssign};

/// How many standard errors either side of an estimate hold 95% of its distribution.
pub(super) const Z_95: f64 = 1.96;

/// Sums over some samples. All are zero in a tree that was made without them.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub struct Moments {
    pub event_squares: f64,
    /// Nanoseconds more in janky frames than in as many smooth ones.
    pub excess: f64,
    pub excess_squares: f64,
}

impl Moments {
    pub fn of_sample(events: u64, excess: f64) -> Self {
        Self {
            event_squares: (events as f64).powi(2),
            excess,
            excess_squares: excess.powi(2),
        }
    }

    /// Half the width of the excess's 95% interval.
    pub fn excess_margin(self) -> f64 {
        Z_95 * self.excess_squares.sqrt()
    }
}

impl AddAssign for Moments {
    fn add_assign(&mut self, other: Self) {
        self.event_squares += other.event_squares;
        self.excess += other.excess;
        self.excess_squares += other.excess_squares;
    }
}

// Rounding must not take a sum of squares below zero.
impl SubAssign for Moments {
    fn sub_assign(&mut self, other: Self) {
        self.event_squares = (self.event_squares - other.event_squares).max(0.0);
        self.excess -= other.excess;
        self.excess_squares = (self.excess_squares - other.excess_squares).max(0.0);
    }
}
