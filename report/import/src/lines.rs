//! Attachments that hold three numbers a line.

use frameperf_perfdata::Recording;

/// Of all attachments of a kind, in order.
pub fn numbers(recording: &Recording, kind: &str) -> Vec<[u64; 3]> {
    let mut lines: Vec<_> = recording.attachments(kind).flat_map(parse).collect();
    lines.sort_unstable();
    lines
}

/// Leaves out the lines that are damaged.
pub fn parse(bytes: &[u8]) -> impl Iterator<Item = [u64; 3]> {
    str::from_utf8(bytes)
        .unwrap_or("")
        .lines()
        .filter_map(|line| {
            let mut words = line.split_whitespace().map(|it| it.parse().ok());
            Some([words.next()??, words.next()??, words.next()??])
        })
}

pub fn text(lines: impl Iterator<Item = [u64; 3]>) -> Vec<u8> {
    lines
        .flat_map(|[a, b, c]| format!("{a} {b} {c}\n").into_bytes())
        .collect()
}
