//! What can be recorded, and the ways in which a recording ends.

use std::path::Path;

use frameperf_testkit::{Workload, run, skip};

use crate::support::{FRAMEPERF, Lab, Running, assert_called_through, needs_root, two_cpus};

const BOTH_THREADS: &[&str] = &["main_work", "helper_work"];

/// Starts `server.c`, and returns it with its helper thread's id.
pub fn start_server(lab: &Lab) -> (Running, String) {
    let mut server = Running::start(&mut lab.command("./server"));
    let helper = server.first_line();
    (server, helper)
}

/// A whole file is one that was closed properly, so that the reader has nothing to warn about.
fn assert_whole_file(lab: &Lab) {
    let recording = frameperf_perfdata::Recording::open(lab.path("perf.data")).unwrap();
    assert_eq!(
        recording.read(|_, _| {}).unwrap().warnings,
        Vec::<String>::new()
    );
    let feature_bits = &lab.read("perf.data")[72..104];
    assert!(
        feature_bits.iter().any(|bits| *bits != 0),
        "the file was not finished"
    );
}

fn check_stop_on(signal: &str) {
    let lab = lab!(Workload::new("server.c"));
    let (mut server, _) = start_server(&lab);
    let mut recorder = lab.start_recording(&format!("-f 1000 -g -p {}", server.pid()));
    lab.wait_for_samples(&mut recorder, BOTH_THREADS);
    recorder.signal(signal);
    recorder.finish();
    server.assert_alive();
    assert_whole_file(&lab);
    let stacks = lab.stacks();
    assert_called_through(&stacks, &["main", "main_work"]);
    assert_called_through(&stacks, &["helper_work"]);
    assert_eq!(
        lab.report("--sort comm,symbol")
            .row("Symbol", "helper_work")
            .text("Command"),
        "helper"
    );
}

#[test]
fn an_attached_recording_stops_on_sigint() {
    check_stop_on("INT");
}

#[test]
fn an_attached_recording_stops_on_sigterm() {
    check_stop_on("TERM");
}

#[test]
fn one_thread_is_recorded_alone_until_it_exits() {
    let lab = lab!(Workload::new("server.c"));
    let (server, helper) = start_server(&lab);
    let mut recorder = lab.start_recording(&format!("-t {helper}"));
    lab.wait_for_samples(&mut recorder, &["helper_work"]);
    server.finish();
    recorder.finish();
    assert_whole_file(&lab);
    let threads = lab.report("--sort tid").samples_by("Tid");
    assert_eq!(threads.keys().collect::<Vec<_>>(), [&helper]);
}

#[test]
fn duration_stops_a_command_that_would_run_for_ever() {
    let lab = lab!(Workload::new("server.c"));
    // The server shares the recorder's input, which stays open until `finish`.
    let mut recorder = lab.start_recording("--duration 1 ./server");
    recorder.wait();
    recorder.finish();
    assert_whole_file(&lab);
    let report = lab.report("--sort symbol");
    assert!(report.row("Symbol", "main_work").samples() > 0);
}

#[test]
fn the_whole_system_includes_a_process_that_already_runs() {
    if !needs_root() {
        return;
    }
    let lab = lab!(Workload::new("server.c"));
    let (server, _) = start_server(&lab);
    let mut recorder = lab.start_recording("-a -f 250 -g");
    lab.wait_for_samples(&mut recorder, BOTH_THREADS);
    recorder.signal("INT");
    recorder.finish();
    assert_whole_file(&lab);
    let stacks = lab.stacks_with(&format!("--pids {}", server.pid()));
    assert_called_through(&stacks, &["main", "main_work"]);
    assert!(lab.report("--sort pid").rows.len() > 1);
}

#[test]
fn threads_that_start_during_the_attach_are_recorded_once() {
    const THREADS: usize = 150;
    // Each thread works for 5 ms, at 4000 Hz.
    const EXPECTED_SAMPLES: u64 = 20;
    let lab = lab!(Workload::new("spawner.c"));
    let mut spawner = Running::start(&mut lab.command(&format!("./spawner {THREADS} 5")));
    spawner.first_line();
    let mut recorder = lab.start_recording(&format!("-p {}", spawner.pid()));
    lab.wait_for_samples(&mut recorder, &["early_work"]);
    spawner.finish();
    recorder.finish();
    let threads = lab
        .report("--sort tid --symbols late_work")
        .samples_by("Tid");
    assert_eq!(threads.len(), THREADS);
    let doubled = threads
        .values()
        .filter(|samples| **samples >= EXPECTED_SAMPLES * 7 / 4);
    assert_eq!(doubled.count(), 0, "{threads:?}");
}

#[test]
fn a_command_is_recorded_from_its_first_instruction() {
    let lab = lab!(Workload::new("shares.c"));
    // The first instruction is the loader's, and it faults its page in.
    lab.record("-e page-faults:u -c 1 -g ./shares 0");
    let stacks = lab.stacks();
    assert!(stacks.weight(|stack| stack.frames.len() == 1 && stack.is_whole()) > 0);
    assert_eq!(
        stacks.weight(|stack| stack.thread != "shares"),
        0,
        "samples from before the exec"
    );
}

#[test]
fn only_the_chosen_cpu_is_recorded() {
    let Some([chosen, other]) = two_cpus() else {
        return;
    };
    let shares = Workload::new("shares.c");
    let lab = lab!(shares.clone().named("here"), shares.named("there"));
    let script = format!("taskset -c {chosen} ./here 100; taskset -c {other} ./there 100");
    run(lab
        .frameperf(&format!("record --cpu {chosen} sh -c"))
        .arg(script));
    let commands = lab.report("--sort comm").samples_by("Command");
    assert!(
        commands["here"] > 100 && !commands.contains_key("there"),
        "{commands:?}"
    );
}

#[test]
fn the_standalone_recorder_makes_the_same_recording() {
    let recorder = Path::new(FRAMEPERF).with_file_name("frameperf-record");
    if !recorder.exists() {
        return skip("frameperf-record (cargo build)");
    }
    let lab = lab!(Workload::new("shares.c"));
    run(lab
        .command("env")
        .arg(recorder)
        .args(["-e", "task-clock:u", "-g", "./shares", "400"]));
    crate::support::assert_fifty_thirty_twenty(&lab, "");
}

#[test]
fn an_apps_later_process_is_picked_up_and_a_bad_event_is_refused_before_it_runs() {
    if !crate::support::needs_root() {
        return;
    }
    let lab = lab!(Workload::new("shares.c"), Workload::new("kernel_work.c"));
    let mut mistaken = lab.frameperf("record --app org.example.late -e nonsense");
    crate::support::assert_fails_in_one_line(&mut mistaken, "unknown event");

    std::fs::write(lab.path("base.apk"), "").unwrap();
    let start = |name: &str, program: &str| {
        let script = format!("exec -a org.example.late{name} {program} 3<base.apk");
        Running::start(lab.command("bash -c").arg(script))
    };
    let mut recorder = lab.start_recording("--app org.example.late -f 500 -g");
    let _first = start("", "./shares 60000");
    lab.wait_for_samples(&mut recorder, &["fifty"]);
    let _second = start(":worker", "./kernel_work 0 0 60000");
    lab.wait_for_samples(&mut recorder, &["read_zeros"]);
    recorder.signal("INT");
    recorder.finish();
    let recording = frameperf_perfdata::Recording::open(lab.path("perf.data")).unwrap();
    let unrecorded: u64 = recording.meta()["unrecorded_start_ms"].parse().unwrap();
    assert!(unrecorded < 10_000, "{unrecorded} ms");
}
