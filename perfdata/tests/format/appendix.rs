//! Adding to a file that a recorder has left.

use std::fs;
use std::path::Path;

use frameperf_perfdata::{Recording, add_attachment};
use frameperf_testkit::shared;

use crate::support;

fn added(path: &Path) -> Vec<Vec<u8>> {
    let recording = Recording::open(path).unwrap();
    recording.attachments("added").map(Vec::from).collect()
}

/// The records and the warnings.
fn contents(path: &Path) -> (Vec<String>, Vec<String>) {
    let mut records = Vec::new();
    let recording = Recording::open(path).unwrap();
    let reading = recording.read(|_, record| records.push(format!("{record:?}")));
    (records, reading.unwrap().warnings)
}

fn assert_takes_attachments(original: &[u8]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path();
    fs::write(path, original).unwrap();
    let before = contents(path);
    let attachments = [vec![7; 100_001], vec![], vec![1]];
    for bytes in &attachments {
        add_attachment(path, "added", bytes).unwrap();
    }
    assert_eq!(added(path), attachments);
    assert!(!before.0.is_empty() && contents(path) == before);

    // Cut off before its first word was written, an attachment hides no other.
    let mut bytes = fs::read(path).unwrap();
    assert!(bytes.starts_with(original));
    bytes[original.len()..][..8].fill(0);
    fs::write(path, bytes).unwrap();
    assert_eq!(added(path), attachments[1..]);
    assert!(contents(path) == before);
}

#[test]
fn our_files_take_attachments_in_any_state() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut writer = support::start(file.path());
    support::write_records(&mut writer, 1, 50);
    writer.checkpoint().unwrap();
    let unfinished = fs::read(file.path()).unwrap();
    writer.finish().unwrap();
    let finished = fs::read(file.path()).unwrap();
    for whole in [unfinished, finished] {
        assert_takes_attachments(&whole);
        assert_takes_attachments(&whole[..whole.len() - 3]);
    }
}

#[test]
fn a_file_of_simpleperf_takes_attachments() {
    if let Some(path) = shared("recordings/perf_with_symbols.data") {
        assert_takes_attachments(&fs::read(path).unwrap());
    }
}

#[test]
fn a_copy_cut_among_its_attachments_keeps_the_whole_ones_and_says_so() {
    const FOOTER: u64 = 24;
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path();
    let mut writer = support::start(path);
    support::write_records(&mut writer, 1, 5);
    let mut ends = vec![writer.finish().unwrap()];
    let (records, _) = contents(path);
    let attachments = [vec![1; 50], vec![2; 9]];
    for bytes in &attachments {
        add_attachment(path, "added", bytes).unwrap();
        ends.push(path.metadata().unwrap().len());
    }
    for len in (ends[0]..ends[2]).rev() {
        file.as_file().set_len(len).unwrap();
        let whole = ends[1..].partition_point(|end| end - FOOTER <= len);
        assert_eq!(added(path), attachments[..whole], "at {len} bytes");
        let (seen, warnings) = contents(path);
        assert_eq!(seen, records);
        // A cut between two attachments leaves a file as it once was.
        assert_eq!(warnings.is_empty(), ends.contains(&len), "at {len} bytes");
    }
}

#[test]
fn what_is_no_recording_is_left_alone() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(file.path(), "some other file").unwrap();
    assert!(add_attachment(file.path(), "added", b"x").is_err());
    assert_eq!(fs::read(file.path()).unwrap(), b"some other file");
}
