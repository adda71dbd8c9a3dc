//! With default flags, every view gives each late frame the same cause.

use std::collections::BTreeMap;

use frameperf_testkit::has_tools;
use regex_lite::Regex;
use serde_json::Value;

use crate::exports::readers::{perfetto_trace, rows, text};
use crate::support::{Fault, Flags, Lab, Played, Tmux, page_facts};

const BUSY: &str = "busy in decode_texture";
const LOCK: &str = "waiting for worker (inferred), busy in rebuild_navmesh";
const STARVE: &str = "starved of a CPU by rival";

/// By the frame's number: its cause in words, and the function that this names.
pub type Causes = BTreeMap<u64, (String, Option<String>)>;

/// What `frames --json` says, after a check that all other views say the same.
pub fn agreed_causes(lab: &Lab, input: &str) -> Causes {
    let output = |arguments: &str| lab.output(&format!("{arguments} {input}"));
    let json = |arguments: &str| -> Value { serde_json::from_str(&output(arguments)).unwrap() };
    let frames = json("frames --json --worst 1000");
    let mut causes = Causes::new();
    for finding in rows(&frames["findings"]) {
        for number in rows(&finding["frames"]) {
            causes.insert(
                number.as_u64().unwrap(),
                cause(&finding["text"], &finding["function"]),
            );
        }
    }
    let words = Vec::from_iter(causes.iter().map(|(&number, it)| (number, it.0.clone())));
    let check = |view: &str, seen: Vec<(&Value, &Value, &Value)>| {
        let explained = seen.into_iter().filter(|it| !it.1.is_null());
        let seen: Causes = explained
            .map(|it| (it.0.as_u64().unwrap(), cause(it.1, it.2)))
            .collect();
        assert_eq!(seen, causes, "in {view}");
    };

    for frame in rows(&frames["frame_culprits"]) {
        let named = frame["culprits"][0]["function"].as_str();
        assert_eq!(
            named,
            causes[&frame["number"].as_u64().unwrap()].1.as_deref()
        );
    }
    assert_eq!(
        matches(
            r"Frame (\d+) took [\d.]+ ms: (.*)",
            &output("frames --worst 1000")
        ),
        words
    );
    let reports = causes
        .keys()
        .map(|it| output(&format!("report --frames {it}")));
    let reports = reports.collect::<String>().replace("freeze: ", "");
    let in_reports = Regex::new(r"Cause: (.*); frame (\d+),")
        .unwrap()
        .replace_all(&reports, "Frame $2: $1\n")
        .into_owned();
    assert_eq!(
        matches(r"Frame (\d+): (.*)", &in_reports),
        words,
        "in report"
    );
    let tooltip = r"Frame (\d+): [^<]*?Cause: ([^<]*?)(?:\. Verdict|\. Culprit|<)";
    assert_eq!(
        matches(tooltip, &output("flamegraph -o -")),
        words,
        "in the flame graph"
    );

    let facts = page_facts(&output("html -o -"));
    let on_page = facts["jank"]["frames"].as_object().unwrap();
    let numbers = Vec::from_iter(
        on_page
            .keys()
            .map(|it| Value::from(it.parse::<u64>().unwrap())),
    );
    let on_page = numbers.iter().zip(on_page.values());
    check(
        "the page",
        on_page
            .map(|(number, it)| (number, &it["cause"], &it["culprits"][0]["function"]))
            .collect(),
    );

    if cfg!(feature = "sqlite") {
        let mut query = lab.frameperf(&format!("query --json {input}"));
        query.arg("SELECT frame_id AS number, cause, function AS culprit FROM frames LEFT JOIN functions ON culprit_id = function_id");
        let found: Value = serde_json::from_str(&frameperf_testkit::run(&mut query)).unwrap();
        check("SQL", rows(&found).iter().map(fields).collect());
    }
    let firefox = json("export --format firefox");
    let markers = rows(&firefox["threads"])
        .iter()
        .flat_map(|it| rows(&it["markers"]["data"]));
    check("Firefox's profile", markers.map(fields).collect());
    if let Some(trace) = perfetto_trace(lab, input) {
        check(
            "Perfetto's trace",
            rows(&trace["slices"]).iter().map(fields).collect(),
        );
    }
    if has_tools(&["tmux"]) {
        let tmux = Tmux::start(lab);
        tmux.run("resize-window -x 240");
        for (number, words) in &words {
            tmux.type_line(&format!("sh browse --tui --frames {number} {input}"));
            let screen = tmux.wait_for(&format!("Frame {number} took"));
            assert!(screen.contains(&format!("Cause: {words}")), "{screen}");
            tmux.press("q", "ready:");
        }
    }
    causes
}

fn cause(words: &Value, function: &Value) -> (String, Option<String>) {
    (text(words).to_owned(), function.as_str().map(str::to_owned))
}

fn fields(frame: &Value) -> (&Value, &Value, &Value) {
    (&frame["number"], &frame["cause"], &frame["culprit"])
}

/// The frame's number and the words of each match, by number.
fn matches(pattern: &str, text: &str) -> Vec<(u64, String)> {
    let pattern = Regex::new(pattern).unwrap();
    let found = pattern.captures_iter(text);
    let mut found = Vec::from_iter(found.map(|it| (it[1].parse().unwrap(), it[2].to_owned())));
    found.sort();
    found
}

/// For recordings of 60 frames that follow each other, each with one fault.
fn planted(runs: &[(&str, Option<&str>)]) -> Causes {
    let runs = runs.iter().zip((0..).step_by(60));
    let frames = runs.flat_map(|(&(words, function), first)| {
        let cause = (words.to_owned(), function.map(str::to_owned));
        Played::LATE_FRAMES.map(|it| (u64::from(first + it), cause.clone()))
    });
    frames.collect()
}

fn assert_cause(flags: Flags, fault: Fault, words: &str, function: Option<&str>) {
    let lab = Lab::for_reading();
    Played::write(&lab.path("perf.data"), flags, &[fault], 2);
    assert_eq!(agreed_causes(&lab, ""), planted(&[(words, function)]));
}

#[test]
fn a_busy_frame_names_its_function() {
    assert_cause(
        Flags::TraceOffCpu,
        Fault::Busy,
        BUSY,
        Some("decode_texture"),
    );
}

#[test]
fn a_blocked_frame_names_its_wait_and_the_awaited_work() {
    assert_cause(
        Flags::TraceOffCpu,
        Fault::Lock,
        LOCK,
        Some("rebuild_navmesh"),
    );
}

#[test]
fn a_sleeping_frame_names_the_sleeps_caller() {
    assert_cause(
        Flags::TraceOffCpu,
        Fault::Sleep,
        "blocked in wait_for_disk",
        Some("wait_for_disk"),
    );
}

#[test]
fn a_starved_frame_names_its_rival_and_no_function() {
    assert_cause(Flags::TraceOffCpu, Fault::Starve, STARVE, None);
}

#[test]
fn the_clock_speaks_where_another_event_comes_first() {
    assert_cause(Flags::TwoEvents, Fault::Busy, BUSY, Some("decode_texture"));
}

#[test]
fn merged_recordings_keep_their_causes() {
    let lab = Lab::for_reading();
    Played::write(&lab.path("a.data"), Flags::TraceOffCpu, &[Fault::Busy], 2);
    Played::write(
        &lab.path("b.data"),
        Flags::TraceOffCpu,
        &[Fault::Starve],
        100,
    );
    let expected = planted(&[(BUSY, Some("decode_texture")), (STARVE, None)]);
    assert_eq!(agreed_causes(&lab, "-i a.data -i b.data"), expected);
    lab.output("merge -i a.data,b.data -o perf.data");
    assert_eq!(agreed_causes(&lab, ""), expected);
}

#[test]
fn the_stored_sample_has_one_answer() {
    let lab = Lab::with_sample();
    assert!(!agreed_causes(&lab, "").is_empty());
}

#[test]
fn how_a_view_weighs_samples_changes_no_cause() {
    let lab = Lab::for_reading();
    let faults = [Fault::Busy, Fault::Lock, Fault::Starve];
    Played::write(&lab.path("perf.data"), Flags::TraceOffCpu, &faults, 2);
    let causes = |flags: &str| {
        let report = lab.output(&format!("report {flags}"));
        Vec::from_iter(
            report
                .lines()
                .filter(|it| it.starts_with("Cause: "))
                .map(str::to_owned),
        )
    };
    let expected = [
        format!("Cause: {STARVE}; frame 50, 36.0 ms late"),
        format!("Cause: {LOCK}; frame 30, 30.0 ms late"),
        format!("Cause: {BUSY}; frame 10, 24.0 ms late"),
    ];
    for flags in [
        "",
        "--trace-offcpu off-cpu",
        "--trace-offcpu on-off-cpu",
        "--symbols step_physics",
    ] {
        assert_eq!(causes(flags), expected, "with {flags}");
    }
}

#[test]
fn the_jank_column_marks_the_awaited_work() {
    let lab = Lab::for_reading();
    Played::write(&lab.path("perf.data"), Flags::TwoEvents, &[Fault::Lock], 2);
    let table = lab.output("report --event task-clock --sort jank,symbol");
    let first_row = table
        .lines()
        .skip_while(|it| !it.starts_with("Overhead"))
        .nth(1);
    assert!(
        first_row.unwrap().ends_with("+90.0 ms  rebuild_navmesh"),
        "{table}"
    );
}

#[test]
fn a_range_of_time_picks_frames_and_changes_no_cause() {
    let lab = Lab::for_reading();
    let faults = [Fault::Busy, Fault::Lock, Fault::Starve];
    Played::write(&lab.path("perf.data"), Flags::TraceOffCpu, &faults, 2);
    // Part of frame 10, and no smooth frame.
    let found: Value = serde_json::from_str(&lab.output("frames --json --time 0.15,0.16")).unwrap();
    assert_eq!(rows(&found["findings"]).len(), 1, "{found}");
    assert_eq!(found["findings"][0]["text"], BUSY);
    let culprits = Vec::from_iter(
        rows(&found["culprits"])
            .iter()
            .map(|it| text(&it["function"])),
    );
    assert_eq!(culprits, ["decode_texture"]);
}

#[test]
fn a_wait_is_clipped_to_the_selected_time_and_frame() {
    let lab = Lab::for_reading();
    Played::write(
        &lab.path("perf.data"),
        Flags::TraceOffCpu,
        &[Fault::Sleep],
        2,
    );
    let ms = |flags: &str| lab.stacks_with(flags).weight(|it| it.has("wait_for_disk")) as f64 / 1e6;
    // The first sleep lasts from 0.1495 s to 1.6495 s after the first sample.
    assert_eq!(ms("--time 0.5,1.3"), 800.0);
    assert_eq!(ms("--time 0,0.8"), 650.5);
    assert_eq!(ms("--time 1.6,1.7"), 49.5);
    assert_eq!(ms("--frames 10 --time 1,"), 649.5);
    assert_eq!(ms("--frames smooth"), 0.0);
    assert_eq!(ms(""), 4500.0);
    assert!(
        lab.output("report --time 0.5,1.3")
            .contains("Time in ns: 800000000\n")
    );
}
