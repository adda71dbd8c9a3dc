//! The middle one of some times.

/// The upper one of two, and 0 of none.
pub fn median(mut values: Vec<u64>) -> u64 {
    match values.len() {
        0 => 0,
        count => *values.select_nth_unstable(count / 2).1,
    }
}
