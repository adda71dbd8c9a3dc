//! Lengths of time, in nanoseconds.

pub const MS: u64 = 1_000_000;
pub const SECOND: u64 = 1000 * MS;
pub const SIXTY_HZ: u64 = 16_666_667;
