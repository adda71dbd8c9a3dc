//! Events, sampling rates, and the count of what was lost.

use frameperf_perfdata::Recording;
use frameperf_testkit::{Workload, has_tools, run};

use crate::support::{FRAMEPERF, Running, assert_at_least, assert_called_through, needs_root};

#[test]
fn the_default_is_task_clock_at_4000_hz() {
    let lab = lab!(Workload::new("shares.c"));
    let summary = lab.record("-g ./shares 300");
    let report = lab.report("");
    assert!(report.event().starts_with("task-clock"));
    assert_eq!(report.event_count(), report.samples() * 250_000);
    let samples = report.samples().to_string();
    for part in [samples.as_str(), "lost", "whole", "perf.data"] {
        assert!(
            summary.replace(',', "").contains(part),
            "no {part:?} in the summary"
        );
    }
}

#[test]
fn the_frequency_sets_the_number_of_samples() {
    let lab = lab!(Workload::new("shares.c"));
    lab.record("-e cpu-clock:u -f 500 ./shares 600");
    let report = lab.report("");
    assert_eq!(report.event(), "cpu-clock:u");
    // Wide, since a virtual machine's clocks disagree about stolen time.
    assert!(
        (150..600).contains(&report.samples()),
        "{} samples",
        report.samples()
    );
}

#[test]
fn a_period_counts_events_exactly() {
    let lab = lab!(Workload::new("kernel_work.c"));
    lab.record("-e page-faults:u -c 1 ./kernel_work 1000 0 0");
    let samples = lab
        .report("--sort symbol")
        .row("Symbol", "touch_pages")
        .samples();
    assert!((1000..1005).contains(&samples), "{samples} faults");

    lab.record("-e page-faults:u -c 10 ./kernel_work 1000 0 0");
    let report = lab.report("--symbols touch_pages");
    assert!(
        (90..110).contains(&report.samples()),
        "{} samples",
        report.samples()
    );
    assert_eq!(report.event_count(), report.samples() * 10);
}

#[test]
fn several_events_are_kept_apart() {
    let lab = lab!(Workload::new("kernel_work.c"), Workload::new("shares.c"));
    let mut record = lab.frameperf("record -e task-clock:u,page-faults:u -e cpu-clock:u sh -c");
    run(record.arg("./kernel_work 10000 0 0; ./shares 200"));
    let reports = lab.reports("--sort symbol");
    let heaviest: Vec<_> = reports
        .iter()
        .map(|report| (report.event(), report.rows[0].text("Symbol")))
        .collect();
    assert_eq!(
        heaviest,
        [
            ("task-clock:u", "work"),
            ("page-faults:u", "touch_pages"),
            ("cpu-clock:u", "work")
        ]
    );
}

#[test]
fn every_lost_sample_is_counted() {
    const FAULTS: u64 = 20_000;
    // The shell and the loader fault some pages too.
    const OTHER_FAULTS: u64 = 1_000;
    let lab = lab!(Workload::new("kernel_work.c"));
    // With the recorder stopped, the ring buffers must overflow.
    let script = format!("kill -STOP $PPID; ./kernel_work {FAULTS} 0 0; kill -CONT $PPID");
    Running::start(
        lab.frameperf("record -e page-faults:u -c 1 -g sh -c")
            .arg(script),
    )
    .finish();
    let recording = Recording::open(lab.path("perf.data")).unwrap();
    let stats = recording.stats().unwrap();
    let lost = stats.lost_in_kernel + stats.dropped_by_recorder;
    let kept = lab.report("").samples();
    assert!(lost > 0);
    assert_eq!(stats.samples, kept);
    assert!(
        (FAULTS..FAULTS + OTHER_FAULTS).contains(&(kept + lost)),
        "{kept} kept, {lost} lost"
    );
}

#[test]
fn kernel_frames_sit_on_top_of_the_users() {
    if !needs_root() {
        return;
    }
    let lab = lab!(Workload::new("kernel_work.c"));
    lab.record("-f 1000 -g ./kernel_work 0 0 400");
    let in_kernel = lab.stacks_with("--dsos [kernel.kallsyms]");
    assert_at_least(0.8, &in_kernel, |stack| {
        stack.has("read_zeros") && stack.has("vfs_read")
    });
    assert_called_through(&in_kernel, &["main", "read_zeros"]);
}

#[test]
fn modifiers_choose_user_or_kernel_code() {
    if !needs_root() {
        return;
    }
    let lab = lab!(Workload::new("kernel_work.c"), Workload::new("shares.c"));
    let mut record = lab.frameperf("record -e task-clock:u,task-clock:k sh -c");
    run(record.arg("./kernel_work 0 0 100; ./shares 100"));
    let reports = lab.reports("--sort dso");
    let [user, kernel] = [0, 1].map(|event| reports[event].samples_by("Shared Object"));
    assert!(
        !user.is_empty() && !user.contains_key("[kernel.kallsyms]"),
        "{user:?}"
    );
    assert!(kernel["[kernel.kallsyms]"] > 100, "{kernel:?}");
    assert!(
        !kernel.keys().any(|file| file.ends_with("/shares")),
        "{kernel:?}"
    );
}

#[test]
fn a_tracepoint_samples_every_hit() {
    if !needs_root() || !has_tools(&["unshare", "perf"]) {
        return;
    }
    let lab = lab!(Workload::new("kernel_work.c"));
    let script = "mountpoint -q /sys/kernel/tracing || mount -t tracefs nodev /sys/kernel/tracing
                  exec \"$0\" record -e sched:sched_switch -g ./kernel_work 0 40 0";
    run(lab
        .command("unshare --mount sh -c")
        .args([script, FRAMEPERF]));
    assert_eq!(lab.report("").event(), "sched:sched_switch");
    let stacks = lab.stacks();
    assert_called_through(&stacks, &["main", "take_naps"]);
    // Being preempted adds switches, and a nap that is over before it begins has none.
    let naps = stacks.weight(|stack| stack.has("take_naps"));
    assert!((30..=120).contains(&naps), "{naps} switches");
    assert!(run(&mut lab.command("perf script -G")).contains("prev_comm=kernel_work"));
}
