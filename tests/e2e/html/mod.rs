//! The page of `frameperf html`, used in a real browser.

mod findings;
mod moving;
mod names;
mod steps;

use std::collections::BTreeMap;
use std::fs;

use frameperf_testkit::{Workload, shared};
use serde_json::{Value, json};

use crate::support::{Lab, Report};

const CULPRIT: &str = "decode_texture";

fn assert_status_equals(status: &Value, report: &Report) {
    assert!(report.samples() > 0);
    assert_eq!(
        [&status["samples"], &status["events"]],
        [report.samples(), report.event_count()],
        "{}",
        status["flags"]
    );
}

#[test]
fn a_janky_frame_leads_to_its_culprit() {
    let lab = lab!(Workload::new("demo.c").flags("-g"));
    lab.run_undisturbed(&lab.frameperf("record --trace-offcpu -g ./demo 80 10"));
    lab.output("html --add-source-code --trace-offcpu on-cpu");
    for seen in lab.browse_in_both("page_jank.js", &["report.html", CULPRIT]) {
        let text = |key: &str| seen[key].as_str().unwrap();
        for place in ["runCulprit", "culprit", "redFlame", "matchedFlame"] {
            assert_eq!(seen[place], CULPRIT, "{place}: {seen:#}");
        }
        assert_eq!(seen["hasStates"], true);
        assert_eq!(seen["finding"][0], format!("busy in {CULPRIT}"));
        assert!(
            seen["finding"][1].is_string() && seen["finding"][2] == 0,
            "{seen:#}"
        );
        assert_eq!(seen["searches"], json!(["No match", "1 function"]));

        assert!(text("clicked").starts_with("Frame ") && text("clicked").ends_with("janky"));
        let flags = seen["status"]["flags"].as_str().unwrap();
        let number = flags.strip_prefix("--frames ").unwrap();
        assert_eq!(text("frame"), format!("Frame {number}janky"));
        assert_status_equals(
            &seen["status"],
            &lab.report(&format!("--trace-offcpu on-cpu {flags}")),
        );
        let frames: Value =
            serde_json::from_str(&lab.output(&format!("frames --json {flags}"))).unwrap();
        let excess = frames["frame_culprits"][0]["culprits"][0]["excess_ms"].as_f64();
        let shown: f64 = text("excess").trim_end_matches(" ms").parse().unwrap();
        assert!(
            (shown - excess.unwrap()).abs() < 0.051,
            "{shown} {excess:?}"
        );
        assert_eq!(
            text("verdict").to_lowercase(),
            frames["frame_verdicts"][0]["verdict"]
        );

        let zoom: Vec<f64> = serde_json::from_value(seen["zoom"].clone()).unwrap();
        assert!(
            zoom[0] < 0.95 && zoom[1] > 0.99 && (zoom[2] - zoom[0]).abs() < 0.02,
            "{zoom:?}"
        );
        assert_eq!(seen["reopened"], json!([seen["frame"], seen["zoom"][1]]));
        assert!(text("matched").starts_with("1 function, "), "{seen:#}");
        assert_eq!(seen["callerTree"][0], CULPRIT);
        assert_eq!(seen["callerTree"][1], seen["callers"][0]);
        let stacks = lab.stacks();
        let caller = seen["callers"][0].as_str().unwrap();
        assert!(stacks.weight(|it| it.has_calls(&[caller, CULPRIT])) > 0);

        let hottest = &seen["lines"][0];
        let line = hottest[2]
            .as_str()
            .unwrap()
            .strip_prefix("demo.c:")
            .unwrap();
        let source = fs::read_to_string(Workload::source("demo.c")).unwrap();
        let code = source
            .lines()
            .nth(line.parse::<usize>().unwrap() - 1)
            .unwrap()
            .trim();
        assert_eq!(hottest[4], code);
        assert!(text("listing").contains(code));

        assert!(text("nextFrame").ends_with("janky") && seen["nextFrame"] != seen["frame"]);
        assert!(seen["timelineZoom"].as_f64().unwrap() > 2.0);
        let backgrounds = &seen["backgrounds"];
        assert!(backgrounds[0] != backgrounds[1] && backgrounds[0] == backgrounds[2]);
        assert_status_equals(&seen["afterNonsense"], &lab.report("--trace-offcpu on-cpu"));
    }
}

#[test]
fn the_pages_totals_equal_the_reports() {
    let Some(recording) = shared("recordings/perf_display_bitmaps.data") else {
        return;
    };
    let lab = Lab::new();
    fs::copy(recording, lab.path("perf.data")).unwrap();
    // report_html.py's spellings.
    lab.output(
        "html --record_file perf.data --report_path page.html --no_browser \
         --min_func_percent 0 --min_callchain_percent 0 --aggregate-by-thread-name --ndk_path ndk",
    );
    lab.output("html --show_art_frames");
    assert!(lab.read("report.html").len() > lab.read("page.html").len());
    for seen in lab.browse_in_both("page_totals.js", &["page.html"]) {
        let selections = seen.as_array().unwrap();
        let flags: Vec<_> = selections
            .iter()
            .map(|it| it["flags"].as_str().unwrap())
            .collect();
        assert!(
            matches!(flags[..], ["", range, thread] if range.starts_with("--time") && thread.contains("--tids"))
        );
        for (page, flags) in selections.iter().zip(flags) {
            let report = lab.report(&format!(
                "--children --sort dso,symbol --hide-art-frames {flags}"
            ));
            assert_status_equals(page, &report);
            let rows: Vec<(u64, u64, u64, String, String)> =
                serde_json::from_value(page["rows"].clone()).unwrap();
            let mut by_function = BTreeMap::new();
            for (own, samples, total, name, library) in &rows {
                by_function.insert((library.as_str(), name.as_str()), [*own, *samples, *total]);
            }
            assert_eq!(rows.len(), report.rows.len(), "{flags}");
            for row in &report.rows {
                let library = row.text("Shared Object");
                let counts = ["SelfEventCount", "Sample", "AccEventCount"]
                    .map(|it| row.text(it).parse().unwrap());
                assert_eq!(
                    by_function.get(&(library, row.text("Symbol"))),
                    Some(&counts),
                    "{flags}: {row:?}"
                );
            }
            let unresolved = rows.iter().filter(|it| it.3.contains("[+"));
            assert_eq!(page["unresolved"], unresolved.map(|it| it.1).sum::<u64>());
            let is_sorted = match flags {
                "" => rows.iter().rev().is_sorted_by_key(|it| it.0),
                _ => rows.iter().rev().is_sorted_by_key(|it| it.2),
            };
            assert!(is_sorted, "{flags}");
        }
    }
}

/// What the page shows for a dragged range, and then at each address.
fn selections(lab: &Lab, fragments: &[&str]) -> Option<Vec<Value>> {
    lab.output("html");
    let seen = lab.browse(
        "page_selections.js",
        &[&["report.html"], fragments].concat(),
    )?;
    Some(serde_json::from_value(seen).unwrap())
}

#[test]
fn frames_and_ranges_show_the_causes_that_frames_prints() {
    // The sample's janky frames are busy and blocked in turn.
    let lab = Lab::with_sample();
    let fragments = [
        "frames=10",
        "frames=20",
        "frames=janky",
        "time=0.01,0.08",
        "time=0.078,0.09",
    ];
    let Some(seen) = selections(&lab, &fragments) else {
        return;
    };
    let mut counts = Vec::new();
    for page in &seen {
        let flags = page["flags"].as_str().unwrap();
        let frames: Value =
            serde_json::from_str(&lab.output(&format!("frames --json {flags}"))).unwrap();
        let findings = frames["findings"].as_array().unwrap();
        let late = |finding: &Value| (finding["late_ms"].as_f64().unwrap() * 100.0).round() as u64;
        let texts = findings.iter().map(|it| it["text"].clone());
        assert_eq!(page["causes"], texts.collect::<Value>(), "{flags}");
        assert_eq!(
            page["lates"],
            findings.iter().map(late).collect::<Value>(),
            "{flags}"
        );
        counts.push(findings.len());
    }
    assert_eq!(counts, [2, 1, 1, 2, 1, 0]);
    assert_eq!(seen[1]["causes"][0], "busy in decode_texture");
}

#[test]
fn a_range_holds_its_part_of_a_wait_as_an_export_does() {
    let Some(recording) = shared("recordings/perf_with_trace_offcpu_v2.data") else {
        return;
    };
    let lab = Lab::new();
    fs::copy(recording, lab.path("perf.data")).unwrap();
    // The first range lies inside a wait, and the others cross its start and its end.
    let fragments = [
        "time=0.108,0.113&tids=6559",
        "time=0.1,0.11",
        "time=0.11,0.125",
    ];
    let Some(seen) = selections(&lab, &fragments) else {
        return;
    };
    assert_eq!(seen[1]["events"], 5_000_000);
    assert_eq!(seen[1]["states"], json!(["5.0 ms blocked"]));
    for page in &seen[1..] {
        let flags = page["flags"].as_str().unwrap();
        let folded = lab.output(&format!("export --format folded {flags}"));
        let weight = |line: &str| line.rsplit_once(' ').unwrap().1.parse::<u64>().unwrap();
        assert_eq!(
            page["events"],
            folded.lines().map(weight).sum::<u64>(),
            "{flags}"
        );
    }
}

#[test]
fn hostile_names_stay_text_in_the_page() {
    let lab = lab!(Workload::new("odd_names.c"));
    lab.record("-e task-clock:u -g ./odd_names 5");
    lab.output("html --title </title><script>alert(1)</script>");
    for seen in lab.browse_in_both("page_names.js", &["report.html"]) {
        assert_eq!(
            seen["title"],
            "</title><script>alert(1)</script> · frameperf"
        );
        let names = crate::odd_names::NAMES;
        for place in ["functions", "tree", "lanes", "sections", "found"] {
            let shown = seen[place].as_array().unwrap();
            for name in names {
                assert!(
                    shown.contains(&json!(name)),
                    "{name} is not in {place}: {shown:?}"
                );
            }
        }
    }
}
