//! Linux perf reads our files and we read its files, with the same totals.

use std::collections::BTreeMap;

use frameperf_testkit::{Workload, has_tools, run};

use crate::support::{FRAME_POINTERS, Lab, assert_at_least, assert_called_through, needs_root};
use crate::targets::start_server;

/// Self samples by file name and, within the program, by symbol. A library has several names for
/// one function, among which each tool may choose.
#[derive(Debug, Default, PartialEq)]
struct Totals(BTreeMap<(String, String), u64>);

impl Totals {
    fn add(&mut self, path: &str, symbol: &str, samples: u64) {
        let file = path.rsplit('/').next().unwrap();
        // perf 6.1 names some stubs wrongly, or not at all.
        let is_stub = symbol.contains("@plt")
            || symbol.starts_with("0x")
            || ["[unknown]", "_init"].contains(&symbol);
        let symbol = if ["demo", "server"].contains(&file) && !is_stub {
            symbol
        } else {
            ""
        };
        *self
            .0
            .entry((file.to_owned(), symbol.to_owned()))
            .or_default() += samples;
    }

    fn from_frameperf(lab: &Lab) -> Totals {
        let mut totals = Totals::default();
        for row in lab.report("--sort dso,symbol").rows {
            totals.add(row.text("Shared Object"), row.text("Symbol"), row.samples());
        }
        totals
    }

    fn from_perf_report(lab: &Lab) -> Totals {
        let report = "perf report --stdio --no-children --no-inline -g none -t ; -F sample,dso,sym";
        let mut totals = Totals::default();
        let report = run(&mut lab.command(report));
        // The events of thread states follow the user's.
        let first_event = report.split("\n# Samples: ").nth(1).unwrap();
        for line in first_event.lines().filter(|it| !it.starts_with('#')) {
            if let [samples, file, symbol] = line.split(';').map(str::trim).collect::<Vec<_>>()[..]
            {
                totals.add(
                    file,
                    symbol.trim_start_matches("[.] "),
                    samples.parse().unwrap(),
                );
            }
        }
        totals
    }

    fn from_perf_script(lab: &Lab) -> Totals {
        let mut totals = Totals::default();
        for line in run(&mut lab.command("perf script -G --no-inline -F event,ip,sym,dso")).lines()
        {
            let (event, line) = line.trim().split_once(' ').unwrap();
            if event.starts_with("sched:") || event.starts_with("context-switches") {
                continue;
            }
            let (_address, place) = line.trim().split_once(' ').unwrap();
            let (symbol, path) = place.rsplit_once(" (").unwrap();
            totals.add(path.trim_end_matches(')'), symbol, 1);
        }
        totals
    }
}

fn assert_same_totals(lab: &Lab) {
    let ours = Totals::from_frameperf(lab);
    assert!(
        ours.0.keys().any(|(_, symbol)| !symbol.is_empty()),
        "{ours:?}"
    );
    assert_eq!(ours, Totals::from_perf_report(lab));
    assert_eq!(ours, Totals::from_perf_script(lab));
}

fn check_our_file(options: &str) {
    if !has_tools(&["perf"]) {
        return;
    }
    let lab = lab!(Workload::new("demo.c").flags(FRAME_POINTERS));
    lab.record(&format!("-e task-clock:u -c 500000 {options} ./demo 50"));
    assert_same_totals(&lab);

    let chains = run(&mut lab.command("perf script --no-inline -F event,ip,sym"));
    let theirs = (chains.split("\n\n").filter(|it| it.contains("task-clock")))
        .flat_map(str::lines)
        .filter(|frame| frame.ends_with(" update_world"))
        .count() as u64;
    let ours = lab.stacks().weight(|stack| stack.has("update_world")) / 500_000;
    assert!(ours > 50);
    assert_eq!(ours, theirs, "samples under a caller");
}

#[test]
fn perf_reads_our_frame_pointer_file() {
    check_our_file("--call-graph fp");
}

#[test]
fn perf_reads_our_dwarf_file() {
    check_our_file("-g");
}

#[test]
fn perf_reads_the_file_of_a_killed_recorder() {
    if !has_tools(&["perf"]) {
        return;
    }
    let lab = lab!(Workload::new("server.c"));
    let (server, _) = start_server(&lab);
    let mut recorder = lab.start_recording(&format!("-e task-clock:u -g -p {}", server.pid()));
    lab.wait_for_samples(&mut recorder, &["main_work"]);
    recorder.signal("KILL");
    recorder.wait();
    // We also read past the size in the header, so the totals may differ by the last moments.
    assert!(
        Totals::from_perf_report(&lab)
            .0
            .contains_key(&("server".into(), "main_work".into()))
    );
}

/// Records with perf, which as an ordinary user cannot take call graphs on every kernel.
fn record_with_perf(flags: &str, call_graph: &str) -> Option<Lab> {
    if !has_tools(&["perf"]) || !needs_root() {
        return None;
    }
    let lab = Lab::new();
    lab.build(Workload::new("demo.c").flags(flags))?;
    let options =
        format!("--no-bpf-event -N -m 8M -e task-clock:u -F 1000 --call-graph {call_graph}");
    run(&mut lab.command(&format!("perf record -o perf.data {options} ./demo 50")));
    Some(lab)
}

#[test]
fn we_read_perfs_frame_pointer_file() {
    let Some(lab) = record_with_perf(FRAME_POINTERS, "fp") else {
        return;
    };
    assert_same_totals(&lab);
    let hits = lab
        .stacks()
        .filter(|stack| stack.leaf() == "find_collisions");
    // A leaf without a frame of its own hides its caller, `step_physics`.
    assert_at_least(0.95, &hits, |stack| {
        stack.has_calls(&["main", "run_frame", "update_world"])
    });
}

#[test]
fn we_read_and_unwind_perfs_dwarf_file() {
    let Some(lab) = record_with_perf("-fomit-frame-pointer", "dwarf") else {
        return;
    };
    assert_same_totals(&lab);
    let calls = [
        "main",
        "run_frame",
        "update_world",
        "step_physics",
        "find_collisions",
    ];
    assert_called_through(&lab.stacks(), &calls);
}
