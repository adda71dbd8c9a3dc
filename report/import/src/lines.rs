//! Attachments that hold three numbers a line.

use frameperf_perfdata::Recording;
use itertools::Itertools;

/// Of all attachments of a kind, in order.
pub fn numbers(recording: &Recording, kind: &str) -> Vec<[u64; 3]> {
    let lines = recording.attachments(kind).flat_map(parse);
    lines.sorted_unstable().collect()
}

/// Leaves out the lines that are damaged.
pub fn parse(bytes: &[u8]) -> impl Iterator<Item = [u64; 3]> {
    let lines = str::from_utf8(bytes).unwrap_or("").lines();
    lines.filter_map(|line| {
        let mut words = line.split_whitespace().map(|it| it.parse().ok());
        Some([words.next()??, words.next()??, words.next()??])
    })
}

pub fn text(lines: impl Iterator<Item = [u64; 3]>) -> Vec<u8> {
    String::from_iter(lines.map(|[a, b, c]| format!("{a} {b} {c}\n"))).into_bytes()
}
