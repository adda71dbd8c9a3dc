//! `html BEFORE AFTER`, which shows what `diff` prints.

use std::fs;

use serde_json::{Value, json};

use crate::support::dumps::{trace, with_every};
use crate::support::{Fault, Flags, Lab, Made, Played, assert_fails_in_one_line};

const MS: u64 = 1_000_000;

/// The series `old.data`, whose late frames wait for a lock, and `new.data`, whose are busy.
fn with_two_series(lab: Lab) -> Lab {
    for run in 1..=3 {
        for (side, fault, start) in [("old", Fault::Lock, 0), ("new", Fault::Busy, 100)] {
            let path = lab.path(&format!("{side}-{run}.data"));
            Played::write(&path, Flags::TraceOffCpu, &[fault], start + 10 * run);
        }
    }
    lab
}

/// The exit status and the messages.
fn outcome(lab: &Lab, line: &str) -> (Option<i32>, Vec<String>) {
    let output = lab.frameperf(line).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    let said = said.lines().filter(|it| !it.contains("wrote report.html"));
    (output.status.code(), said.map(str::to_owned).collect())
}

fn answer(lab: &Lab, arguments: &str) -> String {
    let page = lab.output(&format!("html -o - {arguments}"));
    page.split(['<', '>'])
        .skip_while(|&it| it != "h1")
        .nth(1)
        .unwrap()
        .to_owned()
}

fn texts(list: &Value) -> Vec<String> {
    serde_json::from_value(list.clone()).unwrap()
}

#[test]
fn the_page_has_the_rows_of_diff_and_works_by_keys() {
    let lab = with_two_series(Lab::new());
    lab.output("html old.data new.data --fail-above longest=5ms");
    let text = lab.output("diff old.data new.data");
    let lines = Vec::from_iter(
        text.lines()
            .map(|it| Vec::from_iter(it.split_whitespace()).join(" ")),
    );
    for seen in lab.browse_in_both("two_builds.js", &["report.html", "step_physics"]) {
        assert_eq!(seen["answer"], answer(&lab, "old.data new.data"));
        for table in ["frames", "findings", "functions", "callers", "states"] {
            let rows = seen["tables"][table].as_array().unwrap();
            assert!(rows.len() >= 2, "{table}: {seen:#}");
            for row in rows.iter().map(|it| texts(it).join(" ")) {
                assert!(lines.contains(&row), "{row} is not in {text}");
            }
        }
        let findings = seen["tables"]["findings"].as_array().unwrap();
        assert_eq!([&findings[0][5], &findings[1][5]], ["gone", "new"]);
        assert!(texts(&seen["gates"])[0].starts_with("Limit passed: "));
        let bars = ["171 frames within", "9 frames, 9 janky over"];
        assert_eq!(seen["histograms"], json!([bars, bars]));
        assert_eq!(seen["overflows"], json!([false, false]));
        let backgrounds = &seen["backgrounds"];
        assert!(backgrounds[0] != backgrounds[1] && backgrounds[0] == backgrounds[2]);

        let graph = &seen["graph"];
        assert_eq!(
            texts(&graph["path"])[2..],
            ["main", "run_frame", "step_physics"]
        );
        let widths = &graph["widths"];
        assert!(
            widths[0] != 100 && widths[1] == 100 && widths[2] == widths[0],
            "{graph}"
        );
        assert!(graph["matched"].as_str().unwrap().contains('%'), "{graph}");
    }
}

#[test]
fn hostile_names_stay_text_in_the_page_of_two_builds() {
    let lab = Lab::new();
    let long = "x".repeat(3000);
    let names = [
        "</script><script>alert(1)</script>",
        "<img src=x onerror=alert(2)>",
        "\"'&amp;<!--",
        "]]>渲染线程",
        "esc\u{1b}[2J",
        &long,
    ];
    let files = ["<b>old.data", "\"new.data"];
    for (file, samples) in files.into_iter().zip([1, 200]) {
        let mut made = Made::new(&lab.path(file), "task-clock", "/made/<i>game", &names);
        for function in 0..names.len() {
            for _ in 0..samples + 2 * (names.len() - function) {
                made.sample(Made::PID, &[function], MS);
            }
        }
        made.finish();
    }
    lab.output(&format!(
        "html {} --title </title><script>alert(3)</script>",
        files.join(" ")
    ));
    for seen in lab.browse_in_both("two_builds.js", &["report.html", "img"]) {
        assert_eq!(
            seen["title"],
            "</title><script>alert(3)</script> · frameperf"
        );
        assert_eq!(seen["overflows"], json!([false, false]));
        let rows = seen["tables"]["functions"].as_array().unwrap();
        let shown = Vec::from_iter(rows.iter().map(|it| it[6].as_str().unwrap()));
        for name in names[..5].iter().map(|it| it.replace('\u{1b}', "\u{fffd}")) {
            assert!(
                shown.contains(&&*format!("{name} [<i>game]")),
                "{name}: {shown:?}"
            );
            assert!(texts(&seen["graph"]["names"]).contains(&name), "{name}");
        }
        assert!(shown.iter().any(|it| it.ends_with(&long)));
        for file in files {
            assert!(
                texts(&seen["remarks"])
                    .iter()
                    .any(|it| it.starts_with(file)),
                "{file}"
            );
        }
    }
}

#[test]
fn the_answer_quotes_only_what_is_beyond_noise() {
    let lab = with_two_series(Lab::for_reading());
    Played::write(&lab.path("smooth.data"), Flags::TraceOffCpu, &[], 500);
    for run in 1..=3 {
        for (side, rare) in [("quick", 6), ("slow", 46)] {
            let dump = trace(100 * run + rare, &with_every(120, 6, 20, rare));
            fs::create_dir_all(lab.path(side)).unwrap();
            fs::write(lab.path(&format!("{side}/{run}.trace")), dump).unwrap();
        }
    }
    fs::write(
        lab.path("frozen"),
        trace(900, &with_every(120, 6, 100, 900)),
    )
    .unwrap();
    let sides = [
        "quick/1.trace frozen",
        "old-1.data old-2.data",
        "old.data new.data",
        "smooth.data old-1.data",
        "quick slow",
        "slow quick",
    ];
    let answers = sides.map(|it| format!("{it}: {}\n", answer(&lab, it)));
    expect_test::expect![[r#"
        quick/1.trace frozen: Nothing changed by more than its noise, but “blocked in section update” is possibly new.
        old-1.data old-2.data: Nothing changed by more than its noise.
        old.data new.data: Late time shrank from 90.00 to 72.00 ms per run, and “waiting for worker (inferred), busy in rebuild_navmesh” is gone.
        smooth.data old-1.data: The totals are within noise, but the function “rebuild_navmesh” is new.
        quick slow: Late time grew from 0.0 to 240.0 ms per run, and “blocked in section update” is new.
        slow quick: Late time shrank from 240.0 to 0.0 ms per run, and “blocked in section update” is gone.
    "#]].assert_eq(&answers.concat());
    let of_dumps = lab.output("html -o - quick slow");
    assert!(of_dumps.contains("id=\"sections\"") && !of_dumps.contains("<iframe"));
}

#[test]
fn it_warns_refuses_and_exits_as_diff_does() {
    let lab = with_two_series(Lab::for_reading());
    fs::write(lab.path("a.trace"), trace(1, &[6; 20])).unwrap();
    for (arguments, status) in [
        ("old-1.data old-1.data", 0),
        ("old-1.data old-2.data --vs new-1.data --per frame", 0),
        ("new.data old.data --fail-above longest=1ms", 4),
        (
            "old.data new.data --fail-above function:decode_texture=1ms",
            3,
        ),
        ("old-1.data a.trace", 1),
        ("old.data old-1.data", 1),
        ("old.data missing.data", 1),
        ("old.data new.data --comms other", 1),
        ("old.data new.data --frame-data a.trace", 1),
        ("old-1.data old-2.data old-3.data", 2),
    ] {
        let _ = fs::remove_file(lab.path("report.html"));
        let (code, said) = outcome(&lab, &format!("html {arguments}"));
        assert_eq!(code, Some(status), "{arguments}: {said:?}");
        assert_eq!(said, outcome(&lab, &format!("diff {arguments}")).1);
        let page = fs::read_to_string(lab.path("report.html"));
        assert_eq!(page.is_ok(), [0, 3, 4].contains(&status), "{arguments}");
        let Ok(page) = page else { continue };
        for warning in said.iter().filter_map(|it| it.split_once("warning: ")) {
            assert!(
                page.contains(&warning.1.replace('"', "&quot;")),
                "{warning:?}"
            );
        }
    }
    let mut over_a_run = lab.frameperf("html old.data new.data -o old-2.data");
    assert_fails_in_one_line(&mut over_a_run, "old-2.data is a recording");
}

#[test]
fn a_flag_of_the_other_kind_of_page_is_wrong_usage() {
    let lab = Lab::for_reading();
    for (arguments, named) in [
        ("a.data b.data --add-source-code", "--add-source-code"),
        ("a.data --vs b.data --threads tid", "--threads"),
        ("a.data -i b.data", "--input"),
        ("a.data --per frame", "AFTER"),
        ("a.data --before-symdir .", "AFTER"),
        ("--vs b.data", "name two sides"),
    ] {
        let (code, said) = outcome(&lab, &format!("html {arguments}"));
        assert!(
            code == Some(2) && said.concat().contains(named),
            "{arguments}: {said:?}"
        );
    }
}
