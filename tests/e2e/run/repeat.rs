//! `run --repeat`: a series of recordings, and one answer.

use std::fs;
use std::os::unix::process::CommandExt;

use frameperf_testkit::Workload;

use crate::support::{Lab, Running, assert_fails_in_one_line, wait_until};

fn recordings(lab: &Lab) -> Vec<String> {
    let entries = fs::read_dir(lab.path(".")).unwrap();
    let names = entries.map(|it| it.unwrap().file_name().into_string().unwrap());
    let mut names = Vec::from_iter(names.filter(|it| it.contains(".data")));
    names.sort();
    names
}

#[test]
fn a_series_gets_one_answer_and_is_one_side_of_a_diff() {
    let lab = lab!(Workload::new("demo.c"));
    let answer = lab.output("run --repeat 3 -o old.data ./demo 40 10");
    assert!(answer.contains("busy in decode_texture"), "{answer}");
    assert_eq!(
        answer,
        lab.output("frames -i old-1.data -i old-2.data -i old-3.data")
    );
    assert!(lab.path("report.html").exists());
    assert!(
        lab.output("report -i old-2.data")
            .contains("--repeat 3 -o old.data ./demo ...")
    );

    let first = lab.read("old-1.data");
    let mut again = lab.frameperf("run --repeat 2 -o old.data ./demo 40 10");
    assert_fails_in_one_line(&mut again, "earlier series");
    assert_eq!(lab.read("old-1.data"), first);

    fs::write(lab.path("new.data"), "").unwrap();
    let said = lab.messages("run --repeat 2 -o new.data ./demo 40 0");
    assert!(
        said.contains("new.data is no part of this series"),
        "{said}"
    );
    fs::remove_file(lab.path("new.data")).unwrap();
    assert_eq!(recordings(&lab).len(), 5);
    let series = lab.output("diff old.data new.data");
    let listed = "diff old-1.data old-2.data old-3.data --vs new-1.data new-2.data";
    assert_eq!(series, lab.output(listed));
}

#[test]
fn ctrl_c_in_a_later_run_ends_the_series_with_an_answer() {
    let lab = lab!(Workload::new("demo.c"));
    let script = "test -e ran && touch second && exec ./demo 100000; touch ran; ./demo 20";
    let mut command = lab.frameperf("run --repeat 5 sh -c");
    let run = Running::start(command.arg(script).process_group(0));
    wait_until("the second run", || lab.path("second").exists());
    run.interrupt();
    let said = run.finish();
    assert!(said.contains("run 2 of 5 was interrupted"), "{said}");
    assert_eq!(recordings(&lab), ["perf-1.data", "perf-2.data"]);
    assert!(lab.path("report.html").exists());
}

#[test]
fn a_command_that_fails_ends_the_series() {
    let lab = lab!(Workload::new("demo.c"));
    let mut run = lab.frameperf("run --repeat 3 sh -c");
    let output = run.arg("./demo 20; exit 7").output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(said.contains("run 1 of 3 failed"), "{said}");
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(recordings(&lab), ["perf-1.data"]);
}

#[test]
fn each_run_has_its_own_duration_and_caveats_are_told_once() {
    let lab = lab!(Workload::new("demo.c"));
    let said = lab.messages("run --repeat 2 --duration 1 --symfs absent ./demo 100000");
    assert_eq!(said.matches("check --symfs").count(), 1, "{said}");
    assert!(!said.contains("ends the series"), "{said}");
    assert_eq!(recordings(&lab), ["perf-1.data", "perf-2.data"]);
}

#[test]
fn no_run_inherits_the_recorders_scheduling() {
    let lab = lab!(Workload::new("shares.c"));
    let script = "chrt -p $$ >> policies; ./shares 50; chrt -p $PPID >> recorders";
    fs::write(lab.path("game.sh"), script).unwrap();
    lab.output("run --repeat 2 sh game.sh");
    for (file, policy) in [("policies", "SCHED_OTHER"), ("recorders", "SCHED_BATCH")] {
        let text = String::from_utf8(lab.read(file)).unwrap();
        assert_eq!(text.matches(policy).count(), 2, "{text}");
    }
}

#[test]
fn only_a_command_can_be_repeated() {
    let lab = lab!();
    let ours = std::process::id();
    for target in [format!("-p {ours}"), format!("-p {ours} true"), "-a".into()] {
        let output = lab.frameperf(&format!("run --repeat 2 {target}")).output();
        assert_eq!(output.unwrap().status.code(), Some(2), "{target}");
    }
    assert_eq!(recordings(&lab), [""; 0]);
}
