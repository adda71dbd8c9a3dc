//! Frames from a Perfetto trace, and from polling when there can be none.

use frameperf_frames::{ATTACHMENT, Capture};
use frameperf_perfdata::Recording;
use frameperf_testkit::{has_tools, query_sound_trace, run, skip, workspace_root};

use super::frames::{FRAMES, finish, launch, load_and_check, record};
use super::phone::{FP, Phone};
use crate::support::wait_until;

const TRACE: &str = "/data/misc/perfetto-traces/frameperf.pftrace";

fn phone_with_perfetto() -> Option<Phone> {
    use frameperf_testkit::{Android, AppKind, Root};
    has_tools(&["python3"]).then_some(())?;
    if !workspace_root().join("target/readers/python").exists() {
        skip("target/readers/python");
        return None;
    }
    let phone = Phone::new(Android::Fifteen, Root::None, AppKind::Debuggable)?;
    phone.rig.host("install-perfetto");
    Some(phone)
}

fn stored(phone: &Phone) -> Capture {
    let recording = Recording::open(phone.lab.path("perf.data")).unwrap();
    Capture::decode(recording.attachments(ATTACHMENT).last().unwrap()).unwrap()
}

/// Perfetto, and the shells around it.
fn processes(phone: &Phone) -> String {
    (phone.rig).device("grep -l 'perfett[o]' /proc/[0-9]*/cmdline 2>/dev/null || true")
}

#[track_caller]
fn assert_nothing_is_left(phone: &Phone) {
    assert_eq!(processes(phone), "");
    assert_eq!(phone.rig.device("ls /data/misc/perfetto-traces"), "");
}

#[test]
fn findings_come_from_a_trace_that_ends_with_the_connection() {
    let Some(phone) = phone_with_perfetto() else {
        return;
    };
    let mut running = record(&phone, "view", "--atrace");
    phone.rig.host("cable pull");
    assert!(!running.wait().success());
    let messages = running.messages();
    assert!(messages.contains("from a Perfetto trace"), "{messages}");
    wait_until("Perfetto to stop by itself", || {
        processes(&phone).is_empty()
    });
    let copy = phone.lab.path("trace");
    (phone.rig).host(&format!("on-device cat {TRACE} >{}", copy.display()));
    phone.rig.host("cable plug");
    run(&mut phone.frameperf("app --resume --native_lib_dir build/", &[]));
    assert_nothing_is_left(&phone);

    let calls = phone.rig.device_calls();
    for disturbance in ["gfxinfo", "SurfaceFlinger", "\tatrace"] {
        assert!(!calls.contains(disturbance), "{calls}");
    }
    let config = phone.rig.device("cat /rig/traced/config.txt");
    for part in [
        "duration_ms: 600000",
        "max_file_size_bytes: 500000000",
        "compact_sched {\n        enabled: true",
        "sched/sched_waking",
        "name: \"linux.process_stats\"\n    target_buffer: 1",
    ] {
        assert!(config.contains(part), "no {part:?} in:\n{config}");
    }

    let frames = load_and_check(&phone).timeline.frames.len() as u32;
    assert!((121..=FRAMES).contains(&frames), "{frames}");
    let capture = stored(&phone);
    assert!(capture.rows.is_empty() && capture.polls.is_empty());
    assert!(capture.binder_calls.len() > 120);
    let everything = format!("{capture:?}");
    for name in ["loadTextures", "AIDL::relayout", "system_server"] {
        assert!(everything.contains(name), "{name} was left out");
    }
    assert!(!everything.contains("private"));

    let of_the_app = "select count(*) as frames from actual_frame_timeline_slice \
        join process using (upid) where process.name = 'com.example.game'";
    if let Some([rows]) = query_sound_trace(&copy, [of_the_app]) {
        assert_eq!(rows[0].unsigned("frames"), u64::from(FRAMES));
    }
}

#[test]
fn polling_takes_over_when_perfetto_dies_or_refuses() {
    let Some(phone) = phone_with_perfetto() else {
        return;
    };
    let mut running = launch(&phone, "view 1000000", "");
    let has_drawn = |frames: u32| {
        let rows = "cat /data/data/*/framestats.35 2>/dev/null | wc -l";
        phone.rig.device(rows).trim().parse::<u32>().unwrap() >= frames
    };
    wait_until("some traced frames", || {
        running.assert_alive();
        has_drawn(60)
    });
    (phone.rig).device("kill -9 $(cat /data/local/tmp/frameperf/perfetto.pid)");
    wait_until("some polled frames", || {
        running.messages().contains("polling for frames") && has_drawn(200)
    });
    finish(running);
    assert_nothing_is_left(&phone);
    let profile = load_and_check(&phone);
    let warnings = profile.warnings.join("\n");
    assert!(warnings.contains("(signal 9 ended it); later frames were polled"));
    // Neither source has them all, and some frames are in both.
    let starts = Vec::from_iter(profile.timeline.frames.iter().map(|it| it.start));
    assert!(starts.len() >= 170, "{} frames\n{warnings}", starts.len());
    assert!(starts.windows(2).all(|it| it[1] - it[0] > 2_000_000));

    (phone.rig).device("echo Too many sessions >/rig/traced/refusal");
    let output = phone.app(&format!("{FP} --duration 1"), "-nb").output();
    let messages = String::from_utf8(output.unwrap().stderr).unwrap();
    assert!(
        messages.contains("cannot use Perfetto (Service error: Too many sessions)"),
        "{messages}"
    );
    assert!(!stored(&phone).rows.is_empty());
    assert_nothing_is_left(&phone);
}
