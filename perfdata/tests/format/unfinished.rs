//! What other tools leave when they are killed, and copies of their files that were cut.

use std::fs;

use frameperf_perfdata::{Dialect, Error, Record, Recording, Span};
use frameperf_testkit::shared;
use tempfile::NamedTempFile;

use crate::support;

const HEADER_SIZE: usize = 104;

/// simpleperf's `RecordFileWriter` seeks past the header, and writes it when it closes the file.
fn as_simpleperf_leaves_it(finished: &[u8], len: u64) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    let written = &finished[HEADER_SIZE..len as usize];
    fs::write(&file, [&[0; HEADER_SIZE], written].concat()).unwrap();
    file
}

/// Each sample's event, time and address.
fn samples(recording: &Recording) -> (Vec<(usize, u64, u64)>, Vec<String>) {
    let mut samples = Vec::new();
    let reading = recording.read(|event, record| {
        if let Record::Sample(sample) = record {
            samples.push((event, sample.stamp.time, sample.ip));
        }
    });
    (samples, reading.unwrap().warnings)
}

#[test]
fn a_killed_simpleperf_leaves_every_sample_of_each_real_recording() {
    let Some(folder) = shared("recordings") else {
        return;
    };
    let paths = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    let paths = Vec::from_iter(paths.filter(|it| it.extension().is_some_and(|it| it == "data")));
    assert!(paths.len() > 10);
    for path in paths {
        let (finished, bytes) = (Recording::open(&path).unwrap(), fs::read(&path).unwrap());
        // Killed after its last record, and after its last feature section.
        for len in [finished.header().data.end(), bytes.len() as u64] {
            let file = as_simpleperf_leaves_it(&bytes, len);
            let killed = Recording::open(&file).unwrap_or_else(|it| panic!("{path:?}: {it}"));
            let (seen, warnings) = samples(&killed);
            assert!(seen == samples(&finished).0, "{path:?}");
            assert!(
                warnings[0].contains("simpleperf was killed"),
                "{warnings:?}"
            );
            assert_eq!(killed.dialect(), Dialect::Simpleperf);
            let family = |it: &Recording| it.host().arch.starts_with('x');
            assert!(killed.host().arch.is_empty() || family(&killed) == family(&finished));
        }
    }
}

#[test]
fn simpleperfs_file_cut_at_any_byte_gives_every_whole_sample() {
    let Some(path) = shared("recordings/perf_merge1.data") else {
        return;
    };
    let (whole, bytes) = (Recording::open(&path).unwrap(), fs::read(&path).unwrap());
    let mut spans: Vec<Span> = Vec::new();
    let outcome = whole.inspect(|stored| {
        spans.extend(matches!(stored.record, Some(Record::Sample(_))).then_some(stored.span));
        Ok::<(), Error>(())
    });
    assert!(outcome.unwrap().is_empty() && spans.len() > 10);
    let (all, _) = samples(&whole);

    let copy = NamedTempFile::new().unwrap();
    fs::write(&copy, &bytes).unwrap();
    let is_near_a_sample = |len: &u64| (spans[0].offset..spans[10].end()).contains(len);
    let cuts = (0..bytes.len() as u64).filter(|len| is_near_a_sample(len) || len % 211 == 0);
    for file in [copy, as_simpleperf_leaves_it(&bytes, bytes.len() as u64)] {
        for len in cuts.clone().rev() {
            file.as_file().set_len(len).unwrap();
            let Ok(recording) = Recording::open(&file) else {
                assert!(len < whole.header().data.offset, "refused at {len} bytes");
                continue;
            };
            let (mut seen, warnings) = samples(&recording);
            let mut expected = all[..spans.partition_point(|it| it.end() <= len)].to_vec();
            seen.sort_unstable();
            expected.sort_unstable();
            assert!(seen == expected && !warnings.is_empty(), "at {len} bytes");
        }
    }
}

#[test]
fn zeros_before_anything_else_are_no_recording() {
    let file = NamedTempFile::new().unwrap();
    for rest in [vec![0; 5000], support::Random(1).bytes(5000)] {
        fs::write(&file, [vec![0; HEADER_SIZE], rest].concat()).unwrap();
        assert!(matches!(Recording::open(&file), Err(Error::Foreign { .. })));
    }
}
