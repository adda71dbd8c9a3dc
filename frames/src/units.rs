//! Lengths of time, in nanoseconds.

pub const MS: u64 = 1_000_000;
pub const SIXTY_HZ: u64 = 16_666_667;
