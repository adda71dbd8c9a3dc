//! The demo's planted faults get the right verdicts, with and without privileges.

use frameperf_testkit::{Workload, has_tools};
use serde_json::Value;

use crate::support::{Lab, needs_root};

/// Each fault and its verdict. They plant 100 frames in all.
const FAULTS: [(&str, &str); 4] = [
    ("busy", "busy"),
    ("lock", "blocked"),
    ("starve", "starved"),
    ("syscalls", "busy"),
];
const PLANTED: usize = 25;
const EVERY: usize = 3;

#[derive(Clone, Copy, PartialEq, Debug)]
enum User {
    Root,
    Ordinary,
}

/// Records the demo above the machine's other work, and returns what `frames` finds.
fn record(lab: &Lab, user: User, arguments: &str) -> Value {
    let record = format!(
        "record --trace-offcpu -f 2000 -g -o {user:?}.data ./demo --log {user:?}.txt {arguments}"
    );
    let inner = match user {
        User::Root => lab.frameperf(&record),
        User::Ordinary => lab.unprivileged(&format!("./frameperf {record}")),
    };
    lab.run_undisturbed(&inner);
    serde_json::from_str(&lab.output(&format!("frames --json -i {user:?}.data"))).unwrap()
}

/// The planted frames' numbers and CPU times, by the thread's own clock.
fn planted(lab: &Lab, user: User) -> Vec<(u64, f64)> {
    let log = String::from_utf8(lab.read(&format!("{user:?}.txt"))).unwrap();
    let lines = log.lines().map(|it| it.split(' ').collect::<Vec<_>>());
    let planted = lines.filter(|it| it[1] == "1");
    planted
        .map(|it| (it[0].parse().unwrap(), it[2].parse().unwrap()))
        .collect()
}

fn numbered(list: &Value, number: u64) -> &Value {
    let mut items = list.as_array().unwrap().iter();
    items
        .find(|it| it["number"] == number)
        .unwrap_or(&Value::Null)
}

fn ms(verdict: &Value, state: &str) -> f64 {
    verdict[format!("{state}_ms")].as_f64().unwrap_or(0.0)
}

/// Whether a verdict names what the fault planted, as far as this recording can have seen it.
fn has_details(fault: &str, verdict: &Value, sees_wakers: bool) -> bool {
    let names = |value: &Value, name: &str| value.to_string().contains(name);
    let worker = if sees_wakers {
        "waker"
    } else {
        "inferred_thread"
    };
    match fault {
        "busy" => names(&verdict["functions"][0], "decode_texture"),
        "lock" => names(&verdict["waits"][0][worker], "rebuild_navmesh"),
        "starve" => names(&verdict["rivals"], "compress_replay"),
        _ => ms(verdict, "kernel") > ms(verdict, "running") / 2.0,
    }
}

fn check_faults(user: User) {
    if !needs_root() || !has_tools(&["setpriv", "setsid", "nice"]) {
        return;
    }
    let lab = lab!(Workload::new("demo.c"));
    let (mut right, mut detailed) = (0, 0);
    for (fault, expected) in FAULTS {
        let found = record(
            &lab,
            user,
            &format!("--fault {fault} {} {EVERY}", PLANTED * EVERY),
        );
        let sees_wakers = user == User::Root;
        let (mut running, mut clock, mut kinds, mut details) = (0.0, 0.0, 0, 0);
        for (number, cpu_ms) in planted(&lab, user) {
            let verdict = numbered(&found["frame_verdicts"], number);
            if verdict.is_null() {
                continue;
            }
            kinds += usize::from(verdict["verdict"] == expected);
            details += usize::from(has_details(fault, verdict, sees_wakers));
            (running, clock) = (running + ms(verdict, "running"), clock + cpu_ms);
            let states = ["running", "runnable", "blocked"].map(|it| ms(verdict, it));
            let length = ms(numbered(&found["frames"], number), "duration");
            assert!(
                (states.iter().sum::<f64>() - length).abs() < 1e-6,
                "{length}: {verdict}"
            );
        }
        let ratio = running / clock;
        println!(
            "{user:?} {fault}: {kinds} right, {details} detailed, running {ratio:.3} of the clock, wakers {sees_wakers}"
        );
        // The thread's clock leaves out interrupts and the host's pauses, which switches cannot see.
        assert!(
            (0.95..1.15).contains(&ratio),
            "{fault}: {running} ms, and {clock} by the clock"
        );
        (right, detailed) = (right + kinds, detailed + details);
        if fault == "lock" {
            check_views(&lab, user);
        }
        let verdicts = found["frame_verdicts"].as_array().unwrap().iter();
        for wait in verdicts.flat_map(|it| it["waits"].as_array().unwrap()) {
            assert!(user == User::Root || wait["waker"].is_null(), "{wait}");
        }
    }
    assert!(
        right >= 95 && detailed >= 95,
        "{right} right, {detailed} detailed"
    );
}

/// On the lock's recording.
fn check_views(lab: &Lab, user: User) {
    let output = |arguments: &str| lab.output(&format!("{arguments} -i {user:?}.data"));
    let report = output("report --frames janky");
    assert!(report.contains("janky frames: blocked"), "{report}");
    assert_eq!(report.matches("Event: ").count(), 1, "{report}");
    let graph = output("flamegraph -o - --time 0,");
    assert!(graph.contains("janky frames: blocked") && graph.contains("Verdict: blocked"));
    let wait = if user == User::Root {
        "query_navmesh"
    } else {
        "[blocked]"
    };
    let folded = |mode: &str| output(&format!("export --format folded --trace-offcpu {mode}"));
    let [on, off, both] = ["on-cpu", "off-cpu", "mixed-on-off-cpu"].map(folded);
    assert!(
        on.contains("find_collisions") && !on.contains("[blocked]"),
        "{on}"
    );
    assert!(off.contains(wait), "{off}");
    assert!(
        both.contains("find_collisions") && both.contains(wait),
        "{both}"
    );
    let frames = output("frames");
    assert!(
        user == User::Root || frames.contains("Missing evidence:"),
        "{frames}"
    );
}

#[test]
fn roots_verdicts_are_right() {
    check_faults(User::Root);
}

#[test]
fn an_ordinary_users_verdicts_are_right_and_claim_nothing_unseen() {
    check_faults(User::Ordinary);
}

#[test]
fn a_frozen_frame_is_reported_with_its_last_state() {
    if !needs_root() || !has_tools(&["setpriv", "setsid", "nice"]) {
        return;
    }
    let lab = lab!(Workload::new("demo.c"));
    for user in [User::Ordinary, User::Root] {
        let found = record(&lab, user, "--fault freeze 20");
        let verdict = numbered(&found["frame_verdicts"], 20);
        assert_eq!(verdict["verdict"], "never ended", "{found}");
        assert_eq!(verdict["last_state"], "blocked", "{verdict}");
    }
}
