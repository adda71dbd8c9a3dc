//! Reports, flame graphs and exports of a real recording agree with the program and each other.

use std::fs;

use frameperf_testkit::Workload;

use crate::support::{assert_at_least, assert_called_through};

const METHOD: &str = "engine::Mixer<unsigned long>::run(int)";

#[test]
fn inlined_functions_appear_on_request() {
    let lab = lab!(Workload::new("inlined.cpp").flags("-g"));
    lab.record("-e task-clock:u -f 1000 -g ./inlined 300");
    let stacks = lab.stacks();
    assert_called_through(&stacks, &["main", METHOD]);
    assert_at_least(0.8, &stacks, |stack| stack.leaf() == METHOD);
    assert_at_least(
        0.8,
        &lab.stacks_with("--inline"),
        |stack| matches!(&stack.frames[..], [.., caller, leaf] if caller == METHOD && leaf.contains("mix")),
    );
}

#[test]
fn the_hot_source_line_comes_first() {
    let lab = lab!(Workload::new("inlined.cpp").flags("-g"));
    lab.record("-e task-clock:u ./inlined 200");
    let source = fs::read_to_string(Workload::source("inlined.cpp")).unwrap();
    let line = 1 + source
        .lines()
        .position(|line| line.ends_with("// the hot line"))
        .unwrap();
    let report = lab.output("report --sort srcline");
    let first_row = report
        .lines()
        .find(|row| row.starts_with(|first: char| first.is_ascii_digit()));
    assert!(
        first_row.unwrap().ends_with(&format!("inlined.cpp:{line}")),
        "{report}"
    );
}

#[test]
fn a_stripped_program_gets_offsets_and_no_guessed_names() {
    let lab = lab!(Workload::new("shares.c").flags("-s"));
    lab.record("-e task-clock:u -f 1000 -g ./shares 300");
    assert_at_least(0.9, &lab.stacks(), |stack| {
        stack.leaf().starts_with("shares[+") && stack.frames.len() >= 5
    });
}

#[test]
fn recursion_counts_once() {
    let lab = lab!(Workload::new("depth30.c"));
    lab.record("-e task-clock:u -f 1000 -g ./depth30 200 1");
    let report = lab.report("--children --sort symbol");
    let share = report.row("Symbol", "nest").share("Children");
    assert!((0.9..=1.0).contains(&share), "{share}");
}

#[test]
fn call_trees_show_callees_and_callers() {
    let lab = lab!(Workload::new("shares.c"));
    lab.record("-e task-clock:u -g ./shares 400");
    let branches = |options: &str, row: &str| -> Vec<String> {
        let report = lab.output(&format!("report --sort symbol --full-callgraph {options}"));
        let is_row = |line: &&str| line.starts_with(|first: char| first.is_ascii_digit());
        let from_row = report
            .lines()
            .skip_while(|line| !(is_row(line) && line.ends_with(&format!(" {row}"))));
        let tree = from_row.skip(1).take_while(|line| !is_row(line));
        let first_level = tree.filter(|line| line.find("--") == Some(11));
        first_level
            .filter_map(|line| Some(line.split_once("%-- ")?.1.to_owned()))
            .collect()
    };
    assert_eq!(
        branches("-g caller --min-share 5", "main"),
        ["fifty", "thirty", "twenty"]
    );
    assert_eq!(
        branches("-g callee --min-share 5", "work"),
        ["fifty", "thirty", "twenty"]
    );
    // As in simpleperf, the callers of a leaf add up to half: 25%, 15% and 10%.
    assert_eq!(branches("-g callee --percent-limit 20", "work"), ["fifty"]);
}

#[test]
fn every_view_shows_the_same_recording() {
    let lab = lab!(Workload::new("demo.c"));
    lab.record("-e task-clock:u -g ./demo 50");
    let report = lab.report("");
    assert_eq!(lab.stacks().total(), report.event_count());

    let script = lab.output("export --format script");
    let headings = script
        .lines()
        .filter(|line| line.contains(" task-clock:u:"));
    assert_eq!(headings.count() as u64, report.samples());
    assert!(lab.output("dump").contains("task-clock:u"));

    lab.output("flamegraph");
    lab.output("flamegraph --reverse -o reverse.svg");
    let [graph, reverse] =
        ["flamegraph.svg", "reverse.svg"].map(|name| String::from_utf8(lab.read(name)).unwrap());
    assert_ne!(graph, reverse);
    for svg in [graph, reverse] {
        assert!(svg.trim_end().ends_with("</svg>"));
        assert!(svg.contains("<title>find_collisions") && svg.contains("function zoom("));
    }
}

#[test]
fn a_thread_name_stays_text() {
    let name = "<b>&\u{1b}[2J;\",x";
    let lab = lab!(Workload::new("shares.c").named(name));
    lab.record(&format!("-e task-clock:u -g ./{name} 100"));
    for view in [
        "report",
        "report -g",
        "export --format folded",
        "export --format script",
        "dump",
    ] {
        assert!(
            !lab.output(view).contains('\u{1b}'),
            "{view} prints a control code"
        );
    }
    assert_eq!(lab.report("--sort comm").rows.len(), 1);
    assert_called_through(&lab.stacks(), &["main", "fifty"]);
    lab.output("flamegraph");
    let svg = String::from_utf8(lab.read("flamegraph.svg")).unwrap();
    assert!(!svg.contains("<b>") && !svg.contains('\u{1b}'));
}
