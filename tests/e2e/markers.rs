//! What a program marks ends up in its recording.

use frameperf_testkit::{Workload, run};

use crate::support::{Running, wait_until};

#[test]
fn no_frame_of_a_launched_command_is_missed() {
    let lab = lab!(Workload::new("marks.c"));
    for (mode, counts) in [
        ("exit", ", 3 frames, 3 sections;"),
        ("crash", ", 4 frames, 3 sections;"),
        ("fork", ", 9 frames, 9 sections;"),
    ] {
        let recorder = lab.frameperf(&format!("record ./marks {mode}")).output();
        let messages = String::from_utf8(recorder.unwrap().stderr).unwrap();
        assert!(messages.contains(counts), "{mode}: {messages}");
    }
}

#[test]
fn frames_of_an_attached_process_survive_a_killed_recorder() {
    let lab = lab!(Workload::new("marks.c").compiler("g++"));
    let game = Running::start(&mut lab.command("./marks forever"));
    let mut recorder = lab.start_recording(&format!("-p {}", game.pid()));
    let has_frames = || {
        let frames = lab.frameperf("frames").output().unwrap();
        String::from_utf8_lossy(&frames.stdout).contains("Total frames rendered")
    };
    wait_until("frames", has_frames);
    recorder.signal("KILL");
    recorder.wait();
    game.finish();
    assert!(has_frames());
}

#[test]
fn marking_does_not_kill_a_program_that_may_only_write_small_files() {
    let lab = lab!(Workload::new("marks.c"));
    run(&mut lab.command("prlimit --fsize=1000000 ./marks"));
}

#[test]
fn without_a_recorder_markers_go_to_atrace() {
    let lab = lab!(Workload::new("marks.c").flags("-DFRAMEPERF_ATRACE -ldl"));
    let library = Workload::new("atrace.c").flags("-shared -fPIC");
    lab.build(library.named("libandroid.so"));
    let traced = run(lab.command("./marks").env("LD_LIBRARY_PATH", "."));
    assert_eq!(
        traced,
        "B|frameperf:frame 5000000\nB|step\nE\nE\n".repeat(3)
    );
}

#[test]
fn the_recorder_survives_an_app_that_scribbles_over_its_buffer_or_truncates_it() {
    let lab = lab!(Workload::new("scribbler.c"));
    for mode in ["noise", "shrink"] {
        let options = "-e task-clock:u --time-functions *";
        let messages = lab.record(&format!("{options} ./scribbler {mode}"));
        assert!(messages.contains("markers were lost"), "{mode}: {messages}");
        assert!(lab.stacks().weight(|stack| stack.has("work")) > 0, "{mode}");
        let frames: serde_json::Value = serde_json::from_str(&lab.output("frames --json")).unwrap();
        let mut sections = frames["sections"].as_array().unwrap().iter();
        let is_sound = |it: &serde_json::Value| it["name"] == "step" && it["calls"] == 3;
        assert!(sections.any(is_sound), "{mode}: {frames}");
    }
}

#[test]
fn events_from_the_future_do_not_pile_up_in_the_recorder() {
    let lab = lab!(Workload::new("scribbler.c"));
    let mut recorder = lab.start_recording("-e task-clock:u ./scribbler flood");
    assert_eq!(recorder.first_line(), "flooded");
    let status = std::fs::read_to_string(format!("/proc/{}/status", recorder.pid())).unwrap();
    let (_, peak) = status.split_once("VmHWM:").unwrap();
    let peak_kb: u64 = peak.split_whitespace().next().unwrap().parse().unwrap();
    // The five million events would take 200 MB.
    assert!(peak_kb < 150_000, "{peak_kb} KB");
    let messages = recorder.finish();
    assert!(messages.contains("markers were lost"), "{messages}");
    assert!(messages.contains(", 3 frames, 3 sections;"), "{messages}");
}
