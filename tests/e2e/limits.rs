//! Inputs at and past the limits of docs/limits.md, with 1 GB of memory.

use std::fs::{self, File};
use std::process::Command;

use frameperf_perfdata::{
    Attr, Comm, CpuMode, Event, Mmap, Record, Sample, Stamp, Task, Words, Writer, sample_type,
};
use frameperf_symbols::dex_methods;
use frameperf_testkit::{Folded, Workload, has_tools, run};

use crate::support::{FRAMEPERF, Lab, assert_fails_in_one_line};

const TOO_LARGE: &str = "compressed records grow too large";
const CODE: u64 = 0x10_0000;

/// The stack is small too, so that recursion over a deep chain would overflow it.
fn capped(lab: &Lab, arguments: &str) -> Command {
    let mut command = lab.command("sh -c");
    command.arg(r#"ulimit -v 1048576 && ulimit -s 512 && exec "$0" "$@""#);
    command.arg(FRAMEPERF).args(arguments.split_whitespace());
    command
}

/// Begins `perf.data` with a process that has mapped `library` at [`CODE`].
fn start(lab: &Lab, library: &[u8]) -> Writer {
    let mut attr = Attr::default();
    attr.set_sample_type(
        sample_type::IP
            | sample_type::TID
            | sample_type::TIME
            | sample_type::PERIOD
            | sample_type::CALLCHAIN,
    );
    let (name, ids) = ("cycles".to_owned(), vec![1]);
    let file = File::create(lab.path("perf.data")).unwrap();
    let mut writer = Writer::new(file, &[Event { name, attr, ids }]).unwrap();
    let mapping = Mmap {
        mode: CpuMode::User,
        pid: 1,
        tid: 1,
        start: CODE,
        len: CODE,
        path: library,
        ..Mmap::default()
    };
    writer.write(0, &Record::Mmap(mapping)).unwrap();
    writer
}

/// `offsets` lie in the library, the leaf's first.
fn add_sample(writer: &mut Writer, tid: u32, period: u64, offsets: impl Iterator<Item = u64>) {
    let chain: Vec<u8> = offsets.flat_map(|it| (CODE + it).to_le_bytes()).collect();
    let callchain = Words::new(&chain);
    let sample = Sample {
        stamp: Stamp {
            pid: 1,
            tid,
            ..Stamp::default()
        },
        mode: CpuMode::User,
        ip: callchain.get(0).unwrap(),
        period,
        callchain,
        ..Sample::default()
    };
    writer.write(0, &Record::Sample(sample)).unwrap();
}

/// A recording whose recorder was killed just after it wrote `records`.
fn end_with(lab: &Lab, records: &[u8]) {
    start(lab, b"/lib.so").checkpoint().unwrap();
    let bytes = [&lab.read("perf.data"), records].concat();
    fs::write(lab.path("perf.data"), bytes).unwrap();
}

fn record(kind: u32, body: &[u8]) -> Vec<u8> {
    let size = u16::try_from(8 + body.len()).unwrap();
    [&kind.to_le_bytes()[..], &[0, 0], &size.to_le_bytes(), body].concat()
}

/// An open zstd frame in which every 4 bytes stand for 128 KB of zeros.
fn zeros(megabytes: usize) -> Vec<u8> {
    let block = [0x02, 0x00, 0x10, 0x00].repeat(8 * megabytes);
    [&[0x28, 0xb5, 0x2f, 0xfd, 0x00, 0x38], &block[..]].concat()
}

#[test]
fn every_view_takes_the_deepest_stacks() {
    let lab = Lab::new();
    let mut writer = start(&lab, b"/lib.so");
    add_sample(&mut writer, 1, 1, (1..=8100).map(|it| 4 * it));
    add_sample(&mut writer, 1, 1, (1..=8100).map(|it| 4 * (it % 3 + 1)));
    add_sample(&mut writer, 1, 1, std::iter::repeat_n(4, 20_000));
    writer.finish().unwrap();

    let stacks = Folded::parse(&run(&mut capped(&lab, "export --format folded")));
    let mut depths: Vec<_> = stacks.stacks.iter().map(|it| it.frames.len()).collect();
    depths.sort_unstable();
    assert!(matches!(depths[..], [8100, 8100, 8159]), "{depths:?}");
    let formats = ["script", "firefox", "pprof", "perfetto", "studio", "sqlite"];
    let exports = formats.map(|it| format!("export --format {it}"));
    let views = [
        "report -g caller",
        "report -g callee",
        "flamegraph --max-depth 9000",
        "flamegraph --reverse",
    ];
    for view in views.into_iter().chain(exports.iter().map(String::as_str)) {
        run(&mut capped(&lab, &format!("{view} -o out")));
        assert!(lab.read("out").len() > 50_000, "{view}");
    }
}

#[test]
fn compression_bombs_are_refused() {
    let lab = Lab::new();
    let attr = record(64, Attr::default().as_bytes());
    let pipe = [
        &b"PERFILE2\x10\0\0\0\0\0\0\0"[..],
        &attr,
        &record(81, &zeros(2000)),
    ]
    .concat();
    fs::write(lab.path("piped.data"), pipe).unwrap();
    assert_fails_in_one_line(&mut capped(&lab, "report -i piped.data"), TOO_LARGE);

    // Each entry of the journal is within the limit, but not all together.
    let frame = zeros(40);
    let len = [frame.len() as u8 | 0x80, (frame.len() >> 7) as u8];
    let entry = [&[10 << 3 | 2], &len[..], &frame].concat();
    let piece = [
        b"FPRF\x01\x03",
        &(entry.len() as u16).to_le_bytes()[..],
        &entry,
    ]
    .concat();
    end_with(&lab, &record(68, &piece));
    run(&mut capped(&lab, "report"));
    end_with(&lab, &record(68, &piece).repeat(3));
    assert_fails_in_one_line(&mut capped(&lab, "report"), TOO_LARGE);

    let script = r"printf 'TRACE:\n\170\234'; head -c 20000000 /dev/zero | gzip | tail -c +11";
    run(lab.command("sh -c").arg(format!("({script}) >trace")));
    assert_fails_in_one_line(&mut capped(&lab, "frames trace"), "implausibly large");
}

#[test]
fn false_sizes_and_counts_claim_no_memory() {
    let lab = Lab::new();
    let sample = [CODE, 1, 0, 1, 1 << 40].map(u64::to_le_bytes).concat();
    end_with(&lab, &record(9, &sample));
    let messages = capped(&lab, "report").output().unwrap().stderr;
    let messages = String::from_utf8(messages).unwrap();
    assert!(
        messages.contains("1 record with missing fields"),
        "{messages}"
    );

    let mut bytes = lab.read("perf.data");
    bytes[32..40].copy_from_slice(&(144u64 << 32).to_le_bytes());
    fs::write(lab.path("perf.data"), bytes).unwrap();
    assert_fails_in_one_line(&mut capped(&lab, "report"), "list of events");

    let mut writer = start(&lab, b"/lib.so");
    (0..2).for_each(|_| add_sample(&mut writer, 1, 1 << 63, 0..1));
    writer.finish().unwrap();
    assert_fails_in_one_line(&mut capped(&lab, "report"), "more than 2^64 events");
}

#[test]
fn a_section_that_claims_gigabytes_is_taken_to_be_absent() {
    let lab = lab!(Workload::new("shares.c").flags("-g -gz=zlib"));
    if !has_tools(&["readelf"]) {
        return;
    }
    let sections = run(&mut lab.command("readelf -SW shares"));
    let (_, row) = sections.split_once(".debug_info").unwrap();
    let offset = usize::from_str_radix(row.split_whitespace().nth(2).unwrap(), 16).unwrap();
    let mut bytes = lab.read("shares");
    let has_lines = |bytes: &[u8]| {
        let binary = frameperf_symbols::Binary::from_bytes(bytes.to_vec());
        binary.unwrap().has_lines()
    };
    assert!(has_lines(&bytes));
    bytes[offset + 8..][..8].copy_from_slice(&(4u64 << 30).to_le_bytes());
    assert!(!has_lines(&bytes));

    fs::write(lab.path("shares"), bytes).unwrap();
    let mut writer = start(&lab, b"/shares");
    (0x1000..0x1400).for_each(|it| add_sample(&mut writer, 1, 1, it..it + 1));
    writer.finish().unwrap();
    assert!(run(&mut capped(&lab, "report --symfs . --inline")).contains("main"));
}

#[test]
fn long_names_are_not_copied_without_bound() {
    let (lab, name) = (Lab::new(), [b'x'; 60_000]);
    let mut writer = start(&lab, &name);
    let comm = Comm {
        pid: 1,
        tid: 1,
        name: &name,
        ..Comm::default()
    };
    writer.write(0, &Record::Comm(comm)).unwrap();
    for tid in 2..20_002 {
        let task = Task {
            pid: 1,
            parent_pid: 1,
            tid,
            parent_tid: 1,
            ..Task::default()
        };
        writer.write(0, &Record::Fork(task)).unwrap();
        add_sample(&mut writer, tid, 1, std::iter::once(tid.into()));
    }
    writer.finish().unwrap();
    let stacks = Folded::parse(&run(&mut capped(&lab, "export --format folded")));
    assert_eq!(
        (stacks.total(), stacks.stacks[0].thread.len()),
        (20_000, 512)
    );
}

#[test]
fn an_archive_that_lists_one_dex_file_many_times_is_read_within_its_budget() {
    if !has_tools(&["zip"]) {
        return;
    }
    // One class with one method, which every word of zeros helps to describe.
    let mut dex = vec![0; 20_000];
    dex[..8].copy_from_slice(b"dex\n035\0");
    let fields = [
        (0x20, 20_000),
        (0x28, 0x1234_5678),
        (0x70, 0x100),
        (0xb8, 0xc0),
    ];
    let tables = [(0x38, 0x70), (0x40, 0x80), (0x58, 0x80), (0x60, 0xa0)];
    let tables = tables
        .into_iter()
        .flat_map(|(at, to)| [(at, 1u32), (at + 4, to)]);
    for (at, value) in tables.chain(fields) {
        dex[at..at + 4].copy_from_slice(&value.to_le_bytes());
    }
    dex[0xc0..0xc8].copy_from_slice(&[0, 0, 1, 0, 0, 0, 0x80, 1]);
    dex[0x100..0x104].copy_from_slice(b"\x03La;");
    assert_eq!(dex_methods(&dex.clone().into()).len(), 1);

    let lab = Lab::new();
    fs::write(lab.path("classes.dex"), dex).unwrap();
    run(&mut lab.command("zip -qX0 one.apk classes.dex"));
    let apk = lab.read("one.apk");
    let (rest, end) = apk.split_at(apk.len() - 22);
    let (stored, listing) = rest.split_at(rest.len() - 46 - "classes.dex".len());
    let (listings, mut end) = (listing.repeat(1000), end.to_vec());
    end[8..12].copy_from_slice(&1000u16.to_le_bytes().repeat(2));
    end[12..16].copy_from_slice(&(listings.len() as u32).to_le_bytes());
    let methods = dex_methods(&[stored, &listings, &end].concat().into());
    assert!((2..200).contains(&methods.len()), "{}", methods.len());
}

#[test]
fn oversized_and_endless_files_are_refused() {
    let lab = Lab::new();
    start(&lab, b"/lib.so").finish().unwrap();
    let huge = File::create(lab.path("huge")).unwrap();
    huge.set_len(3 << 30).unwrap();
    for command in [
        "frames huge",
        "report --frame-data huge",
        "report --kallsyms huge",
        "report --proguard-mapping-file huge",
    ] {
        assert_fails_in_one_line(&mut capped(&lab, command), "larger than 2 GB");
    }
    assert_fails_in_one_line(&mut capped(&lab, "report -i huge"), "huge");
    assert_fails_in_one_line(&mut capped(&lab, "frames /dev/zero"), "out of memory");
}
