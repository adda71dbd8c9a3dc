use std::io;

use frameperf_analysis::Selected;
use frameperf_analysis::diff::{Diff, Run};
use frameperf_fixture::{Fixture, game, program};

use super::{flamegraph, json, markdown, text};

fn compare(before: &Fixture, after: &Fixture) -> Diff {
    let runs = |it: &Fixture| [Run::of("run", &Selected::all(&it.profile)).unwrap()];
    Diff::new(&runs(before), &runs(after), None).unwrap()
}

fn written(view: impl FnOnce(&mut dyn crate::styled::TextOut) -> io::Result<()>) -> String {
    let mut out = Vec::new();
    view(&mut out).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn the_tables_put_real_changes_first_and_count_the_rest() {
    let before = program(&[("main;big", 2000), ("main;old", 20), ("main;same", 5)]);
    let after = program(&[("main;big", 2050), ("main;fresh", 30), ("main;same", 5)]);
    let page = written(|out| text::write(&compare(&before, &after), None, 3, out));
    let rows = page
        .lines()
        .skip_while(|it| !it.starts_with("Functions, self"));
    let rows: Vec<Vec<_>> = rows.map(|it| it.split_whitespace().collect()).collect();
    let without_noise = |row: usize| [&rows[row][..4], &rows[row][5..]].concat().join(" ");
    assert_eq!(without_noise(2), "0.0 30.0 +30.0 - new fresh [app]");
    assert_eq!(without_noise(3), "20.0 0.0 -20.0 -100.0 gone old [app]");
    assert_eq!(without_noise(4), "2000.0 2050.0 +50.0 +2.5 ~ big [app]");
    assert_eq!(rows[5].join(" "), "and 1 more, all within noise");
    assert!(page.contains("One run a side"));
}

#[test]
fn the_flame_graph_shows_both_ends_of_a_move() {
    let diff = compare(&game(false), &game(true));
    let svg = written(|out| flamegraph::write(&diff, 0.0, out));
    let ends = svg.lines().filter(|it| it.contains("<title>load_assets ("));
    let ends: Vec<_> = ends.collect();
    assert!(ends[0].contains("(0.0 to 100.0 ms of task-clock per run, +100.0"));
    assert!(ends[1].contains("(100.0 to 0.0 ms of task-clock per run, -100.0"));
    // Half of 100 ms, in 390.
    assert!((ends.iter()).all(|it| it.contains(": moved)") && it.contains("width=\"12.8205%\"")));
    let draw = svg.lines().find(|it| it.contains("<title>draw ("));
    assert!(draw.unwrap().contains("within noise"));
}

#[test]
fn a_thread_name_sends_no_control_code() {
    let mut after = program(&[("main", 1)]);
    after.thread(11, "\u{1b}[J\u{9b}<b>");
    (0..400).for_each(|_| _ = after.add("sort", 250_000));
    let diff = compare(&program(&[("main", 1), ("sort", 100)]), &after);
    let json = written(|out| json::write(&diff, &[], out));
    let svg = written(|out| flamegraph::write(&diff, 0.0, out));
    assert!(svg.contains("&lt;b&gt;"));
    let document: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!(document["moves"][0]["to"][0], "thread \u{1b}[J\u{9b}<b>");
    for output in [written(|out| text::write(&diff, None, 9, out)), json, svg] {
        assert!(!output.contains(['\u{1b}', '\u{9b}']));
    }
}

#[test]
fn names_stay_text_in_markdown() {
    for (name, cell) in [
        ("@octocat <img src=x> #1", "`@octocat <img src=x> #1`"),
        ("operator||", r"`operator\|\|`"),
        (r"a\|b", r"`a\ \|b`"),
        ("`anonymous' ``x", "``` `anonymous' ``x ```"),
        ("a\n# b", "`a\u{fffd}# b`"),
        ("", "`  `"),
    ] {
        assert_eq!(crate::escape::markdown_cell(name), cell);
    }
    let long = format!("@team|<b>{}", "x".repeat(900));
    let diff = compare(&Fixture::game(200, "old"), &Fixture::game(200, &long));
    let page = written(|out| markdown::write(&diff, &[], 9, out));
    assert!(page.starts_with("### frameperf: findings: 1 new, 1 gone\n"));
    assert!(page.lines().all(|line| line.len() < 300), "{page}");
    let outside_code = String::from_iter(page.split('`').step_by(2));
    assert!(!outside_code.contains(['@', '<']), "{page}");
    for row in page.lines().filter(|it| it.starts_with('|')) {
        assert_eq!(row.replace(r"\|", "").matches('|').count(), 8, "{row}");
    }
}
