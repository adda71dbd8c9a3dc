//! Programs that we did not write read each export, and find the totals of `report`.

pub mod readers;

use std::collections::BTreeMap;
use std::fs;

use frameperf_testkit::{Workload, has_tools, run, shared};
use serde_json::Value;

use self::readers::{Seen, Totals, ask_pprof, ask_sqlite3, number, pprof_top, rows, text};
use crate::support::{FRAMEPERF, Lab, Report, assert_fails_in_one_line};

/// The name as it was before CSV's guard against formulas.
pub fn unguarded(cell: &str) -> &str {
    let rest = cell.strip_prefix('\'');
    (rest.filter(|it| it.starts_with(['=', '+', '-', '@']))).unwrap_or(cell)
}

fn totals_of(report: &Report) -> Totals {
    let rows = report.rows.iter().map(|row| {
        let [own, total] =
            ["SelfEventCount", "AccEventCount"].map(|it| row.text(it).parse().unwrap());
        (unguarded(row.text("Symbol")).to_owned(), (own, total))
    });
    rows.collect()
}

pub fn reported(lab: &Lab, options: &str) -> Totals {
    let options = format!("--children --sort symbol --no-jank --hide-art-frames {options}");
    let totals = totals_of(&lab.report(&options));
    assert!(totals.len() > 3, "too little to compare: {totals:?}");
    totals
}

#[track_caller]
pub fn assert_same<T: PartialEq + std::fmt::Debug>(
    format: &str,
    seen: &BTreeMap<String, T>,
    expected: &BTreeMap<String, T>,
) {
    for name in seen.keys().chain(expected.keys()) {
        assert_eq!(seen.get(name), expected.get(name), "{name} in {format}");
    }
}

/// Compares the samples that the Firefox Profiler counts in the `studio` export with `report`'s.
pub fn assert_studio_counts(lab: &Lab, seen: &Seen, options: &str) {
    // The importer spells an address without a symbol in its own way.
    let key = |name: &str| match name.contains("[+") || name.contains("+0x") {
        true => "(no symbol)".to_owned(),
        false => unguarded(name).to_owned(),
    };
    let (mut found, mut expected) = (BTreeMap::new(), BTreeMap::new());
    for (name, &(own, _)) in seen.functions.iter().filter(|it| it.1.0 > 0) {
        *found.entry(key(name)).or_default() += own;
    }
    // Its range of time ends where the last sample begins.
    let script = lab.output(&format!("export --format script {options}"));
    let last = script.trim_end().rsplit("\n\n").next().unwrap();
    let leaf = last
        .lines()
        .nth(1)
        .unwrap()
        .trim()
        .split_once(' ')
        .unwrap()
        .1;
    *found
        .entry(key(leaf.rsplit_once(" (").unwrap().0))
        .or_default() += 1;

    let options = format!("--sort symbol --no-jank --hide-art-frames {options}");
    for (name, samples) in lab.report(&options).samples_by("Symbol") {
        *expected.entry(key(&name)).or_insert(0) += samples;
    }
    assert_same("studio", &found, &expected);
}

fn frames(lab: &Lab) -> Value {
    serde_json::from_str(&lab.output("frames --json")).unwrap()
}

/// A lab whose `perf.data` is one of simpleperf's.
fn lab_with(recording: &str) -> Option<Lab> {
    let (recording, lab) = (shared(&format!("recordings/{recording}"))?, Lab::new());
    fs::copy(recording, lab.path("perf.data")).unwrap();
    Some(lab)
}

#[test]
fn a_game_keeps_its_totals_frames_and_thread_states() {
    let lab = lab!(Workload::new("demo.c").flags("-g"));
    lab.record("-e task-clock:u -f 1000 -g --trace-offcpu ./demo 45");
    let on_cpu = reported(&lab, "--trace-offcpu on-cpu");
    let frames = frames(&lab);
    let janky = number(&frames["janky"]);
    assert!(janky > 0 && rows(&frames["frames"]).len() == 45, "{frames}");
    let assert_frames = |format: &str, seen: &Seen| {
        let count = |name| seen.markers.get(name).copied().unwrap_or(0);
        let counts = (count("Janky frame"), count("Frame"));
        assert_eq!(counts, (janky, 45 - janky), "{format}");
    };

    let mixed = "--trace-offcpu mixed-on-off-cpu";
    if let Some(seen) = readers::firefox_profiler(&lab, "firefox", mixed) {
        let expected = reported(&lab, mixed);
        assert_same("firefox", &seen.functions, &expected);
        assert_frames("firefox", &seen);
    }
    if let Some(seen) = readers::pprof(&lab, "--trace-offcpu on-cpu") {
        assert_same("pprof", &seen.functions, &on_cpu);
        let in_janky = reported(&lab, "--trace-offcpu on-cpu --frames janky");
        let focused = pprof_top(&lab, "-tagfocus=frame=janky");
        assert_same("pprof's janky frames", &focused.functions, &in_janky);
        assert!(ask_pprof(&lab, "-comments").contains(" lost"));
    }
    let Some(seen) = readers::sqlite(&lab, "") else {
        return;
    };
    assert_same("sqlite", &seen.functions, &on_cpu);
    assert_frames("sqlite", &seen);
    let processes = ask_sqlite3(&lab, "SELECT DISTINCT pid FROM threads");
    assert_eq!(processes.len(), 1, "bystanders were exported");
    let faults = "SELECT * FROM pragma_foreign_key_check
        UNION ALL SELECT *, 0, 0, 0 FROM pragma_integrity_check WHERE integrity_check != 'ok'";
    assert_eq!(ask_sqlite3(&lab, faults), [] as [Value; 0]);

    let Some(trace) = readers::perfetto_trace(&lab, "") else {
        return;
    };
    let lengths = |category: &str, name: Option<&str>| -> Vec<u64> {
        let slices = rows(&trace["slices"]).iter();
        let slices = slices.filter(|it| it["category"] == category);
        let slices = slices.filter(|it| name.is_none_or(|name| it["name"] == name));
        (slices.map(|it| number(&it["end"]) - number(&it["start"]))).collect()
    };
    let durations = rows(&frames["frames"]).iter();
    let durations = durations.map(|it| it["duration_ms"].as_f64().unwrap());
    assert_eq!(lengths("frame", None).len(), 45);
    assert_eq!(lengths("frame", Some("Janky frame")).len() as u64, janky);
    for (length, milliseconds) in lengths("frame", None).into_iter().zip(durations) {
        assert!((length as f64 / 1e6 - milliseconds).abs() < 0.01);
    }
    let states = "SELECT state, sum(duration_ns) AS time FROM thread_states GROUP BY state";
    let states = ask_sqlite3(&lab, states);
    assert!(states.len() >= 2, "{states:?}");
    for row in states {
        let time: u64 = lengths("thread_state", Some(text(&row["state"])))
            .iter()
            .sum();
        assert_eq!(time, number(&row["time"]), "{row}");
    }
}

#[test]
fn an_android_app_keeps_its_totals() {
    let Some(lab) = lab_with("perf_with_trace_offcpu_v2.data") else {
        return;
    };
    let on_cpu = reported(&lab, "--trace-offcpu on-cpu");
    let mixed = reported(&lab, "--trace-offcpu mixed-on-off-cpu");
    assert_ne!(on_cpu, mixed);
    for (format, seen, expected) in [
        ("sqlite", readers::sqlite(&lab, ""), &on_cpu),
        ("perfetto", readers::perfetto(&lab, ""), &on_cpu),
        ("pprof", readers::pprof(&lab, ""), &mixed),
    ] {
        seen.inspect(|seen| assert_same(format, &seen.functions, expected));
    }
    if let Some(seen) = readers::firefox_profiler(&lab, "studio", "") {
        assert_studio_counts(&lab, &seen, "--trace-offcpu mixed-on-off-cpu");
    }
}

#[test]
fn two_events_stay_apart() {
    let Some(lab) = lab_with("perf_with_two_event_types.data") else {
        return;
    };
    let (Some(_), Some(trace)) = (readers::pprof(&lab, ""), readers::perfetto_trace(&lab, ""))
    else {
        return;
    };
    let reports = lab.reports("--children --sort symbol");
    assert_eq!(reports.len(), 2);
    for report in reports {
        let event = report.event();
        let weighed = pprof_top(&lab, &format!("-sample_index={event}"));
        assert_same(event, &weighed.functions, &totals_of(&report));
        let counted = pprof_top(&lab, &format!("-sample_index={event}_samples"));
        let count: u64 = counted.functions.values().map(|it| it.0).sum();
        assert_eq!(count, report.samples());
        let samples = rows(&trace["samples"])
            .iter()
            .filter(|it| it["event"] == event);
        let weights: Vec<u64> = samples.map(|it| number(&it["weight"])).collect();
        let expected = (report.samples(), report.event_count());
        assert_eq!((weights.len() as u64, weights.iter().sum()), expected);
    }
}

#[test]
fn inlined_calls_and_source_lines_reach_the_readers() {
    let lab = lab!(Workload::new("inlined.cpp").flags("-g"));
    lab.record("-e task-clock:u -f 1000 -g ./inlined 150");
    let source = fs::read_to_string(Workload::source("inlined.cpp")).unwrap();
    let hot = source
        .lines()
        .position(|it| it.ends_with("// the hot line"));
    let hot = hot.unwrap() as u64 + 1;
    let (options, expected) = ("--inline --lines", reported(&lab, "--inline"));

    if let Some(seen) = readers::pprof(&lab, options) {
        let functions = seen.functions.into_iter();
        let (inlined, real): (Totals, Totals) =
            functions.partition(|it| it.0.ends_with(" (inline)"));
        assert!(inlined.keys().any(|name| name.contains("mix")), "{real:?}");
        let bare = inlined
            .into_iter()
            .map(|it| (it.0.replace(" (inline)", ""), it.1));
        assert_same("pprof", &bare.chain(real).collect(), &expected);
        let top = ask_pprof(&lab, "-top -lines -nodecount=1");
        assert!(top.contains(&format!("inlined.cpp:{hot}")), "{top}");
    }
    if let Some(seen) = readers::sqlite(&lab, options) {
        assert_same("sqlite", &seen.functions, &expected);
        let sql = "SELECT line, is_inlined FROM samples JOIN stacks USING (stack_id)
            GROUP BY file, line ORDER BY count(*) DESC LIMIT 1";
        let row = &ask_sqlite3(&lab, sql)[0];
        assert_eq!((number(&row["line"]), number(&row["is_inlined"])), (hot, 1));
    }
    if let Some(trace) = readers::perfetto_trace(&lab, options) {
        let samples = rows(&trace["samples"]);
        assert!(2 * samples.iter().filter(|it| it["line"] == hot).count() > samples.len());
    }
}

#[test]
fn binary_formats_go_to_pipes_and_never_to_a_terminal() {
    let lab = lab!(Workload::new("shares.c"));
    lab.record("-e task-clock:u ./shares 30");
    if !has_tools(&["script"]) {
        return;
    }
    let sqlite = cfg!(feature = "sqlite").then_some("sqlite");
    for format in ["pprof", "perfetto", "studio"].into_iter().chain(sqlite) {
        for target in ["", "-o -", "-o /dev/stdout", "-o /dev/tty"] {
            let export = format!("'{FRAMEPERF}' export --format {format} {target}; echo status $?");
            let screen = run(lab.command("script -q /dev/null -c").arg(export));
            let lines: Vec<&str> = screen.lines().collect();
            assert!(
                matches!(lines[..], [error, "status 1"] if error.contains("-o profile.")),
                "{format} {target}: {screen:?}"
            );
        }
        lab.output(&format!("export --format {format} -o file"));
        let piped = lab.frameperf(&format!("export --format {format}")).output();
        assert_eq!(piped.unwrap().stdout, lab.read("file"), "{format}");
    }
    for (arguments, cause) in [
        ("--format pprof --kernel", "only with --format folded"),
        ("--format firefox --lines", "--lines goes only with"),
        ("--format studio -o perf.data", "being read"),
    ] {
        assert_fails_in_one_line(&mut lab.frameperf(&format!("export {arguments}")), cause);
    }
}
