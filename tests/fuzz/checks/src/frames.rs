//! Dumps and traces, from their text to judged frames. One parser reads both, line by line.

use frameperf_frames::{Capture, Rules, Timeline, layers_of};

/// Returns the number of frames and summaries.
pub fn dump(input: &[u8]) -> usize {
    layers_of(&String::from_utf8_lossy(input), "com.example.game");
    Capture::parse(input).map_or(0, |capture| judge(&capture) + capture.summaries.len())
}

/// Returns the number of frames and sections.
pub fn traces(input: &[u8]) -> usize {
    // A device tells how far its trace clock is ahead, and may tell anything.
    let offset = input.last_chunk().map(|&word| i64::from_le_bytes(word));
    let offset = offset.filter(|_| input.len() % 4 == 3);
    Capture::parse_trace(input, offset).map_or(0, |capture| judge(&capture) + capture.slices.len())
}

/// Returns the number of frames.
pub fn judge(capture: &Capture) -> usize {
    let stored = Capture::decode(&capture.encode()).unwrap();
    assert!(stored == *capture, "storing changed the capture");
    let mut twice = capture.clone();
    twice.merge(stored);
    twice.histories();
    for total in twice.totals() {
        total.mean();
        total.is_dominated_by_overhead();
    }

    Timeline::new(&twice, &Rules::at(90.0)).statistics();
    let timeline = Timeline::new(capture, &Rules::default());
    assert!(timeline.frames.is_sorted_by_key(|frame| frame.start));
    assert!(timeline.frames.iter().all(|it| it.start <= it.end));
    let statistics = timeline.statistics();
    assert!(statistics.janky + statistics.exempt <= statistics.total);
    timeline.frames.len()
}
