//! `frames --fail-above`, on constructed recordings and dumps.

use std::fs;

use crate::support::dumps::{framestats, latency, trace, with_every};
use crate::support::{Fault, Flags, Lab, Played, assert_fails_in_one_line};

#[track_caller]
fn assert_exits(lab: &Lab, arguments: &str, status: i32, words: &str) {
    let output = (lab.frameperf(&format!("frames {arguments}")).output()).unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(status), "{arguments}: {said}");
    assert!(said.contains(words), "{arguments}: {said}");
}

#[test]
fn a_recording_is_held_to_exact_limits_within_its_selection() {
    let lab = Lab::for_reading();
    let path = lab.path("perf.data");
    Played::write(&path, Flags::TraceOffCpu, &[Fault::Busy], 1);
    for (limit, status, words) in [
        ("longest=30ms", 0, "passed: frames' longest is 30.00 ms"),
        ("longest=29.9ms", 3, "above the limit of 29.9 ms"),
        ("p90=6ms", 0, "over 60 frames"),
        ("p99=20ms", 3, "failed: frames' p99 is 30.00 ms"),
        ("mean=7ms", 3, "7.20 ms"),
        ("janky=5%", 0, "5.00%"),
        (
            "janky=4.9% --fail-above mean=8ms",
            3,
            "passed: frames' mean",
        ),
        ("late=80ms", 0, "late time is"),
        ("late=40ms", 3, "late time is"),
        ("longest=10ms --time 0,0.1", 0, "6.00 ms"),
        ("late=0ms --time 0,0.1", 0, "0.00 ms"),
        ("longest=10ms --frames smooth", 0, "over 57 frames"),
        ("longest=10ms --time 0,0.165", 4, "crosses the edge"),
        ("longest=10ms --time 50,", 1, "no whole frame is selected"),
        ("longest=10%", 2, "such as 20ms"),
        ("janky=2pt", 2, "such as 2%"),
        ("5%", 2, "WHAT=LIMIT"),
    ] {
        assert_exits(&lab, &format!("--fail-above {limit}"), status, words);
    }
    let whole = lab.read("perf.data");
    fs::write(path, &whole[..whole.len() / 2]).unwrap();
    fs::write(lab.path("dump"), latency(1, &[16; 20])).unwrap();
    let cut = "--frame-data dump --fail-above longest=50ms";
    assert_exits(&lab, cut, 1, "the recording is incomplete");
}

#[test]
fn a_pause_between_presents_is_never_a_plain_pass() {
    let lab = Lab::for_reading();
    fs::write(lab.path("smooth"), latency(1, &[16; 120])).unwrap();
    let paused = latency(1, &with_every(120, 16, 100, 600));
    fs::write(lab.path("paused"), paused).unwrap();
    for limit in ["janky=5%", "p90=20ms", "longest=900ms", "late=900ms"] {
        let limit = format!("--fail-above {limit}");
        assert_exits(&lab, &format!("smooth {limit}"), 0, "passed");
        assert_exits(
            &lab,
            &format!("paused {limit}"),
            4,
            "600 ms may be a freeze",
        );
        assert_exits(&lab, &format!("paused {limit} --time ,1.5"), 0, "passed");
    }
}

#[test]
fn frames_that_dumps_lack_are_never_a_plain_pass() {
    let lab = Lab::for_reading();
    let rows = framestats(7, "a.b", 1, &[6; 20]);
    let summary = |total: u32| {
        let heading = "** Graphics info for pid 7 [a.b] **";
        format!("{heading}\nTotal frames rendered: {total}\nJanky frames: 0 (0.00%)\n")
    };
    let counted = |total| summary(total) + rows.split_once('\n').unwrap().1;
    for (name, text) in [
        ("early", latency(1, &[16; 60])),
        ("later", latency(9, &[16; 60])),
        ("all", counted(20)),
        ("ring", counted(900)),
        ("untimed", rows.replace(",1006000000,", ",0,")),
        ("cut", rows[..rows.len() - 5].to_owned()),
        ("apps", rows.clone() + &framestats(8, "c.d", 1, &[6; 20])),
        ("summary", summary(20)),
        (
            "lossy",
            "CPU:0 [LOST 9 EVENTS]\n".to_owned() + &trace(1, &[6; 20]),
        ),
    ] {
        fs::write(lab.path(name), text).unwrap();
    }
    for (dumps, status, words) in [
        ("early later", 4, "fell in a gap"),
        ("early later --time ,0.9", 0, "passed"),
        ("all", 0, "6.00 ms over 20 frames"),
        ("ring", 4, "the device counted 900 frames"),
        ("untimed", 4, "could not be timed"),
        ("cut", 1, "incomplete"),
        ("lossy", 1, "incomplete"),
        ("apps", 1, "of 2 apps"),
        ("summary", 1, "add `framestats`"),
    ] {
        let arguments = format!("{dumps} --fail-above longest=50ms");
        assert_exits(&lab, &arguments, status, words);
    }
    assert_exits(&lab, "early later --fail-above p50=9ms", 3, "failed");
}

#[test]
fn a_trace_alone_has_findings_threads_and_its_own_start_of_time() {
    let lab = Lab::for_reading();
    let dump = trace(5000, &with_every(60, 6, 50, 46));
    fs::write(lab.path("trace"), dump).unwrap();
    assert_exits(&lab, "trace --fail-above late=20ms", 3, "late time is");
    let early = "trace --fail-above late=20ms --time ,0.5 --frame-thread game";
    assert_exits(&lab, early, 0, "late time is 0.00 ms");
    let mut unknown = lab.frameperf("frames trace --section load");
    assert_fails_in_one_line(&mut unknown, "no section named 'load'; it has update");
}
