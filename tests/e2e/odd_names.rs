//! Functions, threads and sections whose names are syntax to some reader stay text everywhere.

use std::collections::BTreeSet;

use frameperf_testkit::{Workload, has_tools, run};
use serde_json::Value;

use crate::exports::readers::{self, Seen, rows, text};
use crate::exports::{assert_same, assert_studio_counts, reported, unguarded};
use crate::support::Lab;

/// Those of `odd_names.c`, with `�` for each control code and each byte that is not UTF-8.
pub const NAMES: [&str; 7] = [
    "</script>",
    "a;b",
    "=1+1",
    "'\"&<",
    "渲染线程",
    "bad\u{fffd}\u{fffd}",
    "esc\u{fffd}[2J",
];
const FRAMES: u64 = 10;

fn recorded() -> Option<Lab> {
    let lab = Lab::new();
    lab.build(Workload::new("odd_names.c"))?;
    lab.record(&format!("-e task-clock:u -f 2000 -g ./odd_names {FRAMES}"));
    Some(lab)
}

/// A command's output, once it and the messages have proved safe for a terminal.
fn clean_output(lab: &Lab, arguments: &[&str]) -> String {
    let output = lab.frameperf("").args(arguments).output().unwrap();
    let [text, messages] = [output.stdout, output.stderr].map(|bytes| {
        let text = String::from_utf8(bytes).unwrap_or_else(|_| panic!("{arguments:?}: not UTF-8"));
        let is_code = |it: char| it.is_control() && it != '\n' && it != '\t';
        assert!(!text.contains(is_code), "{arguments:?}: {text:?}");
        text
    });
    assert!(output.status.success(), "{arguments:?}: {messages}");
    text
}

fn view(lab: &Lab, arguments: &str) -> String {
    clean_output(lab, &arguments.split(' ').collect::<Vec<_>>())
}

#[track_caller]
fn assert_has_all<'a>(what: &str, found: impl IntoIterator<Item = &'a str>) {
    let found: BTreeSet<&str> = found.into_iter().collect();
    for name in NAMES {
        assert!(found.contains(name), "no {name} in {what}: {found:?}");
    }
}

/// The rows that one of Python's own parsers finds in a text.
fn parsed(lab: &Lab, text: &str, rows: &str) -> Vec<Vec<String>> {
    std::fs::write(lab.path("text"), text).unwrap();
    let program = format!(
        "import csv, json, xml.etree.ElementTree as xml
file = open('text', encoding='utf-8', newline='')
print(json.dumps(list({rows})))"
    );
    serde_json::from_str(&run(lab.command("python3 -c").arg(program))).unwrap()
}

#[track_caller]
fn assert_safe_csv(lab: &Lab, csv: &str, columns: usize) {
    let rows = parsed(lab, csv, "csv.reader(file)");
    assert!(
        !rows.iter().flatten().any(|it| it.starts_with('=')),
        "{csv}"
    );
    for name in NAMES {
        let count = |row: &Vec<String>| row.iter().filter(|it| unguarded(it) == name).count();
        assert!(rows.iter().any(|it| count(it) == columns), "{name}: {csv}");
    }
}

#[test]
fn in_reports_flame_graphs_and_text_exports() {
    let Some(lab) = recorded().filter(|_| has_tools(&["python3"])) else {
        return;
    };
    let (report, trees) = (
        view(&lab, "report --sort comm,symbol"),
        view(&lab, "report -g --no-jank"),
    );
    let (frames, script) = (view(&lab, "frames"), view(&lab, "export --format script"));
    let folded = lab.stacks();
    view(&lab, "export --format folded");
    for name in NAMES {
        let is_row = |line: &str| line.split_whitespace().filter(|it| *it == name).count() == 2;
        assert!(report.lines().any(is_row), "{name}: {report}");
        let is_branch = |line: &str| line.starts_with(' ') && line.ends_with(name);
        assert!(trees.lines().any(is_branch), "{name}: {trees}");
        assert!(frames.contains(name), "{name}: {frames}");
        assert!(script.contains(&format!("\n{name} ")), "{name}");
        assert!(script.contains(&format!(" {name} (")), "{name}");
        let frame = name.replace(';', ":");
        let calls = folded.weight(|it| it.thread == frame && it.has_calls(&["play", &frame]));
        assert!(calls > 0, "{name}: {folded:?}");
    }
    assert_safe_csv(&lab, &view(&lab, "report --csv --sort comm,symbol"), 2);

    let json: Value = serde_json::from_str(&view(&lab, "frames --json")).unwrap();
    let sections = rows(&json["sections"]).iter();
    assert_has_all("frames --json", sections.map(|it| text(&it["name"])));

    let svg = view(&lab, "flamegraph -o -");
    let elements = "[it.tag.split('}')[1], it.text or ''] for it in xml.parse(file).iter()";
    let elements = parsed(&lab, &svg, elements);
    let texts = |tag: &'static str| elements.iter().filter(move |it| it[0] == tag);
    for name in NAMES {
        let titles = texts("title").filter(|it| it[1].starts_with(&format!("{name} (")));
        assert!(titles.count() >= 2, "{name} as a thread and as a function");
        assert!(texts("script").all(|it| !it[1].contains(name)), "{name}");
    }
}

#[test]
#[cfg(feature = "sqlite")]
fn in_the_answers_to_queries() {
    let Some(lab) = recorded().filter(|_| has_tools(&["python3"])) else {
        return;
    };
    let sql = "SELECT DISTINCT function, thread, section FROM samples
        JOIN functions USING (function_id) JOIN threads USING (thread_id)
        JOIN sections USING (thread_id) WHERE function = thread AND thread = section";
    let table = clean_output(&lab, &["query", sql]);
    let cells = table.lines().filter_map(|it| it.split_whitespace().nth(2));
    assert_has_all("the table", cells);
    assert_safe_csv(&lab, &clean_output(&lab, &["query", "--csv", sql]), 3);
    let json: Value = serde_json::from_str(&clean_output(&lab, &["query", "--json", sql])).unwrap();
    assert_has_all("JSON", rows(&json).iter().map(|it| text(&it["section"])));
}

#[test]
fn in_what_other_tools_read_back() {
    let Some(lab) = recorded() else {
        return;
    };
    let expected = reported(&lab, "");
    assert_has_all("the report", expected.keys().map(String::as_str));
    let check = |format: &str, seen: &Seen, has_sections: bool| {
        assert_has_all(format, seen.threads.iter().map(String::as_str));
        for name in NAMES.into_iter().filter(|_| has_sections) {
            assert_eq!(seen.markers.get(name), Some(&FRAMES), "{name} in {format}");
        }
    };
    for (format, seen) in [
        ("sqlite", readers::sqlite(&lab, "")),
        ("pprof", readers::pprof(&lab, "")),
        ("perfetto", readers::perfetto(&lab, "")),
        ("firefox", readers::firefox_profiler(&lab, "firefox", "")),
    ] {
        let Some(seen) = seen else { continue };
        assert_same(format, &seen.functions, &expected);
        check(format, &seen, format != "pprof");
    }
    if let Some(seen) = readers::firefox_profiler(&lab, "studio", "") {
        check("studio", &seen, false);
        assert_studio_counts(&lab, &seen, "");
    }
}
