//! What is left when a recorder, ours or another, does not get to finish.

use std::fs::{self, File};

use frameperf_testkit::{Workload, has_tools, run, shared};

use crate::support::{Lab, Report, Running, assert_called_through, needs_root};
use crate::targets::start_server;

/// Counted in the workload's CPU time, so load only gives the recorder longer.
#[test]
fn a_killed_recorder_loses_less_than_the_last_second() {
    const WORK_MS: u64 = 1300;
    let lab = lab!(Workload::new("shares.c"));
    for flags in ["", "-z"] {
        let mut record = lab.frameperf(&format!("record -f 1000 -g {flags} sh -c"));
        record.arg(format!("./shares {WORK_MS}; kill -KILL $PPID"));
        assert!(!Running::start(&mut record).wait().success());
        let kept = lab.report("--sort symbol").row("Symbol", "work").samples();
        assert!(kept > WORK_MS - 1000, "{flags}: {kept} ms are left");
        assert!(lab.messages("report").contains("not finished"));
    }
}

/// By the records' headers alone.
fn count_whole_samples(file: &[u8]) -> u64 {
    const SAMPLE: u8 = 9;
    let data_offset = u64::from_le_bytes(file[40..48].try_into().unwrap());
    let (mut rest, mut count) = (&file[data_offset as usize..], 0);
    while let [kind, _, _, _, _, _, low, high, ..] = *rest
        && let size @ 1.. = usize::from(u16::from_le_bytes([low, high]))
        && let Some(after) = rest.get(size..)
    {
        count += u64::from(kind == SAMPLE);
        rest = after;
    }
    count
}

#[test]
fn a_killed_perf_leaves_every_sample_with_its_stack() {
    if !has_tools(&["perf"]) || !needs_root() {
        return;
    }
    let lab = lab!(Workload::new("server.c"));
    let (server, _) = start_server(&lab);
    for compression in ["", "-z"] {
        let mut perf = Running::start(&mut lab.command(&format!(
            "perf record -o perf.data -q -N --no-bpf-event -e task-clock:u -F 1000 -m 64 \
             --call-graph dwarf,8192 {compression} -p {}",
            server.pid()
        )));
        lab.wait_for_samples(&mut perf, &["main_work", "helper_work"]);
        perf.signal("KILL");
        perf.wait();
        assert!(lab.messages("report").contains("Linux perf was killed"));
        assert_called_through(&lab.stacks(), &["main", "main_work"]);
        if compression.is_empty() {
            let in_file = count_whole_samples(&lab.read("perf.data"));
            assert_eq!(lab.report("").samples(), in_file);
        }
        fs::remove_file(lab.path("perf.data")).unwrap();
    }
}

#[test]
fn a_killed_simpleperf_leaves_every_sample_in_its_library() {
    let Some(path) = shared("recordings/perf_merge1.data") else {
        return;
    };
    let lab = Lab::new();
    let mut bytes = fs::read(path).unwrap();
    fs::write(lab.path("whole.data"), &bytes).unwrap();
    // It writes its header last.
    bytes[..104].fill(0);
    fs::write(lab.path("perf.data"), bytes).unwrap();

    let by_library = |report: &Report| report.samples_by("Shared Object");
    let whole = by_library(&lab.report("-i whole.data --sort dso"));
    assert_eq!(by_library(&lab.report("--sort dso")), whole);
    assert!(lab.messages("report").contains("simpleperf was killed"));
    let mut piped = lab.frameperf("report --csv -n --sort dso -i -");
    let piped = run(piped.stdin(File::open(lab.path("perf.data")).unwrap()));
    assert_eq!(by_library(&Report::parse_all(&piped)[0]), whole);
}

#[test]
fn a_merged_file_still_tells_that_an_input_was_unfinished() {
    let lab = lab!();
    let mut made = lab.make_recording(&["main"]);
    made.sample(1, &[0], 1);
    drop(made);
    lab.output("merge -i perf.data -o all.data");
    assert!(lab.messages("report -i all.data").contains("not finished"));
}
