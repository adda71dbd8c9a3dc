//! Files that were cut, spoiled or never recordings.

use std::fs::{self, File};
use std::path::Path;

use frameperf_perfdata::{Error, Record, Recording};

use crate::support::{self, Random, Seen};

fn small_file(path: &Path) -> (Vec<u8>, Vec<Seen>) {
    let mut writer = support::start(path);
    let written = support::write_records(&mut writer, 1, 20);
    writer.finish().unwrap();
    (fs::read(path).unwrap(), written)
}

/// Where each record that [`Recording::read`] gives ends.
fn record_ends(recording: &Recording) -> Vec<u64> {
    let mut ends = Vec::new();
    let outcome = recording.inspect(|stored| {
        if !matches!(stored.record, Some(Record::Other { .. })) {
            ends.push(stored.span.end());
        }
        Ok::<(), Error>(())
    });
    outcome.map(|_| ends).unwrap()
}

#[test]
fn a_file_cut_at_any_byte_gives_every_whole_record() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("perf.data");
    let writer = support::start(&path);
    let first_header = fs::read(&path).unwrap()[..104].to_vec();
    drop(writer);
    let (finished, written) = small_file(&path);
    let (ends, data) = {
        let recording = Recording::open(&path).unwrap();
        (record_ends(&recording), recording.header().data)
    };
    assert_eq!(ends.len(), written.len());
    // As a recorder leaves it that dies before it updates the header.
    let killed = [&first_header, &finished[104..]].concat();

    for bytes in [finished, killed] {
        fs::write(&path, &bytes).unwrap();
        let file = File::options().write(true).open(&path).unwrap();
        for len in (0..bytes.len() as u64).rev() {
            file.set_len(len).unwrap();
            let Ok(recording) = Recording::open(&path) else {
                assert!(len < data.offset, "refused at {len} bytes");
                continue;
            };
            let (seen, warnings) = support::read(&recording);
            let whole = ends.iter().filter(|&&end| end <= len).count();
            assert_eq!(seen, written[..whole], "at {len} bytes");
            assert_eq!(warnings.len(), 1, "at {len} bytes: {warnings:?}");
            if whole > 0 {
                assert_eq!(recording.binaries(), [support::binary()]);
                assert_eq!(recording.events(), support::events());
            }
        }
    }
}

/// Runs itself again under a limit on file size, which fails a write midway as a full disk does.
#[cfg(unix)]
#[test]
fn a_full_disk_leaves_a_readable_file() {
    const TARGET: &str = "FRAMEPERF_TEST_LIMITED_FILE";
    const RECORDS: u64 = 8000;
    if let Some(path) = std::env::var_os(TARGET) {
        let mut writer = support::start(Path::new(&path));
        assert!((0..RECORDS).any(|it| support::write_record(&mut writer, 2, it).1.is_err()));
        assert!(writer.finish().is_err());
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let [limited, whole] = ["limited", "whole"].map(|name| folder.path().join(name));
    let script = "trap '' XFSZ; ulimit -f 601; exec \"$0\" a_full_disk_leaves";
    let mut shell = std::process::Command::new("sh");
    shell
        .args(["-c", script])
        .arg(std::env::current_exe().unwrap());
    frameperf_testkit::run(shell.env(TARGET, &limited));

    let written = support::write_records(&mut support::start(&whole), 2, RECORDS);
    let ends = record_ends(&Recording::open(&whole).unwrap());
    let len = limited.metadata().unwrap().len();
    let recording = Recording::open(&limited).unwrap();
    let (seen, warnings) = support::read(&recording);
    assert!(recording.header().data.end() < len);
    assert_eq!(seen, written[..ends.partition_point(|&end| end <= len)]);
    assert!(warnings[0].contains("not finished"), "{warnings:?}");
    assert_eq!(recording.binaries(), [support::binary()]);
}

#[test]
fn spoiled_bytes_give_records_or_a_one_line_error() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("perf.data");
    let (ours, _) = small_file(&path);
    // Without the journal's first mark, the sections for other tools are read instead.
    let mut foreign = ours.clone();
    foreign[ours.windows(4).position(|it| it == b"FPRF").unwrap()] = 0;
    let (mut refused, mut warned) = (0, 0);
    for seed in 0..2000 {
        let mut random = Random(seed);
        let mut bytes = [&ours, &foreign][seed as usize % 2].clone();
        for _ in 0..=random.below(4) {
            let at = random.below(bytes.len() as u64 - 8) as usize;
            let value = [0, 0xff, random.below(256) as u8][random.below(3) as usize];
            bytes[at..=at + random.below(8) as usize].fill(value);
        }
        let path = folder.path().join(seed.to_string());
        fs::write(&path, bytes).unwrap();
        match Recording::open(&path).and_then(|it| it.read(|_, _| {})) {
            Ok(reading) => warned += usize::from(!reading.warnings.is_empty()),
            Err(error) => {
                assert_eq!(error.to_string().lines().count(), 1);
                refused += 1;
            }
        }
    }
    assert!(refused > 0 && warned > 0);
}

#[test]
fn what_is_no_recording_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("perf.data");
    let error = |path: &Path| Recording::open(path).err().unwrap().to_string();
    assert!(error(&path).contains("does not exist"));
    assert!(error(folder.path()).contains("is a directory"));
    let cases: [(&[u8], &str); 5] = [
        (b"", "is empty"),
        (b"\x7fELF and so on", "is not a perf.data file"),
        (b"PERFILE2", "ends inside its header"),
        (b"PERFILE2\x10\0\0\0\0\0\0\0", "written to a pipe"),
        (b"2ELIFREP", "big-endian"),
    ];
    for (bytes, expected) in cases {
        fs::write(&path, bytes).unwrap();
        assert!(error(&path).contains(expected), "{}", error(&path));
    }
}
