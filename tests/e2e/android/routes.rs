//! Each way to get permission gives the game's shares by name, from a stripped library.

use frameperf_testkit::run;

use super::phone::{DWARF, FP, GAME, GAME_UID, Phone};
use crate::support::{Running, assert_called_through};

/// The files that adb was asked to push or pull.
fn transfers(phone: &Phone) -> Vec<String> {
    let calls = phone.rig.take_adb_calls();
    let is_transfer = |call: &&str| {
        call.split('\t')
            .any(|word| word == "push" || word == "pull")
    };
    calls
        .lines()
        .filter(is_transfer)
        .map(str::to_owned)
        .collect()
}

/// A timed run, then one with frame pointers that Ctrl-C ends.
fn profile_twice(phone: &Phone, uid: u32) {
    let settings = phone.settings();
    phone.start_game();
    let names = "grep -l fifty $(find /data/app -name libgame.so) || true";
    assert_eq!(
        phone.rig.device(names),
        "",
        "the installed library has names"
    );

    let printed = run(&mut phone.app(&format!("{DWARF} --duration 2"), ""));
    assert!(
        printed.contains("work"),
        "no hottest function in:\n{printed}"
    );
    phone.assert_shares();
    assert_called_through(&phone.lab.stacks(), &["main", "fifty"]);
    assert_eq!(phone.settings(), settings);
    let first = transfers(phone).join("\n");
    assert!(
        first.contains("frameperf-record") && first.contains("libc.so"),
        "{first}"
    );

    let (running, recorded) = phone.start_profiling(FP, "");
    assert_eq!(phone.recorder_uids(), [uid]);
    phone.interrupt(running, recorded);
    assert_eq!(phone.settings(), settings);
    for call in transfers(phone) {
        // A library that the first run's samples happened to miss is rightly pulled now.
        let remote = call
            .split_once("\tpull\t")
            .and_then(|(_, paths)| paths.split('\t').next());
        assert!(
            remote.is_some_and(|path| path.ends_with("perf.data") || !first.contains(path)),
            "transferred again: {call}"
        );
    }
}

#[test]
fn adb_root_profiles_a_release_app() {
    profile_twice(&phone!(Fifteen, Adb, Release), 0);
}

#[test]
fn run_as_profiles_a_debuggable_app() {
    let phone = phone!(Ten, None, Debuggable);
    profile_twice(&phone, GAME_UID);
    let calls = phone.rig.device_calls();
    assert!(
        calls.contains("setprop\tsecurity.perf_harden\t0"),
        "{calls}"
    );
}

#[test]
fn processes_of_any_name_are_recorded_under_their_whole_names() {
    let phone = phone!(Ten, None, Debuggable);
    phone.start_game();
    let renderer = "org.engine.renderer";
    phone
        .rig
        .device(&format!("zygote service {GAME} {renderer}"));
    let (running, recorded) = phone.start_profiling(FP, "");
    phone.interrupt(running, recorded);
    let by_name = phone.lab.report("--sort comm").samples_by("Command");
    assert_eq!(Vec::from_iter(by_name.keys()), [GAME, renderer]);
}

#[test]
fn android_5_is_profiled_without_exit_codes_or_toybox() {
    profile_twice(&phone!(Five, None, Debuggable), GAME_UID);
}

fn profile_as(phone: &Phone, flags: &str, uid: u32) {
    let settings = phone.settings();
    phone.start_game();
    let (running, recorded) = phone.start_profiling(DWARF, flags);
    assert_eq!(phone.recorder_uids(), [uid]);
    phone.interrupt(running, recorded);
    assert_eq!(phone.settings(), settings);
}

#[test]
fn aosps_su_gives_root() {
    let phone = phone!(Ten, Su, Release);
    profile_as(&phone, "", 0);
    let calls = phone.rig.take_adb_calls();
    for level in [1, 4] {
        let change = format!("echo {level} > /proc/sys/kernel/kptr_restrict");
        assert!(calls.contains(&change), "{calls}");
    }
}

#[test]
fn magisks_su_gives_root() {
    profile_as(&phone!(Fifteen, Magisk, Release), "", 0);
}

#[test]
fn disable_adb_root_forbids_both_kinds_of_root() {
    let phone = phone!(Fifteen, Su, Debuggable);
    profile_as(&phone, "--disable_adb_root", GAME_UID);
    assert!(!phone.rig.device_calls().contains("\tsu\t"));
    assert!(!phone.rig.take_adb_calls().contains("\troot\n"));
}

fn profile_with_the_devices_simpleperf(phone: &Phone) {
    profile_as(phone, "", GAME_UID);
    let calls = phone.rig.device_calls();
    assert!(
        calls.contains(&format!("simpleperf_app_runner\t{GAME}\trecord")),
        "{calls}"
    );
}

#[test]
fn a_profileable_app_goes_through_the_devices_simpleperf() {
    profile_with_the_devices_simpleperf(&phone!(Fifteen, None, Profileable));
}

#[test]
fn android_10s_simpleperf_gets_only_flags_that_it_knows() {
    profile_with_the_devices_simpleperf(&phone!(Ten, None, Profileable));
}

#[test]
fn without_a_recorder_the_devices_simpleperf_profiles() {
    let phone = phone!(Fifteen, None, Debuggable);
    std::fs::remove_dir_all(phone.lab.path("recorders")).unwrap();
    profile_as(&phone, "", GAME_UID);
    assert!(phone.rig.device_calls().contains("\tsimpleperf\trecord"));
}

#[test]
fn options_that_only_simpleperf_has_go_to_simpleperf() {
    let phone = phone!(Fifteen, None, Debuggable);
    let options = format!("{DWARF} --no-cut-samples --duration 0.3");
    let messages = Running::start(&mut phone.app(&options, "--launch -nb")).finish();
    for part in [
        "'--no-cut-samples'",
        "with simpleperf",
        "tool.DebugActivity, use -a",
    ] {
        assert!(messages.contains(part), "{messages}");
    }
    assert!(phone.samples() > 0);

    // A short command that leaves its line open must not hide either recorder's start.
    for recorder in ["frameperf", "simpleperf"] {
        let words = format!("app -nb --recorder {recorder} -o {recorder}.data -cmd");
        run(&mut phone.frameperf(&words, &["printf x"]));
        assert!(phone.lab.path(&format!("{recorder}.data")).exists());
    }
}

#[test]
fn an_activity_is_restarted_and_recorded_from_its_start_to_its_death() {
    let phone = phone!(Fifteen, None, Debuggable);
    phone.start_game();
    let old = phone.game_pid();
    phone.install_game(1500);
    Running::start(&mut phone.app(&format!("{DWARF} --duration 100"), "-a .MainActivity")).finish();

    let report = phone.lab.report("--sort pid");
    assert!(!report.samples_by("Pid").contains_key(&old));
    // One for each millisecond, but for those before the recorder has attached.
    assert!(
        (1200..1650).contains(&report.samples()),
        "{} samples",
        report.samples()
    );
    phone.assert_shares();
}

#[test]
fn android_5_launches_by_monkey_and_keeps_its_rotation_lock() {
    let phone = phone!(Five, None, Debuggable);
    let settings = phone.settings();
    let (running, recorded) = phone.start_profiling(DWARF, "--launch");
    phone.interrupt(running, recorded);
    assert!(phone.rig.device_calls().contains("\tmonkey\t"));
    assert_eq!(phone.settings(), settings);
}

#[test]
fn hostile_arguments_reach_the_device_as_text() {
    let phone = phone!(Fifteen, Magisk, Debuggable);
    phone.start_game();
    let hostile = "a;>/data/local/tmp/ran;'$(>/data/local/tmp/ran)'`>/data/local/tmp/ran`\"*";
    for words in [&format!("app -p {GAME} -a"), "app --cmd", "app -p"] {
        let output = phone.frameperf(words, &[hostile]).output().unwrap();
        assert!(!output.status.success(), "{words}");
    }
    // -a stopped it, and the recorder would wait for it.
    phone.start_game();
    let options = "-e $(>/data/local/tmp/ran);>/data/local/tmp/ran --duration 1";
    assert!(!phone.app(options, "").output().unwrap().status.success());

    let calls = phone.rig.device_calls();
    assert!(calls.contains(&format!("\t-n\t{hostile}\n")), "{calls}");
    assert_eq!(phone.rig.device("find /data -name ran"), "");
}
