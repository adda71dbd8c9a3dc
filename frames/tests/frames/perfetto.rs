//! The forms in which a Perfetto trace is stored, and what is said of a trace that lost something.

use std::io::Write;

use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use frameperf_frames::{Capture, SchedKind, perfetto};
use frameperf_testkit::{Proto, SyntheticFrame, SyntheticTrace};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use crate::MS;

const APP: u32 = 700;

fn trace() -> SyntheticTrace {
    let mut trace = SyntheticTrace::new();
    trace.process(APP, "com.example.app");
    for token in 1..=5 {
        let start = token * 20 * MS;
        trace.run(start..start + 6 * MS, 0, APP, SyntheticTrace::ASLEEP);
        trace.section(start + MS..start + 5 * MS, APP, "layout");
        trace.frame(&SyntheticFrame {
            pid: APP,
            token,
            layer: Some("main"),
            expected: start..start + 16 * MS,
            actual: start..start + 6 * MS,
            ..SyntheticFrame::default()
        });
    }
    trace
}

fn read(bytes: &[u8]) -> Capture {
    assert!(perfetto::is_trace(bytes));
    perfetto::read(bytes).unwrap().capture
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn in_packet(field: u64, packed: Vec<u8>) -> Vec<u8> {
    Proto::new().bytes(1, Proto::new().bytes(field, packed)).0
}

#[test]
fn compression_changes_nothing() {
    let plain = trace().to_bytes();
    let expected = read(&plain);
    assert_eq!(
        (expected.timeline_frames.len(), expected.slices.len()),
        (5, 5)
    );
    assert_eq!(expected.slices[0].start, 21 * MS);
    assert_eq!(expected.warnings, [""; 0]);

    let mut zlib = ZlibEncoder::new(Vec::new(), Compression::fast());
    zlib.write_all(&plain).unwrap();
    let zlib = in_packet(50, zlib.finish().unwrap());
    let zstd = in_packet(133, compress_to_vec(&plain[..], CompressionLevel::Fastest));
    for packed in [gzip(&plain), gzip(&zlib), zlib, zstd] {
        assert_eq!(read(&packed), expected);
    }
}

#[test]
fn a_trace_that_is_cut_anywhere_keeps_its_start() {
    let plain = trace().to_bytes();
    let whole = read(&plain);
    for bytes in [gzip(&plain), plain] {
        let (mut known, mut told) = (0, 0);
        for length in 0..bytes.len() {
            let Ok(cut) = perfetto::read(&bytes[..length]) else {
                assert_eq!(known, 0, "cut at {length}");
                continue;
            };
            let frames = &cut.capture.timeline_frames;
            assert!(frames.len() >= known, "cut at {length}");
            let mut ended = frames.iter().filter(|it| it.end != 0);
            assert!(ended.all(|it| whole.timeline_frames.contains(it)));
            known = frames.len();
            told += usize::from(
                cut.capture
                    .warnings
                    .iter()
                    .any(|it| it.contains("cut short")),
            );
        }
        // A cut between two packets leaves no sign.
        assert!(known == 5 && told > bytes.len() * 3 / 4, "{known}, {told}");
    }
}

#[test]
fn a_compression_bomb_is_refused() {
    let padding = Proto::new().bytes(1, Proto::new().bytes(900, vec![0; 1 << 20]));
    let bomb = gzip(&padding.0).repeat(64);
    let error = perfetto::read(&bomb[..]).err().unwrap().to_string();
    assert!(error.contains("Perfetto trace"), "{error}");
}

#[test]
fn after_lost_events_no_thread_is_taken_to_run() {
    let switch = |time: u64, tid: u64, is_after_loss: bool| {
        let compact = (Proto::new().bytes(5, "thread"))
            .packed(1, [time + SyntheticTrace::BOOTTIME_AHEAD])
            .packed(2, [SyntheticTrace::ASLEEP])
            .packed(3, [tid])
            .packed(4, [120])
            .packed(6, [0]);
        let bundle = Proto::new().number(1, 0u32).number(3, is_after_loss);
        Proto::new().bytes(1, bundle.bytes(4, compact))
    };
    let mut trace = SyntheticTrace::new();
    trace.packet(2, switch(MS, 1, false));
    trace.packet(2, switch(2 * MS, 2, false));
    trace.packet(2, switch(9 * MS, 3, true));
    let capture = read(&trace.to_bytes());
    let blocked = (capture.sched.iter()).filter(|it| it.kind() == SchedKind::Blocked);
    assert_eq!(
        Vec::from_iter(blocked.map(|it| (it.time, it.tid))),
        [(2 * MS, 1)]
    );
    assert!(capture.warnings[0].contains("lost kernel events in 1 place"));
}

#[test]
fn each_event_is_converted_by_the_snapshot_before_it() {
    let mut trace = trace();
    // The device slept for a second, which only BOOTTIME counts.
    trace.snapshot(200 * MS, SyntheticTrace::BOOTTIME_AHEAD + 1200 * MS);
    trace.section(1210 * MS..1215 * MS, APP, "awake");
    let slices = read(&trace.to_bytes()).slices;
    let awake = slices.iter().find(|it| &*it.name == "awake").unwrap();
    assert_eq!((slices[0].start, awake.start), (21 * MS, 210 * MS));
}
