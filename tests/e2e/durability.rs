//! A recording is small, stands alone, and survives what happens around it.

use std::fs;

use frameperf_testkit::Workload;

use crate::support::{assert_at_least, assert_called_through, assert_fifty_thirty_twenty};
use crate::targets::start_server;

fn check_without_the_program(flags: &str) {
    let lab = lab!(Workload::new("shares.c").flags(flags));
    lab.record("-e task-clock:u -g ./shares 400");
    assert_fifty_thirty_twenty(&lab, "");
    let before = lab.output("export --format folded");

    fs::remove_file(lab.path("shares")).unwrap();
    assert_eq!(
        lab.output("export --format folded"),
        before,
        "after deleting the program"
    );

    lab.build(Workload::new("demo.c").flags(flags).named("shares"));
    assert_eq!(
        lab.output("export --format folded"),
        before,
        "after rebuilding the program"
    );
}

#[test]
fn names_outlive_the_program() {
    check_without_the_program("-Wl,--build-id");
}

#[test]
fn names_outlive_a_program_without_a_build_id() {
    check_without_the_program("-Wl,--build-id=none");
}

#[test]
fn a_program_deleted_before_the_attach_is_named() {
    let lab = lab!(Workload::new("server.c"));
    let (server, _) = start_server(&lab);
    fs::remove_file(lab.path("server")).unwrap();
    let mut recorder = lab.start_recording(&format!("-f 1000 -g -p {}", server.pid()));
    lab.wait_for_samples(&mut recorder, &["main_work"]);
    server.finish();
    recorder.finish();
    assert_called_through(&lab.stacks(), &["main", "main_work"]);
}

#[test]
fn a_killed_recorder_leaves_a_file_that_stands_alone() {
    check_after_a_kill("-g");
}

#[test]
fn so_does_a_killed_recorder_that_compresses() {
    check_after_a_kill("-g -z");
}

fn check_after_a_kill(flags: &str) {
    let lab = lab!(Workload::new("server.c"));
    let (server, _) = start_server(&lab);
    let mut recorder = lab.start_recording(&format!("-f 1000 {flags} -p {}", server.pid()));
    lab.wait_for_samples(&mut recorder, &["main_work", "helper_work"]);
    recorder.signal("KILL");
    assert!(!recorder.wait().success());
    server.finish();
    fs::remove_file(lab.path("server")).unwrap();
    let stacks = lab.stacks();
    assert_called_through(&stacks, &["main", "main_work"]);
    assert_called_through(&stacks, &["helper_work"]);
}

#[test]
fn an_earlier_recording_becomes_dot_old() {
    let lab = lab!(Workload::new("shares.c"));
    lab.record("-o run.data ./shares 20");
    let first = lab.read("run.data");
    lab.record("-o run.data ./shares 20");
    assert!(lab.read("run.data.old") == first);
    assert!(lab.read("run.data") != first);
    assert!(!lab.path("perf.data").exists());
}

#[test]
fn a_sample_at_depth_30_takes_under_400_bytes() {
    let lab = lab!(Workload::new("depth30.c"));
    lab.record("-e task-clock:u -g ./depth30 1000 1");
    assert_at_least(0.9, &lab.stacks(), |stack| stack.frames.len() >= 30);
    let bytes_per_sample = lab.read("perf.data").len() as u64 / lab.report("").samples();
    assert!(bytes_per_sample < 400, "{bytes_per_sample} bytes a sample");
}

#[test]
fn compression_leaves_under_a_fifth_of_that() {
    let lab = lab!(Workload::new("depth30.c"));
    lab.record("-e task-clock:u -g -z ./depth30 1000 1");
    assert_at_least(0.9, &lab.stacks(), |stack| stack.frames.len() >= 30);
    let bytes_per_sample = lab.read("perf.data").len() as u64 / lab.report("").samples();
    assert!(bytes_per_sample < 60, "{bytes_per_sample} bytes a sample");
}
