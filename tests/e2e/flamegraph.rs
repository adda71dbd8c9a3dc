//! The SVG in a browser: its search, its marks and its text.

use frameperf_testkit::{Workload, has_tools};
use serde_json::{Value, json};

use crate::support::{Lab, Made, Running};

const MILLISECOND: u64 = 1_000_000;

/// Each stack is a list of names from the root on, and has so many samples on the thread `game`.
fn make(lab: &Lab, file: &str, stacks: &[(Vec<&str>, usize)]) {
    let mut names = Vec::from_iter(stacks.iter().flat_map(|it| it.0.iter().copied()));
    names.sort_unstable();
    names.dedup();
    let mut made = Made::new(&lab.path(file), "task-clock", "/made/game", &names);
    for (stack, samples) in stacks {
        let stack = Vec::from_iter(stack.iter().map(|it| names.binary_search(it).unwrap()));
        (0..*samples).for_each(|_| made.sample(Made::PID, &stack, MILLISECOND));
    }
    made.writer.finish().unwrap();
}

/// 1,000 samples. At `--min-share 5`, `hash` is drawn nowhere and `getView` only under `draw`.
fn spread() -> Lab {
    let lab = Lab::new();
    let tower = [vec!["main"], vec!["descend"; 80], vec!["summit"]].concat();
    let stacks = [
        (vec!["main", "draw", "getView"], 400),
        (vec!["main", "draw", "hash"], 10),
        (vec!["main", "draw", "operator+"], 100),
        (vec!["main", "step"], 250),
        (vec!["main", "step", "getView", "getView"], 20),
        (vec!["main", "step", "lookup", "hash", "hash"], 30),
        (vec!["main", "step", "operator*"], 90),
        (tower, 100),
    ];
    make(&lab, "perf.data", &stacks);
    lab
}

/// Returns what the graph said to each term, once the page has said the same.
fn shares_as_on_the_page(lab: &Lab, flags: &str, terms: &[&str]) -> Option<Value> {
    lab.output(&format!("flamegraph {flags}"));
    lab.output("html -o page.html");
    let arguments = [&["flamegraph.svg", "page.html"], terms].concat();
    let seen = lab.browse("flamegraph_shares.js", &arguments)?;
    for (index, term) in terms.iter().enumerate() {
        let [graph, page] = ["graph", "page"].map(|it| seen[it][index].as_str().unwrap());
        let figures = graph.trim_start_matches("Matched: ");
        assert!(page.starts_with(figures), "{term}: {graph}, but {page}");
    }
    Some(seen["graph"].clone())
}

#[test]
fn a_search_is_for_text_and_gives_the_pages_share() {
    let expected = [
        ("hash", "Matched: 1 function, 4.0%"),
        (" getview ", "Matched: 1 function, 42.0%"),
        ("operator+", "Matched: 1 function, 10.0%"),
        ("operator*", "Matched: 1 function, 9.0%"),
        ("operator|", "No match"),
        ("/^(DRAW|hash)$/", "Matched: 2 functions, 54.0%"),
        ("all", "No match"),
    ];
    let lab = spread();
    for flags in ["--min-share 5", "--reverse --threads merged --max-depth 1"] {
        let Some(said) = shares_as_on_the_page(&lab, flags, &expected.map(|it| it.0)) else {
            return;
        };
        assert_eq!(said, json!(expected.map(|it| it.1)), "{flags}");
    }
}

#[test]
fn a_compiles_graph_is_small_and_gives_the_pages_shares() {
    if !has_tools(&["clang++"]) {
        return;
    }
    let lab = lab!();
    let mut record = lab.frameperf("record -g clang++ -O2 -std=c++17 -c");
    Running::start(record.arg(Workload::source("compile_me.cpp"))).finish();
    for flags in ["", "--reverse"] {
        let size = lab.output(&format!("flamegraph -o - {flags}")).len();
        assert!(size <= 2_000_000, "{size} bytes with `{flags}`");
    }
    let terms = ["FindNodeOrInsertPos", "clang::Sema::", "operator()"];
    if let Some(said) = shares_as_on_the_page(&lab, "", &terms) {
        assert_ne!(said[0], "No match");
    }
}

#[test]
fn a_search_leads_to_its_matches_at_any_zoom() {
    let lab = spread();
    lab.output("flamegraph --min-share 5");
    let arguments = ["flamegraph.svg", "step", "getView", "hash", "summit"];
    let expected = json!({
        "getView": {
            "outcome": "Matched: 1 function, 42.0%",
            "inView": true,
            "next": "getView (400 samples, 40.00%, 400.00 ms, game)",
            "matches": ["getView"],
            "holders": ["step"],
        },
        "hash": {
            "outcome": "Matched: 1 function, 4.0%",
            "inView": true,
            "next": "step (390 samples, 39.00%, 390.00 ms, game), holds matches of 3.0%",
            "matches": [],
            "holders": ["draw", "step"],
        },
        "summit": {
            "outcome": "Matched: 1 function, 10.0%",
            "inView": true,
            "next": "summit (100 samples, 10.00%, 100.00 ms, game)",
            "matches": ["summit"],
            "holders": [],
        },
    });
    for seen in lab.browse_in_both("flamegraph_marks.js", &arguments) {
        assert_eq!(seen, expected);
    }
}

#[test]
fn a_reversed_graph_marks_the_callee_whose_caller_is_not_drawn() {
    let lab = spread();
    lab.output("flamegraph --reverse --min-share 5");
    if let Some(seen) = lab.browse("flamegraph_marks.js", &["flamegraph.svg", "game", "step"]) {
        assert_eq!(seen["step"]["matches"], json!(["step", "step"]));
        assert_eq!(seen["step"]["holders"], json!(["game", "getView"]));
    }
}

#[test]
fn long_names_leave_the_figures_and_the_controls_readable() {
    let lab = Lab::new();
    let long = format!("engine::Pool<{}>::acquire(int)", "Slot, ".repeat(80));
    let flat = format!("first_{}_last", "middle".repeat(40));
    let stacks = |samples| [(vec!["main", &*long], samples), (vec!["main", &*flat], 300)];
    let [before, after] = ["before", "after"].map(|it| format!("{}.data", it.repeat(15)));
    make(&lab, &before, &stacks(100));
    make(&lab, &after, &stacks(300));
    let title = "heading".repeat(30);
    lab.output(&format!("flamegraph -i {after} --title {title}"));
    lab.output(&format!("diff {before} {after} -o diff.svg --min-share 45"));
    lab.output(&format!("diff {before} {after} -o whole.svg"));

    for (file, share, figures) in [
        (
            "flamegraph.svg",
            "50.0%",
            " (300 samples, 50.00%, 300.00 ms, game)",
        ),
        (
            "whole.svg",
            "40.0%",
            " (100.0 to 300.0 ms of task-clock per run, +200.0, +200.0%, ",
        ),
    ] {
        for seen in lab.browse_in_both("flamegraph_text.js", &[file, "acquire(int)"]) {
            assert_eq!(seen["misplaced"], json!([]), "{file}");
            assert_eq!(seen["outcome"], format!("Matched: 1 function, {share}"));
            let details = seen["details"].as_str().unwrap();
            assert!(
                details.contains(&format!("Pool::acquire{figures}")),
                "{details}"
            );
            assert!(details.ends_with(')'), "{details}");
            let mut labels = seen["labels"]
                .as_array()
                .unwrap()
                .iter()
                .flat_map(Value::as_str);
            let keeps_its_ends = |it: &str| it.starts_with("first_") && it.ends_with("_last");
            assert!(
                labels.any(|it| keeps_its_ends(it) && it.contains('…')),
                "{seen}"
            );
        }
    }
    if let Some(seen) = lab.browse("flamegraph_marks.js", &["diff.svg", "main", "acquire"]) {
        assert_eq!(seen["acquire"]["outcome"], "Matched: 1 function, 40.0%");
        assert_eq!(seen["acquire"]["holders"], json!(["main"]));
    }
}
