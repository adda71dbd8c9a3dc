//! The reader against both writers, a full ring and a damaged one.
#![cfg(target_os = "linux")]

use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use frameperf_markers::layout::{self, Buffer, EVENT_COUNT, Slot};
use frameperf_markers::reader::{Event, Mark, Reader};

fn read(buffer: Buffer, reader: &mut Reader) -> Vec<Mark> {
    let mut events: Vec<Event> = Vec::new();
    reader.read(buffer, 1 << 54, &mut events);
    events.into_iter().map(|event| event.mark).collect()
}

fn words(values: impl Iterator<Item = u64>) -> Box<[AtomicU64; layout::WORDS]> {
    let words: Vec<_> = values.take(layout::WORDS).map(AtomicU64::new).collect();
    words.try_into().expect("a whole buffer")
}

#[test]
fn the_c_header_follows_the_layout() {
    let source = r#"#include "frameperf.h"
        int main(void) {
            frameperf_buffer_()[FRAMEPERF_LEASE_] = UINT64_MAX;
            frameperf_frame_begin(77);
            { FRAMEPERF_SCOPE("a longer name"); }
            frameperf_frame_end();
            return !fwrite(frameperf_buffer_(), FRAMEPERF_BYTES_, 1, stdout);
        }"#;
    let program = concat!(env!("CARGO_TARGET_TMPDIR"), "/layout");
    std::fs::write(format!("{program}.c"), source).unwrap();
    let mut compile = Command::new("cc");
    compile.args([
        "-Iinclude",
        "-pthread",
        &format!("{program}.c"),
        "-o",
        program,
    ]);
    assert!(compile.status().unwrap().success());
    let bytes = Command::new(program)
        .stdin(Stdio::null())
        .output()
        .unwrap()
        .stdout;
    assert_eq!(bytes.len(), layout::BYTES);
    let words = words(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes));
    let buffer = Buffer(&words);
    let section = Mark::SectionBegin("a longer name".into());
    let expected = [
        Mark::FrameBegin { budget: 77 },
        section,
        Mark::SectionEnd,
        Mark::FrameEnd,
    ];
    assert_eq!(read(buffer, &mut Reader::new(buffer, 0).unwrap()), expected);
    let id = buffer.slot(1, 0).unwrap().value;
    assert_eq!(u64::from(buffer.intern(b"a longer name")), id);
}

#[test]
fn overflow_is_counted_and_any_head_is_survived() {
    let words = words(std::iter::repeat(0));
    let buffer = Buffer(&words);
    buffer.initialize(1, 0);
    let mut reader = Reader::new(buffer, 0).unwrap();
    for time in 0..EVENT_COUNT + 5 {
        buffer.push(Slot {
            time,
            kind: layout::FRAME_END,
            tid: 1,
            value: 0,
        });
    }
    let marks = read(buffer, &mut reader);
    assert_eq!(
        (&marks[0], marks.len() as u64),
        (&Mark::Lost(5), EVENT_COUNT + 1)
    );
    for head in [u64::MAX, 3, 1 << 40, 0] {
        words[layout::HEAD].store(head, Relaxed);
        assert!(matches!(read(buffer, &mut reader)[0], Mark::Lost(_)));
    }
}
