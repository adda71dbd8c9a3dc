//! Picks a few of many light stacks to stand for them all.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// Lays the stacks end to end, and picks the one at a point in each step. Evenly spaced points
/// would keep hitting or missing a function that many callers call alike, so they are scattered.
pub struct Thinner {
    step: u64,
    passed: u64,
    picks: u64,
    next_point: u64,
}

impl Thinner {
    pub fn new(step: u64) -> Self {
        Self {
            step,
            passed: 0,
            picks: 0,
            next_point: step / 2,
        }
    }

    /// The weight that the next stack stands for, which is 0 unless it is picked. Its own must be
    /// under a step.
    pub fn weigh(&mut self, own: u64) -> u64 {
        self.passed = self.passed.saturating_add(own);
        let picks_before = self.picks;
        while self.next_point < self.passed {
            self.picks += 1;
            let scatter = BuildHasherDefault::<DefaultHasher>::default().hash_one(self.picks);
            let start = self.picks.saturating_mul(self.step);
            self.next_point = start.saturating_add(scatter % self.step);
        }
        (self.picks - picks_before) * self.step
    }
}
