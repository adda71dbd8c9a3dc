//! Each rule, on both sides of its threshold.

use frameperf_frames::{
    Capture, Cause, Frame, FrameStats, Histogram, Layer, MarkedFrame, Rules, Timeline,
};

use crate::{MS, judge};

const START: u64 = 100_000 * MS;
const INTERVAL: u64 = 10 * MS;

/// From the lengths of: the missed vsync, the UI thread, the wait, the sync and the drawing.
fn row(release: u32, [missed, ui, wait, sync, draw]: [u64; 5]) -> FrameStats {
    let sync_start = START + missed + ui + wait;
    FrameStats {
        release,
        interval: INTERVAL,
        deadline: START + 15 * MS,
        intended_vsync: START,
        vsync: START + missed,
        sync_queued: sync_start - wait,
        sync_start,
        issue_start: sync_start + sync,
        completed: sync_start + sync + draw,
        ..FrameStats::default()
    }
}

fn verdict(row: FrameStats) -> Frame {
    judge(&Capture {
        rows: vec![row],
        ..Capture::default()
    })
    .frames
    .remove(0)
}

#[test]
fn a_frame_is_late_from_its_releases_limit() {
    for (release, limit) in [
        (6, INTERVAL),
        (7, INTERVAL),
        (9, INTERVAL + 1),
        (12, 15 * MS),
    ] {
        assert!(!verdict(row(release, [0, limit - 1, 0, 0, 0])).is_janky);
        assert!(verdict(row(release, [0, limit, 0, 0, 0])).is_janky);
    }
    assert!(verdict(row(6, [0, MS, INTERVAL, 0, 0])).is_janky);
    assert!(!verdict(row(7, [0, MS, INTERVAL, 0, 0])).is_janky);
    let capture = Capture {
        rows: vec![row(12, [0, 20 * MS, 0, 0, 0])],
        ..Capture::default()
    };
    assert!(!Timeline::new(&capture, &Rules { fps: Some(30.0) }).frames[0].is_janky);
}

#[test]
fn causes_count_from_their_thresholds_up_to_ten_seconds() {
    let causes = [
        (Cause::MissedVsync, 0, 1),
        (Cause::SlowUiThread, 1, 5 * MS),
        (Cause::SlowBitmapUploads, 3, 2 * MS),
        (Cause::SlowDraw, 4, 7_500_000),
    ];
    for release in [6, 9, 12] {
        for (cause, phase, threshold) in causes {
            for (span, counts) in [
                (threshold - 1, false),
                (threshold, true),
                (10_000 * MS - 1, true),
                (10_000 * MS, false),
            ] {
                let mut spans = [20 * MS; 5];
                spans[phase] = span;
                assert_eq!(
                    verdict(row(release, spans)).causes.contains(cause),
                    counts,
                    "{cause:?} {span}"
                );
            }
        }
    }
    for (age, counts) in [(15 * MS - 1, false), (15 * MS, true)] {
        let row = FrameStats {
            oldest_input: START - age,
            ..row(7, [0, 20 * MS, 0, 0, 0])
        };
        assert_eq!(
            verdict(row).causes.contains(Cause::HighInputLatency),
            counts
        );
    }
}

#[test]
fn a_frame_behind_a_late_one_has_high_input_latency() {
    for (start, counts) in [(START + 19 * MS - 1, true), (START + 19 * MS, false)] {
        let next = FrameStats {
            intended_vsync: start,
            completed: start + MS,
            deadline: start + 2 * MS,
            ..row(12, [0; 5])
        };
        let rows = vec![row(12, [0, 16 * MS, 0, 0, 0]), next];
        let frames = judge(&Capture {
            rows,
            ..Capture::default()
        })
        .frames;
        assert_eq!(frames[1].causes.contains(Cause::HighInputLatency), counts);
    }
}

#[test]
fn exemptions_follow_the_release() {
    for (release, flags, is_exempt) in [(6, 1, true), (7, 1, false), (12, 4, true), (12, 2, false)]
    {
        let frame = verdict(FrameStats {
            flags,
            ..row(release, [20 * MS; 5])
        });
        assert_eq!((frame.is_exempt, frame.is_janky), (is_exempt, !is_exempt));
    }
}

#[test]
fn buckets_are_androids() {
    let times = [0, 31, 33, 47, 51, 52, 135, 136, 199, 200, 9000];
    assert_eq!(
        times.map(|it| Histogram::bucket(it * MS)),
        [5, 31, 32, 46, 48, 53, 133, 150, 150, 200, 4950]
    );
}

/// The janky frames of a 120 Hz panel, given runs of (frames, refreshes between them).
fn janky_presents(runs: &[(usize, u64)]) -> Vec<u32> {
    let mut layer = Layer {
        refresh_period: 8_333_333,
        presents: vec![START],
        ..Layer::default()
    };
    for refreshes in runs.iter().flat_map(|&(frames, it)| vec![it; frames]) {
        layer
            .presents
            .push(layer.presents.last().unwrap() + refreshes * layer.refresh_period);
    }
    let frames = judge(&Capture {
        layers: vec![layer],
        ..Capture::default()
    })
    .frames;
    frames
        .iter()
        .filter(|it| it.is_janky)
        .map(|it| it.number)
        .collect()
}

#[test]
fn a_game_is_judged_by_its_own_cadence() {
    assert_eq!(janky_presents(&[(100, 4)]), []);
    assert_eq!(janky_presents(&[(50, 4), (1, 5), (50, 4)]), [51]);
    assert_eq!(
        janky_presents(&[(50, 2), (1, 60), (9, 2), (1, 61), (9, 2)]),
        [51]
    );
    assert_eq!(
        janky_presents(&[(50, 2), (50, 4), (50, 1), (1, 2), (9, 1)]),
        [151]
    );
    assert_eq!(janky_presents(&[(50, 2), (23, 4), (50, 2)]).len(), 23);
    assert_eq!(janky_presents(&[(50, 2), (24, 4), (50, 2)]), []);
}

#[test]
fn marked_frames_meet_their_budget_or_their_cadence() {
    let is_janky = |budget, usual, last| {
        let frame = |index: u64| {
            let start = START + index * INTERVAL;
            MarkedFrame {
                start,
                end: start + if index == 9 { last } else { usual },
                budget,
                ..MarkedFrame::default()
            }
        };
        judge(&Capture {
            marked_frames: (0..10).map(frame).collect(),
            ..Capture::default()
        })
        .frames[9]
            .is_janky
    };
    for (budget, usual, limit) in [
        (8 * MS, MS, 8 * MS),
        (0, MS, INTERVAL),
        (0, INTERVAL, 15 * MS),
    ] {
        assert!(!is_janky(budget, usual, limit));
        assert!(is_janky(budget, usual, limit + 1));
    }
}
