//! Times are in nanoseconds.

pub const MS: u64 = 1_000_000;
