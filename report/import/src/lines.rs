//! Attachments that hold three numbers a line.

use frameperf_perfdata::Recording;

/// In order, without the lines that are damaged.
pub fn numbers(recording: &Recording, kind: &str) -> Vec<[u64; 3]> {
    let line = |line: &str| {
        let mut words = line.split_whitespace().map(|it| it.parse().ok());
        Some([words.next()??, words.next()??, words.next()??])
    };
    let texts = recording
        .attachments(kind)
        .filter_map(|it| str::from_utf8(it).ok());
    let mut lines: Vec<_> = texts.flat_map(str::lines).filter_map(line).collect();
    lines.sort_unstable();
    lines
}
