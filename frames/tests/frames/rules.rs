//! Each of Android's rules, on both sides of its threshold.

use frameperf_frames::{Capture, Cause, Frame, FrameStats, Histogram, Rules, Timeline};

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
    assert!(!Timeline::new(&capture, &Rules::at(30.0)).frames[0].is_janky);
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
