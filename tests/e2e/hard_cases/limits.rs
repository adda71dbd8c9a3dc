//! Too many samples, threads or descriptors: each works, or says what was lost and how to fix it.

use std::process::Command;

use frameperf_perfdata::Recording;
use frameperf_testkit::{Workload, has_tools, run};

use super::{assert_about, record_script};
use crate::support::{
    FRAMEPERF, Running, assert_called_through, assert_fails_in_one_line, needs_root,
};

#[test]
fn brief_threads_during_a_pause_are_kept_or_counted() {
    let lab = lab!(Workload::new("crowd.c"));
    let script = "kill -STOP $PPID; ./crowd 0 200 5 </dev/null; kill -CONT $PPID";
    let messages = record_script(&lab, "-g", script);
    assert_eq!(messages.matches("were lost").count(), 1, "{messages}");
    let recording = Recording::open(lab.path("perf.data")).unwrap();
    let stats = recording.stats().unwrap();
    let lost = stats.lost_in_kernel + stats.dropped_by_recorder;
    assert_about(stats.samples + lost, 4000);
    assert_called_through(&lab.stacks(), &["busy_work"]);
}

fn check_attach_to_crowd(threads: u64, limit: u64) {
    if !has_tools(&["prlimit"]) {
        return;
    }
    let lab = lab!(Workload::new("crowd.c"));
    let mut crowd = Running::start(&mut lab.command(&format!("./crowd {threads} 1 200")));
    crowd.first_line();
    let mut command = lab.command(&format!("prlimit --nofile={limit}"));
    command.args([FRAMEPERF, "record", "-p", &crowd.pid().to_string()]);
    let mut recorder = Running::start(&mut command);
    lab.wait_for_samples(&mut recorder, &["early_work"]);
    crowd.finish();
    recorder.finish();
    let report = lab.report("--sort symbol");
    assert_about(report.row("Symbol", "busy_work").samples(), 800);
}

fn cpus() -> u64 {
    let online = run(Command::new("getconf").arg("_NPROCESSORS_ONLN"));
    online.trim().parse().unwrap()
}

/// On two CPUs this is `ulimit -n 1024`: enough for one event a thread and CPU, but not for two.
#[test]
fn a_busy_thread_among_300_idle_ones_is_recorded_with_few_descriptors() {
    check_attach_to_crowd(300, 512 * cpus());
}

#[test]
fn a_busy_thread_among_2000_idle_ones_is_recorded() {
    check_attach_to_crowd(2000, 2048 * cpus());
}

#[test]
fn too_few_descriptors_get_an_error_that_names_the_limit() {
    if !has_tools(&["prlimit"]) {
        return;
    }
    let lab = lab!(Workload::new("crowd.c"));
    let mut crowd = Running::start(&mut lab.command("./crowd 300 0 0"));
    crowd.first_line();
    let mut command = lab.command("prlimit --nofile=256");
    command.args([FRAMEPERF, "record", "-p", &crowd.pid().to_string()]);
    assert_fails_in_one_line(&mut command, "ulimit -n");
}

#[test]
fn a_recorder_that_cannot_keep_up_drops_and_counts_within_its_memory() {
    const FAULTS: u64 = 200_000;
    /// The shell and its tools fault some pages too.
    const OTHER_FAULTS: u64 = 3_000;
    const STACK_KB: u64 = 32;
    const MOST_GROWTH_KB: u64 = 80 << 10;
    if !needs_root() || !has_tools(&["chrt", "taskset"]) {
        return;
    }
    let lab = lab!(Workload::new("flood.c"));
    // The thread that unwinds runs only when the flood leaves its CPU idle; the one that empties
    // the kernel's buffers is left alone.
    let script = format!(
        "peak() {{ awk '/^VmHWM/ {{ print $2 }}' /proc/$PPID/status >$1; }}
        cpu=$(awk '{{ print $39 }}' /proc/self/stat)
        peak before; taskset -pc $cpu $PPID; chrt --idle -p 0 $PPID
        taskset -c $cpu ./flood {FAULTS} {STACK_KB}
        chrt --other -p 0 $PPID; peak after"
    );
    // A small copy lets the kernel's buffer last until that thread's turn comes.
    let options = format!(
        "-e page-faults:u -c 1 --call-graph dwarf,{}",
        STACK_KB << 10
    );
    let said = record_script(&lab, &options, &script);
    assert!(said.contains("in the recorder; lower -f"), "{said}");

    let stats = *Recording::open(lab.path("perf.data"))
        .unwrap()
        .stats()
        .unwrap();
    assert_eq!(lab.report("").samples(), stats.samples);
    let all = stats.samples + stats.lost_in_kernel + stats.dropped_by_recorder;
    assert!((FAULTS..FAULTS + OTHER_FAULTS).contains(&all), "{stats:?}");
    // Keeping them would have broken the bound.
    let dropped_kb = stats.dropped_by_recorder * STACK_KB;
    assert!(dropped_kb > 2 * MOST_GROWTH_KB, "{stats:?}");
    let [before, after] = ["before", "after"].map(|name| -> u64 {
        let kb = String::from_utf8(lab.read(name)).unwrap();
        kb.trim().parse().unwrap()
    });
    assert!(after - before < MOST_GROWTH_KB, "{before} to {after} KB");
}

/// This tracepoint counts nanoseconds, so one hit asks for more samples than any setting allows.
#[test]
fn throttling_is_told_with_its_fix_when_recording_and_in_reports() {
    if !needs_root() {
        return;
    }
    let lab = lab!(Workload::new("shares.c"));
    let said = lab.record("-e sched:sched_stat_runtime -c 2 ./shares 30");
    assert!(said.contains("the kernel paused sampling"), "{said}");
    let recording = Recording::open(lab.path("perf.data")).unwrap();
    let throttles = recording.stats().unwrap().throttles;
    let told = lab.messages("report");
    let warning = format!("{throttles} times the kernel throttled sampling");
    let line = told.lines().find(|line| line.contains(&warning));
    assert!(line.is_some_and(|it| it.contains("raise -c")), "{told}");
}

#[test]
fn a_rate_above_the_kernels_limit_is_lowered_with_the_fix() {
    let lab = lab!(Workload::new("shares.c"));
    let said = lab.record("-e task-clock:u -f 100000000 ./shares 5");
    assert!(
        said.contains("kernel.perf_event_max_sample_rate="),
        "{said}"
    );
    assert!(lab.report("").samples() > 0);
}

#[test]
fn buffers_over_the_locked_memory_limit_are_refused_before_the_command_runs() {
    if !has_tools(&["setpriv", "prlimit"]) {
        return;
    }
    let lab = lab!();
    let record = "prlimit --memlock=65536 ./frameperf record -m 16384 touch ran";
    assert_fails_in_one_line(&mut lab.unprivileged(record), "ulimit -l");
    assert!(!lab.path("ran").exists());
}
