//! Synthetic dumps, built from the formats' descriptions: no device printed these.

use std::ops::Range;

use frameperf_frames::{Capture, Closed, FrameStats, Layer, layers_of};

use crate::{MS, judge, parse};

/// Android 13's form, whose header swaps the interval and the start time.
fn framestats(frames: Range<u64>) -> String {
    let mut text = format!(
        "** Graphics info for pid 7 [a.b] **\nStats since: 1ns\nTotal frames rendered: {}\n\
         Janky frames: 0 (0.00%)\n---PROFILEDATA---\nFlags,FrameTimelineVsyncId,IntendedVsync,Vsync,\
         InputEventId,HandleInputStart,FrameDeadline,FrameInterval,FrameStartTime,FrameCompleted,\n",
        frames.end
    );
    for id in frames {
        let at = 9000 * MS + id * 8 * MS;
        text += &format!(
            "0,{id},{at},{at},-5,{at},{},{at},8000000,{},\n",
            at + 16 * MS,
            at + 9 * MS
        );
    }
    text + "0,1,99000000000,99000000000,0,0,0,0,0,0,\n---PROFILEDATA---\n"
}

#[test]
fn polls_drop_repeats_and_count_what_was_lost() {
    let text = [0..120, 60..180, 180..300, 330..450]
        .map(framestats)
        .concat();
    let capture = parse(&text);
    assert_eq!(capture.rows[0].interval, 8 * MS);
    let timeline = judge(&capture);
    assert_eq!(
        (timeline.frames.len(), timeline.gaps, timeline.lost_frames),
        (420, 1, 30)
    );
    assert_eq!(timeline.statistics().janky, 0);
    assert_eq!(capture.histories()[0].statistics.total, 450);
}

#[test]
fn a_row_whose_start_is_damaged_is_counted() {
    let capture = parse(&framestats(0..3).replace("\n0,1,9008", "\n$ 0,1,9008"));
    assert_eq!(capture.rows.len(), 2);
    let warnings = judge(&capture).warnings.join("\n");
    assert!(warnings.contains("1 rows are left out: they do not fit"));
}

#[test]
fn many_polls_that_repeat_a_hidden_window_count_each_frame_once() {
    let rows = |window, numbers: Range<u64>| {
        numbers.map(move |number| FrameStats {
            window,
            intended_vsync: number * 8 * MS,
            ..FrameStats::default()
        })
    };
    let mut all = Capture::default();
    for poll in 0..500 {
        let ring = 200 + 48 * poll..320 + 48 * poll;
        all.merge(Capture {
            rows: rows(1, ring.clone()).chain(rows(2, 0..120)).collect(),
            layers: vec![Layer {
                presents: ring.collect(),
                ..Layer::default()
            }],
            ..Capture::default()
        });
    }
    let shown = 200..320 + 48 * 499;
    assert!(all.layers[0].presents.iter().copied().eq(shown.clone()));
    assert!(all.gaps.is_empty() && all.layers[0].gaps.is_empty());
    assert!((all.rows.into_iter()).eq(rows(2, 0..120).chain(rows(1, shown))));
}

#[test]
fn a_gap_between_latency_dumps_is_no_frame() {
    let dump = |times: [u64; 3]| {
        let rows = times.map(|it| format!("1\t{}\t1\n", it * 10 * MS)).concat();
        format!("10000000\n0\t0\t0\n{rows}1\t{}\t1\n\n", i64::MAX)
    };
    let timeline = judge(&parse(
        &[[1, 2, 3], [2, 3, 4], [20, 21, 22]].map(dump).concat(),
    ));
    assert_eq!(
        (
            timeline.frames.len(),
            timeline.gaps,
            timeline.statistics().janky
        ),
        (5, 1, 0)
    );
}

#[test]
fn synthetic_graphicsstats_are_ranked_and_merged_once() {
    let entry = |(package, since, total, janky): (&str, u64, u64, u64)| {
        format!(
            "Package: {package}\nVersion: 3\nStats since: {since}ns\nStats end: 99ns\n\
             Total frames rendered: {total}\nJanky frames: {janky} (1.00%)\n\
             HISTOGRAM: 5ms={} 40ms={janky} 4950ms=0\n\n",
            total - janky
        )
    };
    let entries = [
        ("a", 1, 900, 2),
        ("b", 1, 50, 1),
        ("b", 1, 60, 4),
        ("b", 2, 40, 2),
    ];
    let histories = parse(&entries.map(entry).concat()).histories();
    let ranked = histories.iter().map(|it| {
        (
            &*it.package,
            it.runs,
            it.statistics.total,
            it.statistics.janky,
        )
    });
    assert!(ranked.eq([("b", 2, 100, 6), ("a", 1, 900, 2)]));
    assert!(
        histories[0]
            .statistics
            .percentiles
            .values()
            .eq(&[5, 5, 40, 40])
    );
}

#[test]
fn unbalanced_sections_are_closed_and_counted() {
    let bodies = [
        "trace_event_clock_sync: parent_ts=10.000000",
        "E",
        "B|7|Choreographer#doFrame 1",
        "B|7|leak|ed",
        "E|7",
        "B|7|Choreographer#doFrame 2",
    ];
    let lines = bodies.iter().zip(0..).map(|(body, at)| {
        format!("a [1]-b-7 (  7) [001] ..... 50.00{at}000: tracing_mark_write: {body}\n")
    });
    let text: String = lines.collect();
    let capture = parse(&text);
    let slices = capture
        .slices
        .iter()
        .map(|it| (it.start / MS, it.end / MS, it.closed()));
    assert!(slices.eq([
        (10_002, 10_004, Closed::ByParent),
        (10_003, 10_004, Closed::ByEnd),
        (10_005, 10_005, Closed::Never)
    ]));
    assert_eq!(capture.unbalanced_sections, 3);
    // Vsync ids put the trace on the clock of the rows.
    let timeline = judge(&parse(&(text + &framestats(1..2))));
    assert_eq!(timeline.sections[0].start, timeline.frames[0].start);
}

#[test]
fn the_layer_with_buffers_comes_first() {
    let list = "a.b/a.b.Main#5\nBackground for SurfaceView[a.b/a.b.Main]#8\na.bc/a.bc.Main#9\n\
        RequestedLayerState{1f SurfaceView[a.b/a.b.Main](BLAST)#7 parentId=6}\r\n";
    assert_eq!(
        layers_of(list, "a.b"),
        ["1f SurfaceView[a.b/a.b.Main](BLAST)#7", "a.b/a.b.Main#5"]
    );
}
