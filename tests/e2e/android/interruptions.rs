//! Nothing that was recorded is lost. The tests of each route cover Ctrl-C.

use frameperf_testkit::run;

use super::phone::{DWARF, GAME, Phone};
use crate::support::wait_until;

fn pull_the_cable_and_resume(phone: &Phone) {
    let settings = phone.settings();
    phone.start_game();
    std::fs::write(phone.lab.path("perf.data"), "earlier").unwrap();
    let (mut running, recorded) = phone.start_profiling(DWARF, "");
    phone.rig.host("cable pull");
    assert!(!running.wait().success());
    let messages = running.messages();
    assert!(messages.contains("--resume"), "{messages}");
    wait_until("the recorder to end by itself", || {
        phone.recorder_uids().is_empty()
    });
    assert_eq!(phone.lab.read("perf.data"), b"earlier");

    phone.rig.host("cable plug");
    run(&mut phone.frameperf("app --resume --native_lib_dir build/", &[]));
    assert_eq!(phone.lab.read("perf.data.old"), b"earlier");
    assert_eq!(phone.lab.mode("perf.data"), 0o600);
    assert!((recorded..30_000).contains(&phone.samples()));
    phone.assert_shares();
    assert_eq!(phone.settings(), settings);
}

#[test]
fn a_killed_adbd_leaves_a_run_as_recording_to_resume() {
    pull_the_cable_and_resume(&phone!(Ten, None, Debuggable));
}

#[test]
fn a_killed_adbd_leaves_a_root_recording_to_resume() {
    pull_the_cable_and_resume(&phone!(Fifteen, Magisk, Release));
}

#[test]
fn a_killed_app_ends_the_recording() {
    let phone = phone!(Fifteen, None, Debuggable);
    phone.start_game();
    let (running, recorded) = phone.start_profiling(DWARF, "");
    phone.rig.device(&format!("zygote stop {GAME}"));
    running.finish();
    assert!(phone.samples() >= recorded);
    phone.assert_shares();
}
