//! What is written is what is read.

use std::fs::File;

use frameperf_perfdata::{
    Dialect, Record, RecordStats, Recording, Sample, StackStatus, Words, Writer, sample_type,
};

use crate::support::{self, Random};

#[test]
fn everything_comes_back_whether_or_not_the_file_was_finished() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("perf.data");
    for seed in 0..6 {
        let is_finished = seed % 2 == 0;
        let stats = RecordStats {
            samples: seed,
            throttles: 3,
            ..RecordStats::default()
        };
        let attachments = [Random(seed).bytes(200_000), vec![], vec![1]];
        let mut writer = support::start(&path);
        writer.set_meta("key", "old").unwrap();
        writer
            .add_symbols(0, &support::symbols(3000..6000))
            .unwrap();
        let written = support::write_records(&mut writer, seed, 3000);
        writer.add_symbols(0, &support::symbols(1..3000)).unwrap();
        writer.set_meta("key", "new\nvalue").unwrap();
        writer.set_stats(&stats).unwrap();
        writer.add_attachment("other", b"other").unwrap();
        for bytes in &attachments {
            writer.add_attachment("vdso", bytes).unwrap();
        }
        if is_finished {
            assert_eq!(writer.finish().unwrap(), path.metadata().unwrap().len());
        } else {
            writer.checkpoint().unwrap();
        }

        let recording = Recording::open(&path).unwrap();
        let (seen, warnings) = support::read(&recording);
        assert_eq!(seen, written, "seed {seed}");
        assert_eq!(warnings.len(), usize::from(!is_finished), "{warnings:?}");
        assert_eq!(recording.dialect(), Dialect::Frameperf);
        assert!(!recording.callers_are_return_addresses());
        assert_eq!(recording.events(), support::events());
        assert_eq!(recording.host(), &support::host());
        assert_eq!(recording.meta()["key"], "new\nvalue");
        assert_eq!(recording.stats(), Some(&stats));
        assert_eq!(recording.tracepoints(), [support::tracepoint()]);
        assert!(recording.attachments("vdso").eq(&attachments));
        let mut binary = support::binary();
        binary.symbols = support::symbols(0..6000);
        assert_eq!(recording.build_ids()[0].build_id, binary.build_id);
        assert_eq!(recording.binaries(), [binary]);
    }
}

#[test]
fn a_chain_too_long_for_a_record_keeps_its_leaf_end_and_is_flagged() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let chain = support::words(&(1..10_000).collect::<Vec<_>>());
    let sample = Sample {
        callchain: Words::new(&chain),
        status: StackStatus::Whole,
        ..Sample::default()
    };
    let mut writer = support::start(file.path());
    writer.write(0, &Record::Sample(sample)).unwrap();
    writer.finish().unwrap();

    let mut found = Vec::new();
    let recording = Recording::open(file.path()).unwrap();
    let reading = recording.read(|_, record| {
        if let Record::Sample(sample) = record {
            assert!(sample.callchain.len() > 8000);
            assert!(chain.starts_with(sample.callchain.as_bytes()));
            found.push(sample.status);
        }
    });
    assert!(reading.unwrap().warnings.is_empty());
    assert_eq!(found, [StackStatus::Cut]);
}

#[test]
fn events_whose_records_cannot_be_told_apart_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let events = [10, 20].map(|id| support::event("clock", (1, 0), sample_type::IP, id));
    let file = File::create(folder.path().join("perf.data")).unwrap();
    assert!(Writer::new(file, &events).is_err());
}
