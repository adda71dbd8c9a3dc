//! `stat` and `list`, and steering the recorder through its input.

use frameperf_testkit::{Workload, has_tools, run};

use crate::support::{Running, needs_root};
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
fn a_group_is_counted_over_one_and_the_same_time() {
    let lab = lab!(Workload::new("kernel_work.c"), Workload::new("server.c"));
    let flags = "stat --csv --verbose --group page-faults:u,minor-faults:u";
    let csv = lab.output(&format!("{flags} ./kernel_work 5000 0 0"));
    // First the counter as it was read, and then its row.
    let [leader, member] = ["page-faults:u", "minor-faults:u"].map(|event| rows(&csv, event));
    assert_eq!(leader[0][7..11], member[0][7..11], "{csv}");
    assert_eq!(member[0][6], member[1][0], "{csv}");
    assert!(member[1][0].parse::<u64>().unwrap() >= 5000, "{csv}");

    let (server, _) = start_server(&lab);
    let flags = "stat --csv --group page-faults:u,task-clock:u --per-thread --sort comm";
    let csv = lab.output(&format!("{flags} --duration 0.3 -p {}", server.pid()));
    let clocks = rows(&csv, "task-clock:u");
    assert_eq!([clocks[0][0], clocks[1][0]], ["helper", "server"], "{csv}");
    assert_ne!(clocks[0][3], "0.000000(ms)", "{csv}");
}

#[test]
fn the_system_splits_by_thread_and_an_event_adds_up_from_its_halves() {
    if !needs_root() {
        return;
    }
    let lab = lab!(Workload::new("server.c"));
    let (_server, helper) = start_server(&lab);
    let csv = lab.output("stat --csv -a --per-thread -e task-clock --duration 0.3");
    let clocks = rows(&csv, "task-clock");
    assert!(clocks.iter().any(|row| row[2] == helper), "{csv}");

    let csv = lab.output("stat --csv -e page-faults:u,page-faults:k true");
    let [user, kernel, whole] = ["page-faults:u", "page-faults:k", "page-faults"]
        .map(|event| rows(&csv, event)[0][0].parse::<u64>().unwrap());
    assert_eq!(whole, user + kernel, "{csv}");
    assert!(csv.contains(",(generated),\n"), "{csv}");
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
        lab.record(&format!("-e {event} -o {event}.data true"));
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
