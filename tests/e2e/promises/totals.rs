//! Every view of a random recording gives the numbers that its samples add up to.

use std::collections::BTreeMap;

use frameperf_testkit::run;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use crate::exports::readers::{self, Totals, number, rows, text};
use crate::support::{Lab, Made};

/// Some read as two frames, or as a frame and a weight, to a careless writer.
const FUNCTIONS: [&str; 6] = [
    "main",
    "draw",
    "<[u8; 2]>::fill",
    "step 12",
    "f(int, \"x\")",
    "描画",
];
const THREADS: [&str; 3] = ["game", "Render Thread", "pool;1"];

#[derive(Clone, Debug)]
struct Hit {
    thread: usize,
    /// From the root to the leaf.
    stack: Vec<usize>,
    weight: u64,
}

fn hits() -> impl Strategy<Value = Vec<Hit>> {
    // Whole microseconds, which every format can hold.
    let fields = (0..THREADS.len(), vec(0..FUNCTIONS.len(), 1..8), 1..5000u64);
    let hit = fields.prop_map(|(thread, stack, micros)| Hit {
        thread,
        stack,
        weight: micros * 1000,
    });
    vec(hit, 1..60)
}

fn weight(hits: &[Hit], counts: impl Fn(&Hit) -> bool) -> u64 {
    hits.iter()
        .filter(|it| counts(it))
        .map(|it| it.weight)
        .sum()
}

/// Each function's own weight and that with its children, unless it was never seen.
fn by_function(hits: &[Hit]) -> Totals {
    let row = |(number, name): (usize, &str)| {
        let own = weight(hits, |it| it.stack.last() == Some(&number));
        let children = weight(hits, |it| it.stack.contains(&number));
        (children > 0).then(|| (name.to_owned(), (own, children)))
    };
    FUNCTIONS.into_iter().enumerate().filter_map(row).collect()
}

fn record(lab: &Lab, hits: &[Hit]) {
    record_into(lab, "perf.data", 0, hits);
}

fn record_into(lab: &Lab, name: &str, delay: u64, hits: &[Hit]) {
    let mut made = Made::new(&lab.path(name), "task-clock", "/made/game", &FUNCTIONS);
    made.time += delay;
    for (name, tid) in THREADS.into_iter().zip(1..) {
        made.name_thread(tid, name);
    }
    for hit in hits {
        made.sample(hit.thread as u32 + 1, &hit.stack, hit.weight);
    }
    made.finish();
}

fn check_report(lab: &Lab, hits: &[Hit], input: &str) {
    let report = lab.report(&format!("{input} --children --raw-period --sort symbol"));
    assert_eq!(report.samples(), hits.len() as u64);
    assert_eq!(report.event_count(), weight(hits, |_| true));
    let rows = report.rows.iter().map(|row| {
        let [own, children] = ["Self", "Children"].map(|it| row.text(it).parse().unwrap());
        assert!(
            children >= own && children <= report.event_count(),
            "{row:?}"
        );
        (row.text("Symbol").to_owned(), (own, children))
    });
    assert_eq!(BTreeMap::from_iter(rows), by_function(hits));
}

/// The weight of the stacks of each depth, which a name that splits or merges would change.
fn by_depth(stacks: impl IntoIterator<Item = (usize, u64)>) -> BTreeMap<usize, u64> {
    let mut totals = BTreeMap::new();
    for (depth, weight) in stacks {
        *totals.entry(depth).or_default() += weight;
    }
    totals
}

fn folded(lab: &Lab) -> Vec<(usize, u64)> {
    let stacks = lab.stacks().stacks;
    stacks
        .iter()
        .map(|it| (it.frames.len(), it.weight))
        .collect()
}

fn script(lab: &Lab) -> Vec<(usize, u64)> {
    let sample = |text: &str| {
        let weight = text.lines().next().unwrap().split_whitespace().nth_back(1);
        (text.lines().count() - 1, weight.unwrap().parse().unwrap())
    };
    let text = lab.output("export --format script");
    text.split_terminator("\n\n").map(sample).collect()
}

fn flame_graph_total(lab: &Lab) -> u64 {
    let svg = lab.output("flamegraph -o -");
    let (_, rest) = svg.split_once("total_samples=\"").unwrap();
    rest.split('"').next().unwrap().parse().unwrap()
}

fn diff(lab: &Lab) -> Totals {
    let diff: Value = serde_json::from_str(&lab.output("diff --json perf.data perf.data")).unwrap();
    let row = |row: &Value| {
        let nanoseconds = |key: &str| (row[key]["after"].as_f64().unwrap() * 1e6).round() as u64;
        (
            text(&row["name"]).to_owned(),
            (nanoseconds("self"), nanoseconds("children")),
        )
    };
    rows(&diff["functions"]).iter().map(row).collect()
}

fn query(lab: &Lab) -> Vec<(usize, u64)> {
    let sql = "SELECT depth + 1 AS depth, weight FROM samples JOIN stacks USING (stack_id)";
    let answer: Value = serde_json::from_str(&run(lab.frameperf("query --json").arg(sql))).unwrap();
    let row = |row: &Value| (number(&row["depth"]) as usize, number(&row["weight"]));
    rows(&answer).iter().map(row).collect()
}

/// The page's table of functions, as a browser shows it.
fn page(lab: &Lab) -> Option<Totals> {
    lab.output("html");
    let seen = lab.browse("page_totals.js", &["report.html"])?;
    let row = |row: &Value| (text(&row[3]).to_owned(), (number(&row[0]), number(&row[2])));
    Some(rows(&seen[0]["rows"]).iter().map(row).collect())
}

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        max_shrink_iters: 4 * cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn children_are_never_under_self_and_merging_adds_up(hits in hits()) {
        let lab = Lab::new();
        record(&lab, &hits);
        check_report(&lab, &hits, "");
        let twice = [&hits[..], &hits].concat();
        record_into(&lab, "later.data", 1_000_000_000, &hits);
        check_report(&lab, &twice, "-i perf.data -i later.data");
        lab.output("merge -i perf.data,later.data -o twice.data");
        check_report(&lab, &twice, "-i twice.data");
    }

    #[test]
    fn all_views_have_the_same_totals(hits in hits()) {
        let lab = Lab::new();
        record(&lab, &hits);
        let expected = by_depth(hits.iter().map(|it| (it.stack.len(), it.weight)));
        prop_assert_eq!(&by_depth(folded(&lab)), &expected);
        prop_assert_eq!(&by_depth(script(&lab)), &expected);
        prop_assert_eq!(flame_graph_total(&lab), weight(&hits, |_| true));
        prop_assert_eq!(diff(&lab), by_function(&hits));
        if cfg!(feature = "sqlite") {
            prop_assert_eq!(&by_depth(query(&lab)), &expected);
        }
    }
}

proptest! {
    // Each reader is a large program to start.
    #![proptest_config(seeded(2))]

    #[test]
    fn other_programs_find_the_same_totals(hits in hits()) {
        let lab = Lab::new();
        record(&lab, &hits);
        for (format, seen) in [
            ("sqlite", readers::sqlite(&lab, "")),
            ("pprof", readers::pprof(&lab, "")),
            ("perfetto", readers::perfetto(&lab, "")),
            ("firefox", readers::firefox_profiler(&lab, "firefox", "")),
        ] {
            if let Some(seen) = seen {
                prop_assert_eq!(seen.functions, by_function(&hits), "{}", format);
            }
        }
        if let Some(seen) = page(&lab) {
            prop_assert_eq!(seen, by_function(&hits), "html");
        }
    }
}
