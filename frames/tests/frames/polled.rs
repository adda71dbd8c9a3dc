//! What polling gfxinfo does to the frames that it reads.

use std::ops::Range;

use frameperf_frames::{Capture, FrameStats, Gap};

use crate::{MS, judge, parse};

fn row(start_ms: u64, length_ms: u64) -> FrameStats {
    FrameStats {
        release: 9,
        interval: 16 * MS,
        intended_vsync: start_ms * MS,
        vsync: start_ms * MS,
        completed: (start_ms + length_ms) * MS,
        ..FrameStats::default()
    }
}

fn poll(ms: Range<u64>) -> Capture {
    let (start, end) = (ms.start * MS, ms.end * MS);
    Capture {
        polls: vec![Gap { start, end }],
        ..Capture::default()
    }
}

#[test]
fn a_frame_that_overlaps_a_poll_is_exempt_unless_it_is_a_freeze() {
    let rows = [(1000, 40), (1040, 90), (1130, 5), (1140, 40), (2000, 900)];
    let mut capture = Capture {
        rows: rows.map(|(start, length)| row(start, length)).into(),
        ..Capture::default()
    };
    for ms in [2100..2900, 1040..1140, 1040..1140] {
        capture.merge(poll(ms));
    }
    assert_eq!(capture.polls.len(), 2);
    capture.shift(7000 * MS);
    let timeline = judge(&Capture::decode(&capture.encode()).unwrap());
    let janky = Vec::from_iter(timeline.frames.iter().map(|it| it.is_janky));
    assert_eq!(janky, [true, false, false, true, true]);
    let statistics = timeline.statistics();
    assert_eq!((statistics.total, statistics.exempt), (5, 2));
    assert_eq!(statistics.histogram.0.values().sum::<u64>(), 3);
    assert!(timeline.warnings[0].starts_with("2 frames, 1 of them late, are exempt"));
}

/// A ring of 120 rows from `first`. One was skipped, and the last three are still being drawn.
fn ring(first: u64) -> String {
    let mut text = String::from(
        "---PROFILEDATA---\n\
         Flags,IntendedVsync,Vsync,SyncQueued,SyncStart,IssueDrawCommandsStart,FrameCompleted,\n",
    );
    for place in 0..120 {
        let at = (9000 + (first + place) * 8) * MS;
        let flags = if place == 50 { 8 } else { 0 };
        let completed = if place < 117 { at + MS } else { 0 };
        text += &format!("{flags},{at},{at},{at},{at},{at},{completed},\n");
    }
    text + "---PROFILEDATA---\n"
}

#[test]
fn a_ring_is_full_also_with_rows_that_give_no_frame() {
    for (first, gaps) in [(100, 0), (117, 0), (150, 1)] {
        let mut capture = parse(&ring(0));
        capture.merge(Capture::decode(&parse(&ring(first)).encode()).unwrap());
        assert_eq!(capture.gaps.len(), gaps, "{first}");
    }
}
