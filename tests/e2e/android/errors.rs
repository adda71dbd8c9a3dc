//! Each common mistake has a message of its own, which ends with the fix.

use std::os::unix::process::CommandExt;
use std::process::Command;

use super::phone::{DWARF, GAME, Phone};
use crate::promises::terminal::{CODES, assert_inert};
use crate::support::{Running, wait_until};

/// Checks that `command` fails, and that its last line has each of `words`, in any case.
#[track_caller]
fn assert_fails(mut command: Command, words: &[&str]) {
    let output = command.output().unwrap();
    let messages = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1), "{messages}");
    let last = messages.lines().last().unwrap_or_default().to_lowercase();
    for word in words {
        assert!(
            last.contains(&word.to_lowercase()),
            "no {word:?} in:\n{messages}"
        );
    }
}

#[test]
fn a_device_that_cannot_be_chosen_is_explained() {
    let phone = phone!(Fifteen, None, Debuggable);
    let app = |flags| phone.app(DWARF, flags);
    assert_fails(app("-s other"), &["other", "127.0.0.1:5600"]);
    phone.rig.host("adb connect 127.0.0.2:5600");
    assert_fails(app(""), &["127.0.0.1:5600", "127.0.0.2:5600", "-s"]);
    phone
        .rig
        .host("adb disconnect 127.0.0.2:5600; cable pull; adb wait-for-disconnect");
    assert_fails(app(""), &["offline"]);
    phone.rig.host("adb disconnect");
    assert_fails(app(""), &["no ", "device", "USB debugging"]);
    phone.rig.host("attach-unauthorized");
    assert_fails(app(""), &["authori", "allow"]);
}

#[test]
fn an_app_that_cannot_be_profiled_is_explained() {
    for_each_android(|phone| {
        phone.start_game();
        assert_fails(
            phone.frameperf("app -p com.example.gone", &[]),
            &["com.example.gone", "install"],
        );
        let settings = phone.settings();
        assert_fails(phone.app(DWARF, ""), &[GAME, "debuggable"]);
        assert_eq!(phone.settings(), settings);
    });
}

fn for_each_android(check: impl Fn(&Phone)) {
    check(&phone!(Five, None, Release));
    check(&phone!(Ten, None, Release));
    check(&phone!(Fifteen, None, Release));
}

#[test]
fn a_missing_activity_is_noticed_though_am_succeeds() {
    let phone = phone!(Ten, None, Debuggable);
    let settings = phone.settings();
    assert_fails(phone.app(DWARF, "-a .Missing"), &["Missing"]);
    assert_eq!(phone.settings(), settings);
    assert_eq!(
        phone.rig.device("pidof frameperf-record || true").trim(),
        ""
    );
}

#[test]
fn a_simpleperf_that_waits_for_an_app_is_not_left_behind() {
    let phone = phone!(Fifteen, None, Profileable);
    let await_its_end = || {
        let count = "grep -l 'simpleper[f]' /proc/[0-9]*/cmdline 2>/dev/null | wc -l";
        wait_until("simpleperf to end", || phone.rig.device(count) == "0\n");
    };
    assert_fails(phone.app(DWARF, "-a .Missing"), &["Missing"]);
    await_its_end();

    let mut running = Running::start(phone.app(DWARF, "").process_group(0));
    wait_until("the wait to be explained", || {
        running.assert_alive();
        running.messages().contains("open it on the device")
    });
    running.interrupt();
    assert_eq!(running.wait().code(), Some(1));
    let messages = running.messages();
    assert!(!messages.contains("Ctrl-C stops early"), "{messages}");
    assert!(messages.contains("before anything"), "{messages}");
    await_its_end();

    phone.start_game();
    assert_fails(phone.app("--no-unwind", ""), &["allowed: --no-unwind"]);
}

#[test]
fn android_5_0_cannot_record_through_run_as() {
    let phone = phone!(Five, None, Debuggable);
    phone
        .rig
        .device("echo 21 >/rig/properties/ro.build.version.sdk; echo api=21 root=none >/rig/model");
    assert_fails(phone.app(DWARF, ""), &["only root", "Android 5.0"]);
}

#[test]
fn a_full_disk_is_explained() {
    let phone = phone!(Fifteen, None, Debuggable);
    phone.start_game();
    phone
        .rig
        .device("mount -o remount,size=1m /data && { cat /dev/zero >/data/filler || true; }");
    std::fs::write(phone.lab.path("perf.data"), "earlier").unwrap();
    assert_fails(phone.app(DWARF, ""), &["full", "free"]);
    assert_eq!(phone.lab.read("perf.data"), b"earlier");
}

#[test]
fn what_a_device_says_sends_no_control_codes() {
    let phone = phone!(Fifteen, Adb, Debuggable);
    phone.rig.device(&format!(
        "printf %s 'model{CODES}' >/rig/properties/ro.product.model
        printf %s 'said{CODES}' >/data/local/tmp/text"
    ));
    let app = phone.frameperf("app -nb --cmd", &["cat /data/local/tmp/text"]);
    for (mut command, word) in [(phone.frameperf("doctor", &[]), "model"), (app, "said")] {
        let shown = assert_inert(&mut command);
        assert!(shown.contains(word), "{shown}");
    }
}
