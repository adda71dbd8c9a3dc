//! An ordinary user can record at `perf_event_paranoid=2`, and is told how to get more.

use std::fs;

use frameperf_perfdata::{Record, Recording};
use frameperf_testkit::{Workload, has_tools, run, skip};

use crate::support::{
    FRAME_POINTERS, Running, assert_fails_in_one_line, assert_fifty_thirty_twenty,
};

fn has_default_restrictions() -> bool {
    let paranoid = fs::read_to_string("/proc/sys/kernel/perf_event_paranoid").unwrap();
    if paranoid.trim() != "2" {
        skip("kernel.perf_event_paranoid=2");
        return false;
    }
    has_tools(&["setpriv", "prlimit"])
}

fn check_recording(limits: &str, options: &str) {
    if !has_default_restrictions() {
        return;
    }
    let lab = lab!(Workload::new("shares.c").flags(FRAME_POINTERS));
    run(&mut lab.unprivileged(&format!(
        "{limits} ./frameperf record {options} ./shares 600"
    )));
    assert_fifty_thirty_twenty(&lab, "");
}

#[test]
fn dwarf_works() {
    check_recording("", "-g");
}

#[test]
fn frame_pointers_work() {
    check_recording("", "--call-graph fp");
}

/// The limit before Linux 5.16, and on Android.
#[test]
fn dwarf_works_with_64_kb_of_locked_memory() {
    check_recording("prlimit --memlock=65536", "-f 2000 -g");
}

#[test]
fn thread_states_work_and_say_what_they_lack() {
    if !has_default_restrictions() {
        return;
    }
    let lab = lab!(Workload::new("kernel_work.c"));
    let mut record = lab.unprivileged("./frameperf record --trace-offcpu -g ./kernel_work 0 40 0");
    let said = Running::start(&mut record).finish();
    assert!(
        said.contains("where most short waits began") && said.contains("as root"),
        "{said}"
    );
    let mut waits = 0;
    let count = |_, record: &Record| {
        waits += usize::from(matches!(record, Record::Switch(it) if it.is_out && !it.preempted));
    };
    Recording::open(lab.path("perf.data"))
        .unwrap()
        .read(count)
        .unwrap();
    assert!((30..60).contains(&waits), "{waits} waits");
}

#[test]
fn a_refusal_names_the_setting() {
    if !has_default_restrictions() {
        return;
    }
    let lab = lab!();
    for arguments in ["-a --duration 0.1", "-e task-clock:k true"] {
        let mut record = lab.unprivileged(&format!("./frameperf record {arguments}"));
        assert_fails_in_one_line(&mut record, "perf_event_paranoid");
    }
    assert!(!lab.path("perf.data").exists());
}
