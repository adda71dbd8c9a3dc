//! Other tools' files: built byte by byte, and simpleperf's from real devices.

use std::fs;

use frameperf_perfdata::{
    Dialect, Error, Record, Recording, StackStatus, context, read_format, sample_type,
};

use crate::support::{self, BASE_FIELDS, words};

fn record(kind: u64, body: &[u64]) -> Vec<u8> {
    let size = 8 + 8 * body.len() as u64;
    [words(&[kind | size << 48]), words(body)].concat()
}

fn sample(time: u64) -> Vec<u8> {
    record(9, &[0x1000, 0, time, 1, 0, 1])
}

/// Reads a file of perf's with one event. Gives the samples' times, the losses and the warnings.
fn read(records: &[Vec<u8>]) -> Result<(Vec<u64>, u64, Vec<String>), Error> {
    let mut attr = support::event("", (1, 0), BASE_FIELDS, 1).attr;
    attr.set_read_format(read_format::ID | read_format::LOST);
    let data = records.concat();
    let header = words(&[104, 144, 104, 144, 248, data.len() as u64, 0, 0, 0, 0, 0, 0]);
    let file = tempfile::NamedTempFile::new().unwrap();
    let parts: [&[u8]; 5] = [b"PERFILE2", &header, attr.as_bytes(), &[0; 16], &data];
    fs::write(file.path(), parts.concat()).unwrap();
    let (mut times, mut lost) = (Vec::new(), 0);
    let reading = Recording::open(file.path())?.read(|_, record| match record {
        Record::Sample(sample) => times.push(sample.stamp.time),
        Record::Lost { count, .. } => lost += count,
        _ => {}
    })?;
    Ok((times, lost, reading.warnings))
}

#[test]
fn records_are_ordered_across_any_number_of_rounds() {
    let rounds = [50, 30, 60, 70, 10].map(|time| [sample(time), record(68, &[])].concat());
    assert_eq!(
        read(&rounds).unwrap(),
        (vec![10, 30, 50, 60, 70], 0, vec![])
    );
}

#[test]
fn a_lost_sample_counts_once() {
    let in_ring = record(2, &[1, 5, 0, 20, 1, 0]);
    let in_hardware = record(13, &[100, 0, 30, 1, 0]);
    let total = |count| record(13, &[count, 0, 0, 1, 0]);
    let lost = |records: &[Vec<u8>]| read(records).unwrap().1;
    assert_eq!(lost(&[in_ring.clone(), total(5)]), 5);
    assert_eq!(lost(&[in_ring.clone(), total(4), total(3)]), 7);
    assert_eq!(lost(&[in_ring, in_hardware, total(5)]), 105);
}

#[test]
fn unknown_and_short_records_are_passed_over_with_a_warning() {
    let records = [sample(1), record(999, &[0]), record(9, &[0]), sample(2)];
    let (times, _, warnings) = read(&records).unwrap();
    assert_eq!(times, [1, 2]);
    assert_eq!(
        warnings,
        [
            "passed over 1 record with missing fields",
            "passed over 1 record of unknown type 999"
        ]
    );
}

#[test]
fn a_record_without_a_size_ends_the_reading_with_a_warning() {
    let (times, _, warnings) = read(&[sample(1), vec![0; 8], sample(2)]).unwrap();
    assert_eq!(times, [1]);
    assert!(warnings[0].contains("damaged at byte 304"), "{warnings:?}");
}

#[test]
fn samples_that_cannot_be_decoded_are_an_error() {
    let error = |record| read(&[record]).unwrap_err().to_string();
    assert!(error([record(71, &[8, 0, 0, 0, 0]), vec![0; 8]].concat()).contains("hardware trace"));
    assert!(error(with_bytes(81, b"\x04\x22\x4d\x18 lz4")).contains("other than zstd"));
}

#[test]
fn an_unknown_feature_is_passed_over_with_a_warning() {
    let attr = support::event("", (1, 0), BASE_FIELDS, 1).attr;
    let header = words(&[104, 144, 104, 144, 248, 56, 0, 0, 1 << 60, 0, 0, 0]);
    let data = [&[0; 16][..], &sample(1), &words(&[320, 8, 42])].concat();
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(
        &file,
        [b"PERFILE2", &header[..], attr.as_bytes(), &data].concat(),
    )
    .unwrap();
    let (seen, warnings) = support::read(&Recording::open(&file).unwrap());
    assert_eq!(seen.len(), 1);
    assert_eq!(
        warnings,
        ["passed over feature sections of unknown type: 60"]
    );
}

/// A pipe with one event whose samples also hold `fields`.
fn piped(fields: u64, records: &[Vec<u8>]) -> Recording {
    let attr = support::event("", (1, 0), BASE_FIELDS | fields, 1).attr;
    let event = [&words(&[64 | 144 << 48])[..], attr.as_bytes(), &words(&[1])].concat();
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let parts: [&[u8]; 4] = [b"PERFILE2", &words(&[16]), &event, &records.concat()];
    std::io::Write::write_all(&mut file, &parts.concat()).unwrap();
    Recording::open(file.path()).unwrap()
}

#[test]
fn a_pipe_that_ends_within_a_round_is_cut_short() {
    let (round, torn) = (record(68, &[]), sample(3)[..20].to_vec());
    for (records, is_cut) in [
        (vec![sample(1), sample(2)], false),
        (
            vec![sample(1), round.clone(), sample(2), round.clone()],
            false,
        ),
        (vec![sample(1), round.clone(), sample(2)], true),
        (vec![sample(1), round, sample(2), torn], true),
    ] {
        let mut samples = 0;
        let count = |_, it: &Record| samples += usize::from(matches!(it, Record::Sample(_)));
        let reading = piped(0, &records).read(count).unwrap();
        let told: Vec<_> = reading
            .warnings
            .iter()
            .map(|it| it.contains("cut short"))
            .collect();
        assert_eq!((samples, reading.lacks_records), (2, is_cut));
        assert_eq!(told, vec![true; is_cut.into()]);
    }
}

fn with_bytes(kind: u64, body: &[u8]) -> Vec<u8> {
    [&words(&[kind | (8 + body.len() as u64) << 48]), body].concat()
}

fn word(text: &[u8; 8]) -> u64 {
    u64::from_le_bytes(*text)
}

/// A zstd frame's header with a 128 KB window.
const FRAME: [u8; 6] = [0x28, 0xb5, 0x2f, 0xfd, 0, 7 << 3];

#[test]
fn a_compressed_stream_may_cross_records_and_never_end() {
    let plain = [sample(3), sample(1)].concat();
    let block = (plain.len() as u32 * 8).to_le_bytes();
    let stream = [&FRAME[..], &block[..3], &plain].concat();
    let (first, second) = stream.split_at(40);
    let padded = [&words(&[second.len() as u64]), second, &[0; 7]].concat();
    let records = [with_bytes(81, first), sample(2), with_bytes(83, &padded)];
    assert_eq!(read(&records).unwrap(), (vec![1, 2, 3], 0, vec![]));

    let (times, _, warnings) =
        read(&[with_bytes(81, &stream), with_bytes(81, &[0xff; 8])]).unwrap();
    assert_eq!(times, [1, 3]);
    assert!(
        warnings[0].contains("data section is damaged"),
        "{warnings:?}"
    );
}

#[test]
fn decompression_is_bounded() {
    let repeated_zeros = ((128u32 << 10) << 3 | 2).to_le_bytes();
    let stream = [FRAME.to_vec(), repeated_zeros.repeat(1000)].concat();
    let error = read(&[with_bytes(81, &stream)]).unwrap_err();
    assert!(error.to_string().contains("too large"), "{error}");
}

#[test]
fn deferred_user_chains_rejoin_their_samples() {
    let (kernel, deferred) = (context::KERNEL, context::USER_DEFERRED);
    let sample = |time, cookie| {
        record(
            9,
            &[0xf0, 0, time, 1, 0, 1, 4, kernel, 0xf0, deferred, cookie],
        )
    };
    let user = record(22, &[77, 2, 0x10, 0x20, 0, 3, 1, 0]);
    let mut seen = Vec::new();
    let recording = piped(
        sample_type::CALLCHAIN,
        &[sample(1, 77), user, sample(4, 78)],
    );
    let reading = recording.read(|_, record| {
        if let Record::Sample(it) = record {
            seen.push((it.callchain.iter().collect::<Vec<_>>(), it.status));
        }
    });
    assert_eq!(reading.unwrap().warnings, [""; 0]);
    let whole = vec![kernel, 0xf0, context::USER, 0x10, 0x20];
    assert_eq!(
        seen,
        [
            (whole, StackStatus::Unknown),
            (vec![kernel, 0xf0], StackStatus::Cut)
        ]
    );
}

#[test]
fn records_describe_events_and_code() {
    let kallsyms = with_bytes(32769, b"\x08\0\0\0ff T fn\n");
    let recording = piped(
        0,
        &[
            record(78, &[2, 1, word(b"ticks\0\0\0")]),
            with_bytes(32772, &kallsyms[..9]),
            with_bytes(32772, &kallsyms[9..]),
            record(32773, &[]),
            record(32770, &[2, 5, 0x1000, word(b"/lib.so\0")]),
            record(32771, &[0x1010, 8, 5, word(b"old\0\0\0\0\0")]),
            record(17, &[0xf000, 32 | 1 << 32, word(b"bpf_one\0"), 0, 9, 1, 0]),
        ],
    );
    assert_eq!(recording.events()[0].name, "ticks");
    assert_eq!(recording.kallsyms(), Some(&b"ff T fn\n"[..]));
    let symbols = recording.binaries().iter().flat_map(|it| &it.symbols);
    let symbols: Vec<_> = symbols
        .map(|it| (it.address, it.size, &it.name[..]))
        .collect();
    assert_eq!(symbols, [(0x1010, 8, &b"old"[..]), (0, 32, b"bpf_one")]);
    let mut mapped = Vec::new();
    let reading = recording.read(|_, record| {
        if let Record::Mmap(it) = record {
            mapped.push((it.stamp.time, it.start, it.len));
        }
    });
    assert_eq!(
        (mapped, reading.unwrap().warnings),
        (vec![(9, 0xf000, 32)], vec![])
    );
}

#[test]
fn simpleperf_recordings_have_the_events_and_samples_that_it_reports() {
    let Some(folder) = frameperf_testkit::shared("recordings") else {
        return;
    };
    let mut compared = 0;
    for entry in fs::read_dir(folder.join("expected")).unwrap() {
        let report = entry.unwrap().path();
        let name = report.file_name().unwrap().to_str().unwrap();
        let Some(name) = name.strip_suffix(".children.csv") else {
            continue;
        };
        let recording = Recording::open(folder.join(format!("{name}.data"))).unwrap();
        let (seen, warnings) = support::read(&recording);
        assert_eq!(recording.dialect(), Dialect::Simpleperf, "{name}");
        assert!(warnings.is_empty(), "{name}: {warnings:?}");
        // Off-CPU reports merge two events, and drop each thread's last sample.
        if recording
            .meta()
            .get("trace_offcpu")
            .is_some_and(|it| it == "true")
        {
            continue;
        }
        let report = fs::read_to_string(&report).unwrap();
        let values = |label| report.lines().filter_map(move |it| it.strip_prefix(label));
        for (index, (event, samples)) in values("Event: ").zip(values("Samples: ")).enumerate() {
            let count = seen
                .iter()
                .filter(|it| it.is_sample && it.event == index)
                .count();
            assert_eq!(count.to_string(), samples, "{name}");
            assert_eq!(
                Some(&*recording.events()[index].name),
                event.split(' ').next(),
                "{name}"
            );
            compared += 1;
        }
    }
    assert!(compared > 0);
}
