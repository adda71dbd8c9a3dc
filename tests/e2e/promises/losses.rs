//! What a killed, paused or cramped recorder keeps, and how it tells the rest.

use std::time::Duration;

use frameperf_testkit::{Workload, has_tools, run};

use crate::support::{FRAMEPERF, Running, wait_until};

#[test]
fn a_recorder_killed_during_a_hang_keeps_the_hung_frame_and_its_section() {
    let lab = lab!(Workload::new("hang.c"));
    for flags in ["", "--frame-function play"] {
        let mut recorder = lab.start_recording(&format!("-g -f 1000 {flags} ./hang"));
        let game = recorder.first_line();
        wait_until("two seconds of the hang", || {
            recorder.assert_alive();
            let printed = lab.frameperf("frames --json").output().unwrap().stdout;
            let frames: serde_json::Value = serde_json::from_slice(&printed).unwrap_or_default();
            frames["source"]
                == if flags.is_empty() {
                    "markers"
                } else {
                    "frame function"
                }
                && frames["frames"][30]["duration_ms"].as_f64() > Some(2000.0)
        });
        recorder.signal("KILL");
        recorder.wait();
        run(lab.command("sh -c").arg(format!("kill {game}")));
        let frames = lab.frames();
        assert_eq!(
            (&frames["total"], &frames["frames"][30]["unfinished"]),
            (&31.into(), &true.into())
        );
        assert_eq!(
            frames["frame_culprits"][0]["culprits"][0]["function"],
            "never_returns"
        );
        let section = &frames["sections"][0];
        assert_eq!(
            (&section["name"], &section["calls"]),
            (&"stuck".into(), &1.into())
        );
    }
}

#[test]
fn a_paused_recorder_keeps_every_frame_and_compares_only_the_whole_ones() {
    let lab = lab!(Workload::new("demo.c"));
    let mut recorder = lab.start_recording("-g ./demo 660 20");
    lab.wait_for_samples(&mut recorder, &["decode_texture"]);
    recorder.signal("STOP");
    // Longer than a program waits for a recorder that has ended.
    std::thread::sleep(Duration::from_secs(6));
    recorder.signal("CONT");
    recorder.finish();
    let frames = lab.frames();
    assert_eq!(frames["total"], 660);
    let damaged = frames["frames"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["damaged"] == true);
    let damaged = damaged.count();
    assert!((100..600).contains(&damaged), "{damaged}");
    assert!(
        lab.messages("frames")
            .contains(&format!("{damaged} frames, "))
    );
    // The demo gives each late frame 28 ms of it.
    let top = &frames["culprits"][0];
    assert_eq!(top["function"], "decode_texture");
    let each = top["excess_ms"].as_f64().unwrap() / top["frames"].as_f64().unwrap();
    assert!((24.0..34.0).contains(&each), "{top}");
}

#[test]
fn any_limit_on_open_files_gives_the_frames_or_the_right_advice() {
    let lab = lab!(Workload::new("demo.c"));
    if !has_tools(&["prlimit"]) {
        return;
    }
    let record = |limits: &str| {
        let mut command = lab.command(&format!("prlimit --nofile={limits}"));
        command.args([
            FRAMEPERF,
            "record",
            "-g",
            "sh",
            "-c",
            "ulimit -n; exec ./demo 5",
        ]);
        command.output().unwrap()
    };
    let mut recorded = 0;
    for limit in (12..40)
        .step_by(3)
        .chain((40..2000).step_by(400))
        .chain(58..72)
    {
        let output = record(&format!("{limit}:{limit}"));
        let said = String::from_utf8_lossy(&output.stderr);
        if output.status.success() {
            recorded += 1;
            assert_eq!(lab.frames()["total"], 5, "{limit}: {said}");
        } else {
            assert!(said.contains("ulimit -n"), "{limit}: {said}");
        }
    }
    assert!(recorded > 0);
    // The recorder raises its own soft limit, and not the command's.
    assert_eq!(record("16:4096").stdout, b"16\n");
    assert_eq!(lab.frames()["total"], 5);
}

#[test]
fn a_second_recorder_of_one_output_is_refused_at_once() {
    let lab = lab!(Workload::new("server.c"));
    let first = lab.start_recording("-g ./server");
    wait_until("the first file", || lab.path("perf.data").exists());
    let others = [(); 2].map(|()| Running::start(&mut lab.frameperf("record touch ran")));
    for mut other in others {
        assert_eq!(other.wait().code(), Some(1));
        assert!(other.messages().contains("another recorder is writing it"));
    }
    first.finish();
    assert!(!lab.path("ran").exists() && !lab.path("perf.data.old").exists());
    lab.output("report");
}

#[test]
fn reruns_of_a_program_that_crashes_at_once_keep_the_good_recording() {
    let lab = lab!(Workload::new("shares.c"));
    lab.record("-g ./shares 300");
    let good = lab.read("perf.data");
    for _ in 0..3 {
        run(lab
            .frameperf("record -g sh -c")
            .arg("./shares 5; kill -SEGV $$"));
        assert!(lab.read("perf.data.old") == good && lab.read("perf.data") != good);
    }
}

#[test]
fn a_recording_without_samples_stands_aside_and_fails() {
    let lab = lab!(Workload::new("shares.c"));
    let without_samples = "record -e task-clock:u -c 10000000000 true";
    lab.output(without_samples);
    lab.output(without_samples);
    lab.record("-g ./shares 50");
    let good = lab.read("perf.data");
    let output = lab.frameperf(without_samples).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("still holds the earlier recording"));
    assert!(lab.read("perf.data") == good && lab.path("perf.data.empty").exists());
}

#[test]
fn the_output_never_replaces_the_program_or_its_input() {
    let lab = lab!(Workload::new("shares.c"));
    std::fs::write(lab.path("level.txt"), "a level").unwrap();
    for arguments in [
        "-o shares ./shares 5",
        "-o shares true",
        "-o level.txt cat level.txt",
    ] {
        let mut command = lab.frameperf(&format!("record {arguments}"));
        crate::support::assert_fails_in_one_line(&mut command, "give -o another name");
    }
    assert_eq!(lab.read("level.txt"), b"a level");
}
