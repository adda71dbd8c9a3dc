//! Thread states that come with a program's first frame.

use frameperf_perfdata::{AttrFlag, Record, Recording};
use frameperf_testkit::{Workload, has_tools, run};

use crate::support::{Lab, needs_root};

/// The names of the file's events, and how many switches it has.
fn contents(lab: &Lab) -> (Vec<String>, usize) {
    let recording = Recording::open(lab.path("perf.data")).unwrap();
    let mut switches = 0;
    let count = |_, record: &Record| switches += usize::from(matches!(record, Record::Switch(_)));
    recording.read(count).unwrap();
    let events = recording.events();
    assert_eq!(events[0].attr.flag(AttrFlag::ContextSwitch), switches > 0);
    (events.iter().map(|it| it.name.clone()).collect(), switches)
}

#[test]
fn frames_bring_verdicts_and_leave_every_table_on_cpu() {
    let lab = lab!(Workload::new("demo.c"));
    if !needs_root() || !has_tools(&["perf"]) {
        return;
    }
    for flags in ["-g", "-g -z", "-g -e page-faults,task-clock"] {
        let said = lab.record(&format!("{flags} ./demo --fault lock 100"));
        let (events, _) = contents(&lab);
        assert_eq!(
            events[events.len() - 2..],
            ["sched:sched_switch", "sched:sched_waking"]
        );
        let frames = lab.frames();
        let verdicts = frames["frame_verdicts"].as_array().unwrap().iter();
        let woken = verdicts.filter(|it| it["waits"][0]["waker"]["thread"] == "worker");
        assert!(woken.count() >= 4, "{flags}: {}", frames["frame_verdicts"]);

        let tables = lab.reports("");
        assert_eq!(tables.len(), events.len() - 2);
        let samples: u64 = tables.iter().map(|it| it.samples()).sum();
        assert!(
            said.contains(&format!(": {samples} samples in")),
            "{samples}: {said}"
        );
        run(&mut lab.command("perf report --stdio -i perf.data"));
    }
    lab.record("-g ./demo --fault lock 100");
    let on_cpu = lab.stacks_with("--trace-offcpu on-cpu").total();
    assert_eq!(lab.stacks().total(), on_cpu);
    assert!(lab.stacks_with("--trace-offcpu mixed-on-off-cpu").total() > on_cpu * 3 / 2);
}

#[test]
fn no_state_is_claimed_for_the_time_before_the_first_frame() {
    let lab = lab!(Workload::new("ticks.cpp"));
    run(&mut lab.unprivileged("./frameperf record --frame-function Server::tick ./ticks 40"));
    assert!(contents(&lab).1 > 40);
    let frames = lab.frames();
    let mut verdicts = frames["frame_verdicts"].as_array().unwrap().iter();
    assert!(verdicts.any(|it| it["number"] == 30 && it["running_ms"].as_f64() > Some(70.0)));
    #[cfg(feature = "sqlite")]
    {
        let early = "SELECT count(*) AS early FROM thread_states \
                     WHERE start_ns < (SELECT min(start_ns) FROM frames)";
        assert_eq!(
            run(lab.frameperf("query --csv").arg(early)).lines().last(),
            Some("0")
        );
    }
}

#[test]
fn without_frames_or_on_request_the_file_has_only_the_users_event() {
    let lab = lab!(Workload::new("demo.c"), Workload::new("shares.c"));
    for arguments in ["./shares 200", "--no-thread-states ./demo 30"] {
        lab.record(&format!("-e task-clock:u -g {arguments}"));
        assert_eq!(contents(&lab), (vec!["task-clock:u".to_owned()], 0));
    }
}

#[test]
fn run_has_them_for_frames_that_a_dump_may_bring_later() {
    let lab = lab!(Workload::new("shares.c"));
    run(lab
        .unprivileged("./frameperf run sh -c")
        .arg("sleep 0.05; ./shares 100"));
    assert!(contents(&lab).1 > 0);
}
