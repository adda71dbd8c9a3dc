//! Frames, from each of Android's sources to the function that made them late.

use std::os::unix::process::CommandExt;

use frameperf_analysis::{Selected, Selection};
use frameperf_frames::Source;
use frameperf_import::LoadOptions;
use frameperf_profile::Profile;
use frameperf_testkit::run;

use super::phone::{FP, GAME, Phone};
use crate::support::{Running, wait_until};

/// More than a ring holds.
pub const FRAMES: u32 = 160;

/// Starts to record `janky_app.c`, which is launched with these arguments.
pub fn launch(phone: &Phone, arguments: &str, flags: &str) -> Running {
    phone.install_workload("janky_app.c", arguments);
    let mut command = phone.app(
        &format!("{FP} --duration 120"),
        &format!("--launch {flags}"),
    );
    Running::start(command.process_group(0))
}

/// Launches the app that draws in this way, and records until it has drawn all of its frames.
pub fn record(phone: &Phone, drawing: &str, flags: &str) -> Running {
    let mut running = launch(phone, &format!("{drawing} {FRAMES}"), flags);
    wait_until("the last frame", || {
        running.assert_alive();
        phone
            .rig
            .device(&format!("ls /data/data/{GAME}"))
            .contains("done")
    });
    running
}

pub fn finish(running: Running) {
    running.interrupt();
    running.finish();
}

/// The recording, once it is checked to name the function that makes the app late.
#[track_caller]
pub fn load_and_check(phone: &Phone) -> Profile {
    let mut options = LoadOptions::default();
    options.search.symdirs.push(phone.lab.path("build"));
    let profile = frameperf_import::load(&phone.lab.path("perf.data"), &options).unwrap();
    let selected = Selected::new(&profile, &Selection::default()).unwrap();
    let culprits = &selected.findings().culprits;
    let names = Vec::from_iter(
        culprits
            .iter()
            .map(|it| profile.functions[it.function].name()),
    );
    assert_eq!(names, ["decode_texture"]);
    drop(selected);
    profile
}

/// Checks the culprit, and returns the number of frames.
#[track_caller]
fn assert_culprit(phone: &Phone, source: Source) -> u32 {
    let profile = load_and_check(phone);
    assert_eq!(profile.timeline.source, source);
    assert!(!phone.rig.device_calls().contains("reset"));
    profile.timeline.frames.len() as u32
}

#[test]
fn framestats_name_the_culprit_on_the_simpleperf_route() {
    let phone = phone!(Ten, None, Debuggable);
    finish(record(&phone, "view", "--recorder simpleperf"));
    assert!((121..=FRAMES).contains(&assert_culprit(&phone, Source::Framestats)));
    let profile = load_and_check(&phone);
    let mut polled = profile.timeline.frames.iter().filter(|it| it.is_polled);
    assert!(polled.clone().count() > 0 && polled.all(|it| it.is_exempt));
    // These rows state no period of their own.
    assert!((profile.capture.rows.iter()).all(|row| row.interval == 16_666_666));
}

#[test]
fn surfaceflinger_names_the_culprit_across_a_new_surface() {
    let phone = phone!(Fifteen, None, Debuggable);
    let mut running = record(&phone, "surface", "");
    let messages = running.messages();
    for said in ["Perfetto (the device has none)", "polling gfxinfo and Surf"] {
        assert!(messages.contains(said), "{messages}");
    }
    finish(running);
    // The second surface alone has 61 frames; the first one's last frames end with it.
    assert!((70..=FRAMES).contains(&assert_culprit(&phone, Source::Presents)));
}

#[test]
fn frames_and_atrace_sections_survive_a_pulled_cable() {
    let phone = phone!(Fifteen, None, Debuggable);
    let properties = || phone.rig.device("grep -r . /rig/properties | sort");
    let before = properties();
    let mut running = record(&phone, "view", "--atrace");
    phone.rig.host("cable pull");
    assert!(!running.wait().success());
    wait_until("atrace to stop by itself", || {
        phone.rig.device_calls().contains("--async_stop")
    });
    phone.rig.host("cable plug");
    run(&mut phone.frameperf("app --resume --native_lib_dir build/", &[]));

    assert!((50..=FRAMES).contains(&assert_culprit(&phone, Source::Framestats)));
    assert_eq!(properties(), before);
    // Only with the right clock offset does the section hold this function and not the other.
    let section = run(&mut phone
        .lab
        .frameperf("report --section loadTextures --percent-limit 2"));
    assert!(
        section.contains("decode_texture") && !section.contains("simulate"),
        "{section}"
    );
}

#[test]
fn an_app_gets_thread_states_unasked_and_takes_a_frame_function() {
    let phone = phone!(Fifteen, None, Debuggable);
    phone.install_workload("janky_app.c", "view 1000000");
    phone.start_game();
    let options = format!("{FP} --duration 3 --frame-function simulate");
    run(&mut phone.app(&options, ""));
    let frames = phone.lab.frames();
    assert_eq!(frames["source"], "frame function");
    assert_eq!(frames["culprits"][0]["function"], "decode_texture");
    assert!(frames["verdicts"].is_array());

    let list_nothing = "echo '#!/system/bin/sh' >/rig/bin/dumpsys-SurfaceFlinger";
    phone.rig.device(list_nothing);
    for (flags, has_states) in [("", true), ("--no-thread-states", false)] {
        run(&mut phone.app(&format!("{FP} --duration 2"), flags));
        let frames = phone.lab.frames();
        assert_eq!(frames["source"], "framestats");
        assert_eq!(frames["verdicts"].is_array(), has_states);
    }
    let later = phone.lab.frameperf("frames").output().unwrap();
    let messages = String::from_utf8_lossy(&later.stderr);
    assert!(messages.contains("lists no layers"), "{messages}");
}
