//! `frameperf frames` on real dumps, and `--save`.

use std::fs;

use frameperf_testkit::{run, shared};
use serde_json::Value;

use crate::support::{Lab, assert_fails_in_one_line};

fn json(lab: &Lab, arguments: &str) -> Value {
    serde_json::from_str(&lab.output(&format!("frames --json {arguments}"))).unwrap()
}

#[test]
fn text_and_json_agree_on_every_real_dump() {
    let Some(folder) = shared("frames") else {
        return;
    };
    let lab = Lab::new();
    let mut with_frames = 0;
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if name.ends_with(".md") {
            continue;
        }
        fs::copy(entry.path(), lab.path(&name)).unwrap();
        let (text, parsed) = (lab.output(&format!("frames {name}")), json(&lab, &name));
        let frames = parsed["frames"].as_array().unwrap().len();
        let counts = match &parsed["packages"][0] {
            package if frames == 0 && package.is_object() => package,
            _ => &parsed,
        };
        let (total, janky) = (&counts["total"], &counts["janky"]);
        if total != 0 {
            with_frames += 1;
            let lines = format!("Total frames rendered: {total}\nJanky frames: {janky} (");
            assert!(text.contains(&lines), "{name}: {text}");
        }
        let twice = json(&lab, &format!("{name} {name}"));
        assert_eq!(twice, parsed, "{name} twice");
    }
    assert!(with_frames >= 11, "{with_frames}");
    let table = json(&lab, "gfxinfo-android9or10-profile-table.txt");
    assert_eq!(table["packages"][0]["total"], 35_360);
    let trace = json(&lab, "atrace-app-doframe-drawframe.ctrace");
    let sections = trace["sections"].as_array().unwrap();
    let drawn = sections.iter().find(|it| it["name"] == "DrawFrame");
    assert_eq!(drawn.unwrap()["calls"], 14);
}

/// Two marked frames around `start`, with an end that has no begin and a section that has no end.
fn trace(start: f64) -> String {
    let marks = [
        "E|7",
        "B|7|frameperf:frame 1500000",
        "E|7",
        "B|7|frameperf:frame 1500000",
        "B|7|step",
        "E|7",
        "E|7",
        "B|7|wait",
    ];
    let line = |(mark, step): (&str, u8)| {
        let time = start + (f64::from(step) - 2.0) / 1e3;
        format!("game-7 (7) [000] ...1 {time:.6}: tracing_mark_write: {mark}\n")
    };
    marks.into_iter().zip(0..).map(line).collect()
}

/// The time of a recording's first sample, in seconds.
fn first_sample(lab: &Lab) -> f64 {
    let samples = lab.output("export --format script");
    let mut words = samples.split_whitespace();
    let time = words.find_map(|word| word.strip_suffix(':')?.parse().ok());
    time.expect("a sample")
}

fn assert_saves_once(lab: &Lab) {
    fs::write(lab.path("trace.txt"), trace(first_sample(lab))).unwrap();
    let samples = lab.output("export --format script");
    let joined = json(lab, "--frame-data trace.txt");
    assert_eq!((&joined["total"], &joined["janky"]), (&2.into(), &1.into()));
    assert!(joined["warnings"].to_string().contains("2 sections lack"));
    for _ in 0..2 {
        assert_eq!(json(lab, "--frame-data trace.txt --save"), joined);
        assert_eq!(json(lab, ""), joined);
    }
    assert_eq!(lab.output("export --format script"), samples);
}

#[test]
fn a_dump_that_is_saved_twice_counts_once() {
    let lab = lab!(frameperf_testkit::Workload::new("shares.c"));
    lab.record("./shares 50");
    assert_saves_once(&lab);
}

#[test]
fn a_dump_is_saved_in_a_recording_of_simpleperf() {
    let Some(recording) = shared("recordings/perf_with_meta_info.data") else {
        return;
    };
    let lab = Lab::new();
    fs::write(lab.path("perf.data"), fs::read(recording).unwrap()).unwrap();
    assert_saves_once(&lab);
}

#[test]
fn mistakes_are_told_in_one_line_and_spoil_nothing() {
    let lab = lab!(frameperf_testkit::Workload::new("shares.c"));
    run(&mut lab.frameperf("record ./shares 50"));
    let recording = lab.read("perf.data");
    fs::write(lab.path("empty.txt"), "").unwrap();
    fs::write(lab.path("later.txt"), trace(first_sample(&lab) + 1e3)).unwrap();
    fs::write(lab.path("trace.txt"), trace(first_sample(&lab))).unwrap();
    for (arguments, cause) in [
        ("", "no frames or sections"),
        ("missing.txt", "missing.txt"),
        ("empty.txt", "not frame data"),
        ("perf.data", "give it with -i"),
        ("--frame-data later.txt --save", "do not overlap"),
        (
            "--frame-data trace.txt --save -i perf.data -i perf.data",
            "one recording",
        ),
        ("--frame-data trace.txt --save -o perf.data", "perf.data"),
        ("trace.txt -o trace.txt", "trace.txt"),
    ] {
        assert_fails_in_one_line(&mut lab.frameperf(&format!("frames {arguments}")), cause);
        assert!(lab.read("perf.data") == recording, "{arguments}");
    }
}
