//! A compressed recording holds what a plain one does, wherever its writer stops.

use std::fs;
use std::io::Write;

use frameperf_perfdata::{Record, Recording, add_attachment};

use crate::support::{self, Random};

#[test]
fn it_reads_back_at_every_checkpoint_and_takes_attachments() {
    let folder = tempfile::tempdir().unwrap();
    let (path, copy) = (folder.path().join("z"), folder.path().join("copy"));
    let mut writer = support::start_by(support::compressing, &path);
    let noise = Random(1).bytes(300_000);
    writer.add_attachment("noise", &noise).unwrap();
    let check = |written: &[support::Seen], warning_count| {
        fs::copy(&path, &copy).unwrap();
        add_attachment(&copy, "late", b"frames").unwrap();
        let recording = Recording::open(&copy).unwrap();
        let (seen, warnings) = support::read(&recording);
        assert!(seen == written);
        assert_eq!(warnings.len(), warning_count, "{warnings:?}");
        assert_eq!(recording.binaries(), [support::binary()]);
        assert!(recording.attachments("noise").eq([&noise[..]]));
        assert!(recording.attachments("late").eq([b"frames"]));
    };
    let mut written = Vec::new();
    for count in [0, 1, 2, 40, 6000] {
        written.extend(support::write_records(&mut writer, count, count));
        writer.checkpoint().unwrap();
        check(&written, 1);
    }
    writer.finish().unwrap();
    check(&written, 0);
}

#[test]
fn a_frame_may_be_larger_than_a_record() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("z");
    let mut writer = support::start_by(support::compressing, &path);
    let sample = |stack| {
        Record::Sample(frameperf_perfdata::Sample {
            stack,
            ..Default::default()
        })
    };
    let noise = Random(2).bytes(320_000);
    for stack in noise.chunks(40_000) {
        writer.write(2, &sample(stack)).unwrap();
    }
    writer.finish().unwrap();
    let mut stacks = Vec::new();
    let reading = Recording::open(&path).unwrap().read(|_, record| {
        if let Record::Sample(sample) = record {
            stacks.extend_from_slice(sample.stack);
        }
    });
    assert!(reading.unwrap().warnings.is_empty() && stacks == noise);
}

#[test]
fn a_cut_copy_gives_the_records_before_the_cut() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("z");
    let mut writer = support::start_by(support::compressing, &path);
    let (first, mut written) = (writer.bytes_written() as usize, Vec::new());
    let mut checkpoints = vec![(0, 0)];
    for seed in 0..4 {
        written.extend(support::write_records(&mut writer, seed, 20));
        writer.checkpoint().unwrap();
        checkpoints.push((writer.bytes_written() as usize, written.len()));
    }
    writer.finish().unwrap();
    let (bytes, mut most) = (fs::read(&path).unwrap(), 0);
    let mut copy = fs::File::create(&path).unwrap();
    copy.write_all(&bytes[..first - 1]).unwrap();
    for len in first..bytes.len() {
        copy.write_all(&bytes[len - 1..len]).unwrap();
        let (seen, warnings) = support::read(&Recording::open(&path).unwrap());
        assert!(written.starts_with(&seen) && seen.len() >= most, "{len}");
        assert_eq!(warnings.len(), 1, "{len}: {warnings:?}");
        let passed = checkpoints.iter().rfind(|it| it.0 <= len).unwrap();
        assert_eq!(seen.len(), passed.1, "{len}");
        most = seen.len();
    }
    assert_eq!(most, written.len());
}
