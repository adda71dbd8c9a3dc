//! Counts, times and markers, from the program to the report.

use frameperf_testkit::run;

use super::jvm::{AGENT, Table, assert_tangle_is_counted, lab_with};
use crate::support::{Running, wait_until};

const RECORD: &str = "record -f 100 --time-functions";

#[test]
fn exceptions_recursion_and_threads_keep_their_counts_for_an_ordinary_user() {
    let Some(lab) = lab_with(&["Tangle"]) else {
        return;
    };
    let plain = run(&mut lab.command("java -cp classes com.example.Tangle"));
    let line = format!("./frameperf {RECORD} com.example.* {AGENT} com.example.Tangle");
    assert_eq!(run(&mut lab.unprivileged(&line)), plain);
    assert_tangle_is_counted(&lab);
    let warnings = Table::of(&lab, "").warnings;
    assert!(warnings.contains("overhead dominates"), "{warnings}");
}

#[test]
fn a_stack_overflow_leaves_later_calls_right() {
    let Some(lab) = lab_with(&["Tangle"]) else {
        return;
    };
    let options = "com.example.* --min-duration 1000000";
    lab.output(&format!(
        "{RECORD} {options} {AGENT} com.example.Tangle overflow"
    ));
    let table = Table::of(&lab, "");
    for (method, calls) in [("Tangle.mix", 20.0), ("Tangle.overflow", 1.0)] {
        let get = |field| table.get(method, field);
        assert_eq!((get("calls"), get("unfinished")), (calls, 0.0));
    }
    assert!(table.get("Tangle.bottomless", "calls") > 1000.0);
}

#[test]
fn a_running_program_is_timed_by_other_patterns_in_each_recording() {
    let Some(lab) = lab_with(&["Tangle"]) else {
        return;
    };
    let program = Running::start(&mut lab.command(&format!("{AGENT} com.example.Tangle forever")));
    for (patterns, method) in [
        ("*.sl??p", "Tangle.sleep"),
        ("*.mix,*.weight", "Tangle.mix"),
    ] {
        let options = format!("-f 100 -p {} --time-functions {patterns}", program.pid());
        let mut recorder = lab.start_recording(&options);
        wait_until(method, || {
            let output = lab.frameperf("frames").output().unwrap();
            String::from_utf8_lossy(&output.stdout).contains(method)
        });
        recorder.signal("INT");
        recorder.wait();
        let table = Table::of(&lab, "");
        assert!(matches!(table.calls()[..], [(name, 1..)] if name == method));
        let is_trivial_explained = table.warnings.contains("trivial methods");
        assert_eq!(is_trivial_explained, patterns.contains("weight"));
    }
    program.finish();
}

#[test]
fn run_names_a_late_method_and_the_argument_that_times_it() {
    let Some(lab) = lab_with(&["Feed"]) else {
        return;
    };
    let answer_of = |arguments: &str| {
        lab.run_undisturbed(&lab.frameperf(&format!("run {arguments}")));
        lab.output("frames")
    };
    let answer = answer_of("java -cp classes:frameperf.jar com.example.Feed 100");
    let hint = answer.split("--time-functions '").nth(1).expect(&answer);
    let patterns = hint.split('\'').next().unwrap();
    assert!(
        patterns.contains("com.example.Feed.decodeImage"),
        "{answer}"
    );
    assert!(answer.contains("Total frames rendered: 100\n"), "{answer}");
    assert_eq!(Table::of(&lab, "").calls(), [("layout", 100)]);
    let quality = lab.messages("report --section layout");
    if let Some((before, _)) = quality.split_once("% with cut stacks") {
        let percent: f64 = before.rsplit([' ', '<']).next().unwrap().parse().unwrap();
        assert!(percent < 10.0, "{quality}");
    }
    assert!(
        lab.stacks_with("--section layout")
            .share(|it| it.has("JavaMain"))
            > 0.9
    );

    let answer = answer_of(&format!(
        "--time-functions {patterns} {AGENT} com.example.Feed 60"
    ));
    assert!(
        !answer.contains("--time-functions 'com.example.Feed.decodeImage"),
        "{answer}"
    );
    let table = Table::of(&lab, "");
    assert_eq!(table.get("Feed.decodeImage", "calls"), 3.0);
    assert!(table.get("Feed.decodeImage", "mean_ms") > 59.0);
    let inside = lab.stacks_with("--section com.example.Feed.decodeImage");
    let is_in = |method| inside.weight(|it| it.leaf().contains(method)) > 0;
    assert!(is_in("decodeImage") && !is_in("layOut"));
}

#[test]
fn a_jvm_that_outlasts_the_recording_still_has_names() {
    let Some(lab) = lab_with(&["Feed"]) else {
        return;
    };
    let line = "run java -cp classes:frameperf.jar com.example.Feed 1000000";
    let mut recorder = Running::start(&mut lab.frameperf(line));
    wait_until("a late frame", || {
        let output = lab.frameperf("frames --frames 60").output().unwrap();
        output.status.success()
    });
    recorder.signal("INT");
    assert!(recorder.wait().success(), "{}", recorder.messages());
    assert!(lab.stacks().weight(|it| it.leaf().contains("Feed.layOut")) > 0);
}
