//! `stat` and `list`, and steering the recorder through its input.

use frameperf_testkit::{Workload, has_tools, run};

use crate::support::Running;
use crate::targets::start_server;

/// The rows of `stat --csv` that are about `event`, in cells.
fn rows<'a>(csv: &'a str, event: &str) -> Vec<Vec<&'a str>> {
    let rows = csv.lines().map(|line| line.split(',').collect::<Vec<_>>());
    rows.filter(|cells| cells.contains(&event)).collect()
}

#[test]
fn page_faults_are_counted_as_perf_counts_them() {
    if !has_tools(&["perf"]) {
        return;
    }
    let lab = lab!(Workload::new("kernel_work.c"));
    let ours = lab.output("stat --csv -e page-faults:u ./kernel_work 5000 0 0");
    let theirs =
        run(&mut lab.command("perf stat -x , --log-fd 1 -e page-faults:u ./kernel_work 5000 0 0"));
    let [ours, theirs] =
        [ours, theirs].map(|csv| rows(&csv, "page-faults:u")[0][0].parse::<u64>().unwrap());
    assert!(
        ours >= 5000 && ours.abs_diff(theirs) < 20,
        "{ours} and {theirs}"
    );
}

#[test]
fn intervals_add_up_to_the_total() {
    let lab = lab!(Workload::new("kernel_work.c"));
    let csv = lab.output(
        "stat --csv --interval 10 --interval-only-values -e page-faults:u ./kernel_work 5000 100 0",
    );
    let counts: Vec<u64> = rows(&csv, "page-faults:u")
        .iter()
        .map(|row| row[0].parse().unwrap())
        .collect();
    assert!(
        counts.len() > 1 && (5000..5300).contains(&counts.iter().sum::<u64>()),
        "{counts:?}"
    );
}

#[test]
fn each_thread_of_a_running_process_gets_a_row() {
    let lab = lab!(Workload::new("server.c"));
    let (server, helper) = start_server(&lab);
    let csv = lab.output(&format!(
        "stat --csv --per-thread -e page-faults:u --duration 0.5 -p {}",
        server.pid()
    ));
    let mut tids: Vec<_> = rows(&csv, "page-faults:u")
        .iter()
        .map(|row| row[2].to_owned())
        .collect();
    tids.sort_by_key(|tid| *tid == helper);
    assert_eq!(tids, [server.pid().to_string(), helper]);
}

#[test]
fn every_listed_event_can_be_recorded() {
    let lab = lab!();
    let list = lab.output("list sw hw");
    let events: Vec<_> = list
        .lines()
        .filter_map(|line| line.strip_prefix("  "))
        .collect();
    assert!(events.contains(&"task-clock"), "{list}");
    for event in events {
        lab.record(&format!("-e {event} true"));
    }
}

#[test]
fn the_end_of_its_input_stops_a_steered_recorder() {
    let lab = lab!(Workload::new("server.c"));
    let (mut server, _) = start_server(&lab);
    let steered = format!("record --stdio-controls-profiling -p {}", server.pid());
    let mut recorder = Running::start(&mut lab.frameperf(&steered));
    assert_eq!(recorder.first_line(), "started");
    lab.wait_for_samples(&mut recorder, &["main_work"]);
    recorder.finish();
    server.assert_alive();
    assert!(lab.report("").samples() > 0);
}
