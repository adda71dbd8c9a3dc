//! Totals, and the self and children counts of each thread, library and symbol.

use frameperf_perfdata::{Record, Recording};

use super::{Recordings, assert_same_lines, names};
use crate::support::Report;

const TABLE: &str = "report --csv -n --children --show-arguments";
/// These do not describe their libraries. simpleperf then counts an address from the start of its
/// mapping, and we from the start of its file.
const WITHOUT_SEGMENTS: [&str; 2] = ["perf_need_proguard_mapping", "perf_with_meta_info"];
/// It has no kernel mapping. simpleperf drops the kernel's callers, and we show their addresses.
const WITHOUT_KERNEL: &str = "perf_with_arm_regs";
const UNMAPPED_KERNEL_CALLER: &str = ",0.00%,0,unknown,23725,23725,unknown,unknown[kernel address]";

/// Every line, each row with its event's heading and a comparable symbol.
fn lines(csv: &str, comparable: fn(&str) -> String) -> Vec<String> {
    let mut event = "";
    let lines = csv.lines().map(|line| {
        if line.starts_with("Event: ") {
            event = line;
        }
        if !line.starts_with(|it: char| it.is_ascii_digit()) {
            return format!("{event} {line}");
        }
        let commas: Vec<_> = line.match_indices(',').map(|(at, _)| at).collect();
        let (start, end) = (commas[6] + 1, commas[commas.len() - 3]);
        let symbol = comparable(line[start..end].trim_matches('"'));
        format!("{event} {}{symbol}{}", &line[..start], &line[end..])
    });
    lines.collect()
}

/// Moves each address by the file offset of one of its library's mappings.
fn count_from_file_starts(recording: &Recording, theirs: &mut [String], ours: &[String]) {
    let mut mappings = Vec::new();
    let read = recording.read(|_, record| {
        if let Record::Mmap(mmap) = record {
            let path = String::from_utf8_lossy(mmap.path);
            mappings.push((format!(",{path},"), mmap.file_offset));
        }
    });
    read.unwrap();
    for line in theirs {
        let Some((head, rest)) = line.split_once("[+") else {
            continue;
        };
        let (address, tail) = rest.split_once(']').unwrap();
        // simpleperf also names unknown JIT code after a temporary file, and we after its cache.
        if let Some((columns, _)) = head.split_once(",[JIT app cache],") {
            *line = format!("{columns},[JIT app cache],[JIT app cache][+{rest}");
            continue;
        }
        let address = u64::from_str_radix(address, 16).unwrap();
        let moved = (mappings.iter().filter(|(path, _)| head.contains(path)))
            .map(|(_, offset)| format!("{head}[+{:x}]{tail}", address + offset))
            .find(|moved| ours.contains(moved));
        *line = moved.unwrap_or_else(|| panic!("we have no row for {line}"));
    }
}

#[test]
fn every_recording_gives_simpleperfs_numbers() {
    let Some(recordings) = Recordings::find() else {
        return;
    };
    let files = recordings.list(".");
    let all: Vec<_> = (files.iter().filter_map(|it| it.strip_suffix(".data"))).collect();
    assert!(!all.is_empty());
    for name in all {
        let mut ours = lines(&recordings.output(name, TABLE), names::ours);
        let expected = recordings.expected(&format!("{name}.children.csv"));
        let mut theirs = lines(&expected, names::theirs);
        if WITHOUT_SEGMENTS.contains(&name) {
            let recording = Recording::open(recordings.path(name)).unwrap();
            count_from_file_starts(&recording, &mut theirs, &ours);
        }
        if name == WITHOUT_KERNEL {
            ours.retain(|line| !line.contains(UNMAPPED_KERNEL_CALLER));
        }
        ours.sort();
        theirs.sort();
        assert_same_lines(name, &ours, &theirs);
    }
}

#[test]
fn a_chosen_library_keeps_its_rows_with_all_that_they_call() {
    let Some(recordings) = Recordings::find() else {
        return;
    };
    let (name, library) = ("perf_display_bitmaps", "/system/lib64/libEGL.so");
    let counts = |report: &Report| {
        let rows = report.rows.iter();
        let rows = rows.filter(|row| row.text("Shared Object") == library);
        let columns = ["Tid", "Symbol", "Sample", "AccEventCount", "SelfEventCount"];
        let mut rows: Vec<_> = rows
            .map(|row| columns.map(|it| row.text(it)).join(" "))
            .collect();
        rows.sort();
        rows
    };
    let ours = recordings.output(name, &format!("{TABLE} --dsos {library}"));
    let ours = &Report::parse_all(&ours)[0];
    let whole = &Report::parse_all(&recordings.expected(&format!("{name}.children.csv")))[0];
    assert_same_lines(name, &counts(ours), &counts(whole));
    assert_eq!(ours.rows.len(), counts(whole).len());
    assert_eq!(ours.samples(), whole.samples_by("Shared Object")[library]);
}

#[test]
fn an_added_counter_gets_a_table_on_request() {
    let Some(recordings) = Recordings::find() else {
        return;
    };
    let text = recordings.output("perf_with_add_counter", "report --csv --print-event-count");
    let reports = Report::parse_all(&text);
    let totals: Vec<_> = reports
        .iter()
        .map(|it| (it.event(), it.event_count()))
        .collect();
    // The second is the sum of simpleperf's column `EventCount_instructions`.
    assert_eq!(
        totals,
        [("cpu-cycles", 1_262_572), ("instructions", 2_048_526)]
    );
}

#[test]
fn time_on_and_off_the_cpu_adds_up() {
    let Some(recordings) = Recordings::find() else {
        return;
    };
    let total = |flags: &str| {
        let arguments = format!("export --format folded {flags}");
        let text = recordings.output("perf_with_trace_offcpu_v2", &arguments);
        frameperf_testkit::Folded::parse(&text).total()
    };
    let [on, off] = ["--trace-offcpu on-cpu", "--trace-offcpu off-cpu"].map(total);
    // Sums over the samples and switches in `simpleperf dump`.
    assert_eq!((on, off), (52_000_000, 344_124_304));
    assert_eq!(total(""), on + off);
    assert_eq!(
        total("--trace-offcpu on-off-cpu --event sched:sched_switch"),
        off
    );

    let mut untraced = recordings.command("perf", "report --trace-offcpu on-cpu");
    let refusal = untraced.output().unwrap();
    assert!(!refusal.status.success());
    assert!(String::from_utf8_lossy(&refusal.stderr).contains("without --trace-offcpu"));
}

#[test]
fn unresolved_samples_are_counted_by_library() {
    let Some(recordings) = Recordings::find() else {
        return;
    };
    let name = "perf_display_bitmaps";
    let said = recordings.command(name, "report").output().unwrap().stderr;
    let said = String::from_utf8(said).unwrap();
    let mut expected = Report::parse_all(&recordings.expected(&format!("{name}.children.csv")));
    let table = &mut expected[0];
    table
        .rows
        .retain(|row| row.text("Symbol").contains("[+") && row.samples() > 0);
    assert!(!table.rows.is_empty());
    for (library, count) in table.samples_by("Shared Object") {
        let line = said.lines().find(|line| line.contains(&library));
        let line = line.unwrap_or_else(|| panic!("no {library} in {said}"));
        assert!(line.contains(&format!(" {count} sample")), "{line}");
    }
    assert!(said.contains("build-id"), "{said}");
}
