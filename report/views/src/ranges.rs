//! Ranges of time.

use std::ops::Range;

use frameperf_profile::Time;

/// Joins ranges that come in order of their starts.
pub fn merged(ranges: impl Iterator<Item = Range<Time>>) -> Vec<Range<Time>> {
    let mut merged: Vec<Range<Time>> = Vec::new();
    for range in ranges.filter(|range| !range.is_empty()) {
        match merged.last_mut() {
            Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
            _ => merged.push(range),
        }
    }
    merged
}
