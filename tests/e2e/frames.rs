//! `frameperf frames` on real dumps, and `--save`.

use std::fs;

use frameperf_testkit::{run, shared};
use serde_json::Value;

use crate::support::{Lab, Made, assert_fails_in_one_line};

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
        let why_no_frames = match &*name {
            "gfxinfo-android5-summary.txt" => Some("Android 6 and later"),
            "atrace-sched-no-tgid.txt" => Some("the trace has no sections"),
            _ => None,
        };
        if let Some(cause) = why_no_frames {
            assert_fails_in_one_line(lab.frameperf("frames").arg(&name), cause);
            continue;
        }
        let (text, parsed) = (lab.output(&format!("frames {name}")), json(&lab, &name));
        let (total, janky) = (&parsed["total"], &parsed["janky"]);
        if total != 0 {
            with_frames += 1;
            let lines = format!("Total frames rendered: {total}\nJanky frames: {janky} (");
            assert!(text.contains(&lines), "{name}: {text}");
        }
        let twice = json(&lab, &format!("{name} {name}"));
        assert_eq!(twice, parsed, "{name} twice");
    }
    assert!(with_frames >= 10, "{with_frames}");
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
            "--frame-data trace.txt --save -i perf.data -i other.data",
            "one recording",
        ),
        ("--frame-data trace.txt --save -o perf.data", "perf.data"),
        ("trace.txt -o trace.txt", "trace.txt"),
    ] {
        assert_fails_in_one_line(&mut lab.frameperf(&format!("frames {arguments}")), cause);
        assert!(lab.read("perf.data") == recording, "{arguments}");
    }
}

/// Frames of Android 6 that last `ms` each, during the first samples of a [`Made`] recording.
fn framestats(pid: u32, package: &str, frames: u64, ms: u64) -> String {
    let row = |number| {
        let start = 1_000_000_000 + number * 16_666_667;
        let stages = format!("{start},").repeat(8);
        format!(
            "0,{start},{start},0,0,{stages}{},\n",
            start + ms * 1_000_000
        )
    };
    let rows = String::from_iter((0..frames).map(row));
    format!("** Graphics info for pid {pid} [{package}] **\n{rows}")
}

#[test]
fn apps_are_reported_apart_and_a_recording_takes_its_own() {
    let lab = Lab::new();
    let other = framestats(200, "com.other", 5, 40);
    let both = framestats(Made::PID, "com.game", 4, 6) + &other;
    fs::write(lab.path("both.txt"), both).unwrap();
    fs::write(lab.path("other.txt"), other).unwrap();
    let counts = |it: &Value| format!("{} {} of {}", it["package"], it["janky"], it["total"]);
    let apart = json(&lab, "both.txt");
    assert_eq!(counts(&apart), r#""com.other" 5 of 5"#);
    assert_eq!(counts(&apart["apps"][0]), counts(&apart));
    assert_eq!(counts(&apart["apps"][1]), r#""com.game" 0 of 4"#);
    let text = lab.output("frames both.txt");
    let (other, game) = text.split_once("Package: com.game\n").unwrap();
    assert!(other.contains("Janky frames: 5 (100") && other.contains("Worst frames"));
    assert!(game.contains("Total frames rendered: 4\nJanky frames: 0 "));

    let mut made = Made::new(&lab.path("perf.data"), "task-clock", "game", &["main"]);
    (0..100).for_each(|_| made.sample(Made::PID, &[0], 1_000_000));
    made.finish();
    let mut foreign = lab.frameperf("frames --frame-data other.txt");
    assert_fails_in_one_line(&mut foreign, "com.other (pid 200)");
    for arguments in ["--frame-data both.txt --save", ""] {
        let own = json(&lab, arguments);
        assert_eq!((&own["total"], &own["janky"]), (&4.into(), &0.into()));
    }
}

#[test]
fn rows_that_are_left_out_are_counted_in_text_and_json() {
    let lab = Lab::new();
    let dump = framestats(1, "a", 3, 6).replace(",1006000000,", ",288230376151711744,");
    fs::write(lab.path("dump.txt"), dump).unwrap();
    assert!(lab.output("frames dump.txt").contains("Rows left out: 1\n"));
    let parsed = json(&lab, "dump.txt");
    assert_eq!(
        ["total", "janky", "left_out"].map(|it| &parsed[it]),
        [2, 0, 1]
    );
}

#[test]
fn a_text_without_frames_is_an_error_that_says_what_it_is() {
    let lab = Lab::new();
    for (text, cause) in [
        ("16667000\n16667000\n", "list of frame times"),
        ("16.667\n16.667\n", "numbers without a line"),
        ("fps,frametime\n60,16.667\n", "MangoHud"),
        ("Application,MsBetweenPresents\ngame,16.6\n", "PresentMon"),
        ("1\x006\0\n\0", "UTF-16 without a byte order mark"),
        ("---PROFILEDATA---\n", "while the app draws"),
        ("Total frames rendered: 0\nJanky frames: 0 (0%)\n", "draws"),
        ("No process found for: a.b\n", "a.b was not running"),
        ("adb: no devices/emulators found\n", "no devices"),
        (
            "** Graphics info for pid 1 [a.b] **\nFailure while dumping the app: x\n",
            "could not dump a.b",
        ),
        (&framestats(1, "a", 2, 0), "2 rows are left out"),
    ] {
        fs::write(lab.path("dump.txt"), text).unwrap();
        assert_fails_in_one_line(&mut lab.frameperf("frames dump.txt"), cause);
    }
}
