//! Sources that saw the same frames, or other times of the same app.

use frameperf_frames::{Capture, FrameStats, Layer, Slice};

use crate::{MS, judge};

const PERIOD: u64 = 16 * MS;

/// Frame 50 takes three refreshes longer than the others.
fn vsync(number: u64) -> u64 {
    1000 * MS + PERIOD * (number + if number > 50 { 3 } else { 0 })
}

fn trace(pid: u32) -> Capture {
    let slice = |tid, name: String, start, end| Slice {
        pid,
        tid,
        name: name.into(),
        start,
        end,
        ..Slice::default()
    };
    let slices = (1..=100).flat_map(|id| {
        let done = vsync(id + 1) - 8 * MS;
        [
            slice(
                pid,
                format!("Choreographer#doFrame {id}"),
                vsync(id),
                done - MS,
            ),
            slice(99, format!("DrawFrames {id}"), done - 2 * MS, done),
        ]
    });
    Capture {
        slices: slices.collect(),
        ..Capture::default()
    }
}

#[test]
fn a_trace_of_the_same_app_adds_the_frames_that_the_rows_lack() {
    let rows = (61..=90).map(|id| FrameStats {
        pid: 7,
        vsync_id: id,
        intended_vsync: vsync(id),
        input_start: vsync(id),
        completed: vsync(id) + 8 * MS,
        interval: PERIOD,
        ..FrameStats::default()
    });
    let with_trace_of = |pid| {
        judge(&Capture {
            rows: rows.clone().collect(),
            ..trace(pid)
        })
    };
    let frames = with_trace_of(7).frames;
    assert!(frames.iter().map(|it| it.start.0).eq((1..=100).map(vsync)));
    assert!(
        frames
            .iter()
            .filter(|it| it.is_janky)
            .map(|it| it.number)
            .eq([50])
    );

    let apart = with_trace_of(8);
    assert_eq!(apart.frames.len(), 30);
    assert!(apart.warnings[0].starts_with("70 frames from atrace"));
}

#[test]
fn presents_get_the_phases_of_the_frames_that_they_showed() {
    let layer = Layer {
        pid: 7,
        refresh_period: PERIOD,
        presents: (1..=101).map(|id| vsync(id) + PERIOD).collect(),
        ..Layer::default()
    };
    let frames = judge(&Capture {
        layers: vec![layer],
        ..trace(7)
    })
    .frames;
    assert!(
        frames
            .iter()
            .map(|it| it.work[0].start.0)
            .eq((1..=100).map(vsync))
    );
}
