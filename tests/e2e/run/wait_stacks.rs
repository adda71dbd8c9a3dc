//! The places of an ordinary user's waits, which the recorder reads from the blocked threads.

use std::fs;

use frameperf_import::{LoadOptions, load};
use frameperf_profile::{State, Time};
use frameperf_testkit::{Workload, has_tools, run, skip};

use crate::support::{Lab, Running, assert_at_least};

const MS: u64 = 1_000_000;

fn lacks_kernel_samples() -> bool {
    let paranoid = fs::read_to_string("/proc/sys/kernel/perf_event_paranoid").unwrap();
    if paranoid.trim() != "2" {
        skip("kernel.perf_event_paranoid=2");
        return false;
    }
    has_tools(&["setpriv"])
}

struct Wait {
    length: u64,
    /// The workload's function that waited, if the wait has a stack.
    place: Option<&'static str>,
}

/// The waits of all threads. Each stack must be whole, and lead through a known place.
fn waits(lab: &Lab, file: &str) -> Vec<Wait> {
    let profile = load(&lab.path(file), &LoadOptions::default()).unwrap();
    let states = profile.states().unwrap();
    let tids = std::collections::BTreeSet::from_iter(profile.threads.iter().map(|it| it.1.tid));
    let spans = (tids.into_iter()).flat_map(|it| states.of_thread(it, Time::ZERO..Time(u64::MAX)));
    let place = |stack| {
        let names = Vec::from_iter(profile.walk(stack).map(|it| profile.function_at(it).name()));
        let places = ["await_job", "limit_frame_rate", "load_level", "read_chunks"];
        let place = places.into_iter().find(|it| names.contains(it))?;
        assert!(names.contains(&"main") || names.contains(&"work"));
        Some(place)
    };
    let blocked = spans.filter(|it| it.state == State::Blocked);
    Vec::from_iter(blocked.map(|it| Wait {
        length: it.length(),
        place: it.stack.and_then(place),
    }))
}

fn count(waits: &[Wait], place: &str) -> usize {
    waits.iter().filter(|it| it.place == Some(place)).count()
}

#[test]
fn long_waits_and_some_short_ones_have_their_own_stacks() {
    // Without optimisation, every frame is found by the frame pointer, which `/proc` does not tell.
    let lab = lab!(Workload::new("sleepers.c").flags("-O0"));
    if !lacks_kernel_samples() || !has_tools(&["perf"]) {
        return;
    }
    let mut record = lab.unprivileged("./frameperf record -g ./sleepers 100 3");
    let said = Running::start(&mut record).finish();
    let waits = waits(&lab, "perf.data");
    let long = Vec::from_iter(waits.iter().filter(|it| it.length >= 12 * MS));
    let placed = long.iter().filter(|it| it.place.is_some()).count();
    assert!(placed * 10 >= long.len() * 8, "{placed} of {}", long.len());
    assert!((8..=10).contains(&count(&waits, "load_level")));
    assert!((40..=100).contains(&count(&waits, "limit_frame_rate")));
    assert!(count(&waits, "await_job") >= 200);
    assert!((10..1000).contains(&count(&waits, "read_chunks")));
    let mut loads = waits.iter().filter(|it| it.place == Some("load_level"));
    assert!(loads.all(|it| it.length >= 29 * MS));

    let away = lab.stacks_with("--trace-offcpu off-cpu");
    let workers = away.filter(|it| it.thread == "worker");
    assert_at_least(0.7, &workers, |it| it.is_whole() && it.has("await_job"));

    // No reader takes the stacks for samples.
    let samples = lab.report("").samples();
    assert!(said.contains(&format!(": {samples} samples in")), "{said}");
    let listed = run(&mut lab.command("perf script -f -F tid -G -i perf.data"));
    assert_eq!(listed.lines().count() as u64, samples);
}

#[test]
fn the_stacks_survive_a_selection_compression_a_merge_and_the_programs_removal() {
    let lab = lab!(Workload::new("sleepers.c"));
    if !lacks_kernel_samples() {
        return;
    }
    // At the same time, so that `merge` must move one.
    let recorders = ["-z -o a.data", "--keep janky -o b.data"].map(|flags| {
        let line = format!("./frameperf record -g -f 1000 {flags} ./sleepers 100 1");
        Running::start(&mut lab.unprivileged(&line))
    });
    recorders.into_iter().for_each(|it| drop(it.finish()));
    fs::remove_file(lab.path("sleepers")).unwrap();
    let said = lab.messages("merge -i a.data,b.data -o both.data");
    assert!(said.contains("moved"), "{said}");
    let loads = |file| count(&waits(&lab, file), "load_level");
    let [a, b, both] = ["a.data", "b.data", "both.data"].map(loads);
    assert!(a >= 7 && b >= 7 && both == a + b, "{a} + {b} gave {both}");
}

#[test]
fn a_process_that_may_not_be_read_is_recorded_and_named() {
    let lab = lab!(Workload::new("sleepers.c"));
    if !lacks_kernel_samples() {
        return;
    }
    run(&mut lab.unprivileged("./frameperf record -g ./sleepers 60 1 private"));
    let answer = lab.output("frames");
    assert!(answer.contains("Total frames rendered: 60"), "{answer}");
    assert!(answer.contains("stacks could not be read"), "{answer}");
    assert!(count(&waits(&lab, "perf.data"), "load_level") <= 2);
}
