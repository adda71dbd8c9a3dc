//! Recordings that end by themselves: `--until`, `--run` and `--repeat`.

use std::fs;

use frameperf_testkit::run;

use super::phone::{DWARF, GAME, Phone};
use crate::support::{Running, assert_fails_in_one_line, wait_until};

const WAIT_MS: u32 = 700;
const WORK_MS: u32 = 300;

struct Said {
    is_success: bool,
    results: String,
    messages: String,
}

/// Launches `slow_start.c`, and lets it go on once it is being recorded and `meanwhile` has run.
fn launch(phone: &Phone, flags: &str, meanwhile: impl FnOnce()) -> Said {
    let go = format!("/data/data/{GAME}/go");
    phone.rig.device(&format!("rm -f {go}; : >/rig/calls"));
    let mut running = Running::start(&mut phone.app(DWARF, flags));
    wait_until("the recorder to attach", || {
        running.assert_alive();
        running.messages().contains("Ctrl-C stops early")
    });
    meanwhile();
    let calls = phone.rig.device_calls();
    assert!(!calls.contains("gfxinfo"), "{calls}");
    phone.rig.device(&format!("touch {go}"));
    Said {
        is_success: running.wait().success(),
        results: running.results(),
        messages: running.messages(),
    }
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

fn samples_in(phone: &Phone, function: &str, flags: &str) -> u64 {
    let report = phone.lab.report(&format!("--sort symbol {flags}"));
    report
        .samples_by("Symbol")
        .get(function)
        .copied()
        .unwrap_or(0)
}

#[test]
fn a_start_up_shows_its_wait_and_its_hot_function() {
    let phone = phone!(Fifteen, Adb, Release);
    phone.install_workload("slow_start.c", &format!("reports {WAIT_MS} {WORK_MS}"));
    let start_service = || drop(phone.rig.device(&format!("zygote service {GAME} :sync")));
    let said = launch(&phone, "--launch --until fully-drawn", start_service);
    assert!(said.is_success, "{}", said.messages);
    let line = |start: &str| {
        let mut lines = said.results.lines();
        lines.find(|it| it.trim().starts_with(start)).unwrap_or("")
    };
    assert_says(&said.results, &["Verdict on", "await_config"]);
    assert_says(line("running "), &["inflate_layout"]);
    assert!(
        samples_in(&phone, "sync_accounts", "") > 0,
        "the later process is missing"
    );

    let later = phone.lab.frameperf("report").output().unwrap();
    let notes = [
        "cold start to fully drawn",
        "the first frame came after",
        "compilation state: verify (reason: install)",
        "ms are unrecorded",
    ];
    assert_says(&String::from_utf8_lossy(&later.stderr), &notes);
}

#[test]
fn a_start_up_ends_at_its_first_frame_a_timeout_or_a_crash() {
    let phone = phone!(Five, None, Debuggable);
    phone.install_workload("slow_start.c", "silent 0 100");
    let said = launch(&phone, "-a .MainActivity --until first-frame", || {});
    assert!(said.is_success, "{}", said.messages);
    // The one function ends where the section does, and the other begins there. The log's
    // times are cut to milliseconds.
    let outside = |function| {
        samples_in(&phone, function, "") - samples_in(&phone, function, "--section startup")
    };
    assert!(samples_in(&phone, "inflate_layout", "") > 50 && outside("inflate_layout") <= 5);
    assert!(samples_in(&phone, "load_feed", "--section startup") <= 5 && outside("load_feed") > 0);

    // The log now holds an earlier start's `Displayed`, which must not count.
    phone.reinstall("crashes 0 100");
    let said = launch(
        &phone,
        "-a .MainActivity --until first-frame -nb --frame-source none -o crash.data",
        || {},
    );
    assert!(!said.is_success);
    assert_says(
        &said.messages,
        &["crashed as it started (Native crash: Aborted)"],
    );
    assert!(samples_in(&phone, "inflate_layout", "-i crash.data --section startup") > 50);

    phone.reinstall("silent 0 600000");
    let flags = "-a .MainActivity --until fully-drawn --timeout 2 -nb -o silent.data";
    let output = phone.app(DWARF, flags).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    let messages = String::from_utf8_lossy(&output.stderr);
    assert_says(&messages, &["no frame within 2 s", "raise --timeout"]);
    assert!(samples_in(&phone, "inflate_layout", "-i silent.data --section startup") > 0);
}

#[test]
fn a_script_is_recorded_once_for_each_file_of_a_series() {
    let phone = phone!(Fifteen, None, Debuggable);
    phone.start_game();
    // Its second run fails.
    let script =
        "#!/bin/sh\necho \"$ANDROID_SERIAL\" >>runs\nsleep 0.3\n[ $(wc -l <runs) -lt 2 ]\n";
    fs::write(phone.lab.path("swipe it.sh"), script).unwrap();
    run(phone.lab.command("chmod +x").arg("swipe it.sh"));
    let series = |count: u32| {
        let words = format!("app -p {GAME} -lib build --repeat {count} --run");
        phone.frameperf(&words, &["swipe it.sh"])
    };
    let output = series(3).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    let failure = ["perf-2.data holds only", "`swipe it.sh` failed"];
    assert_says(&String::from_utf8_lossy(&output.stderr), &failure);
    let runs = fs::read_to_string(phone.lab.path("runs")).unwrap();
    assert_eq!(runs, "127.0.0.1:5600\n".repeat(2));
    for number in 1..=2 {
        assert!(samples_in(&phone, "work", &format!("-i perf-{number}.data")) > 0);
    }
    assert!(!phone.lab.path("perf-3.data").exists());
    assert_fails_in_one_line(&mut series(1), "perf-1.data is from an earlier series");
}
