//! The numbers behind the views, free of any output format.
//!
//! [`Labels`] says which locations count as the same frame, and [`Grouping`] which samples belong
//! together. A [`CallTree`] merges the distinct stacks by both. [`rows`] sums it into a table in
//! one pass, and an [`Explorer`] opens callers or callees one level at a time, so that a branch
//! that nobody looks at costs nothing. [`tabulate`] skips the tree where only the table is wanted.

mod branches;
mod buckets;
mod flat;
mod labels;
mod merger;
mod moments;
mod names;
mod rows;
mod tree;

#[cfg(test)]
mod tests;

use std::ops::{AddAssign, SubAssign};

pub use branches::{Branch, Explorer, Fork};
pub use labels::{FrameKeys, Label, Labels};
pub use moments::{Moments, share_interval};
pub use rows::{Row, rows, tabulate};
pub use tree::{CallTree, Depth, Group, Grouping, Node};

/// Which way a tree grows from its first frame.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// To the functions that it calls: `-g caller`.
    Callees,
    /// To the functions that call it: `-g callee`.
    Callers,
}

/// Some samples, and how many events they stand for.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub struct Weight {
    pub events: u64,
    pub samples: u64,
    pub moments: Moments,
}

impl Weight {
    pub fn of_sample(events: u64, excess: f64) -> Self {
        Self {
            events,
            samples: 1,
            moments: Moments::of_sample(events, excess),
        }
    }

    pub fn is_empty(self) -> bool {
        self.samples == 0
    }
}

// A damaged file can hold any period, so sums saturate.
impl AddAssign for Weight {
    fn add_assign(&mut self, other: Self) {
        self.events = self.events.saturating_add(other.events);
        self.samples += other.samples;
        self.moments += other.moments;
    }
}

impl SubAssign for Weight {
    fn sub_assign(&mut self, other: Self) {
        self.events = self.events.saturating_sub(other.events);
        self.samples -= other.samples;
        self.moments -= other.moments;
    }
}

/// `part` as a percentage of `whole`; 0 if there is no whole.
pub fn percent(part: u64, whole: u64) -> f64 {
    if whole == 0 {
        return 0.0;
    }
    100.0 * part as f64 / whole as f64
}

/// The least count that makes up `percent` of `whole`.
pub fn threshold(whole: u64, percent: f64) -> u64 {
    (whole as f64 * percent / 100.0).ceil() as u64
}
