//! What `record --trace-offcpu` stores.

use std::fs;

use frameperf_perfdata::{Record, Recording};
use frameperf_testkit::{Workload, has_tools, run};

use crate::support::{Running, assert_fails_in_one_line, needs_root};

#[test]
fn root_gets_waits_and_wake_ups_and_mounts_nothing() {
    if !needs_root() || !has_tools(&["perf"]) {
        return;
    }
    let lab = lab!(Workload::new("kernel_work.c"));
    let has_tracefs = || fs::exists("/sys/kernel/tracing/events").unwrap();
    let had_tracefs = has_tracefs();
    lab.record("--trace-offcpu -g ./kernel_work 0 40 0");
    assert_eq!(has_tracefs(), had_tracefs);
    let script = run(&mut lab.command("perf script -G --show-switch-events"));
    for part in [
        "prev_comm=kernel_work",
        "sched_waking: comm=kernel_work",
        "SWITCH OUT",
    ] {
        assert!(script.matches(part).count() >= 30, "too few of {part:?}");
    }
    let mut two_events = lab.frameperf("record --trace-offcpu -e task-clock,page-faults true");
    assert_fails_in_one_line(&mut two_events, "task-clock or cpu-clock");
}

#[test]
fn lost_switches_are_counted_and_located() {
    let lab = lab!(Workload::new("kernel_work.c"));
    // With the recorder stopped, the buffers must overflow.
    let script = "kill -STOP $PPID; for i in $(seq 100); do ./kernel_work 0 20 0 & done; wait
                  kill -CONT $PPID; sleep 0.2";
    let said = Running::start(
        lab.frameperf("record --trace-offcpu -m 8 sh -c")
            .arg(script),
    )
    .finish();
    assert!(said.contains("thread states are unknown"), "{said}");
    let recording = Recording::open(lab.path("perf.data")).unwrap();
    assert!(recording.stats().unwrap().lost_side_records > 0);
    let gap = str::from_utf8(recording.attachments("switch_gaps").next().unwrap()).unwrap();
    let gap: Vec<u64> = gap
        .split_whitespace()
        .map(|it| it.parse().unwrap())
        .collect();
    // The gap is stated to last until the full ring was read, so its very end may hold switches.
    let (mut before, mut within) = (0, 0);
    let count = |_, record: &Record| {
        if let Record::Switch(it) = record
            && u64::from(it.stamp.cpu) == gap[2]
        {
            before += usize::from(it.stamp.time <= gap[0]);
            within += usize::from((gap[0] + 1..gap[0].midpoint(gap[1])).contains(&it.stamp.time));
        }
    };
    recording.read(count).unwrap();
    // A switch is small, so one may still fit where a larger record was lost.
    assert!(
        gap[0] < gap[1] && before > 0 && within <= before / 50,
        "{gap:?}: {before}, {within}"
    );
}
