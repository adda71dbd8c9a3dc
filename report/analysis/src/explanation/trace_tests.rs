//! Runs without samples, as a system trace has them.

use frameperf_frames::{BinderCall, Slice, Track, TrackKind};
use frameperf_profile::{Pid, Profile, Step, Thread, Tid, Time, Waker};

use crate::scripted_run::{GAME, MS, Run, WORKER};
use crate::select::Selected;

const SERVER: Tid = Tid(51);
const BLOCKS: Step = Step::Out {
    is_preempted: false,
};

impl Run {
    fn inside(&mut self, tid: Tid, name: &str, body: impl FnOnce(&mut Self)) {
        let start = self.now;
        body(self);
        self.fixture.profile.capture.slices.push(Slice {
            pid: if tid == SERVER { 50 } else { GAME.0 },
            tid: tid.0,
            name: name.into(),
            start,
            end: self.now,
            ..Slice::default()
        });
    }

    fn spend(&mut self, tid: Tid, name: &str, ms: u64) {
        self.inside(tid, name, |run| run.now += ms * MS);
    }

    /// The game waits while another thread spends 30 ms in a section, and then wakes it.
    fn await_section(&mut self, tid: Tid, name: &str) {
        self.away(false, |run| {
            run.step(tid, Step::In);
            run.spend(tid, name, 30);
            run.step(GAME, Step::Woken(Waker::Thread(tid)));
            run.step(tid, BLOCKS);
        });
    }
}

/// Of 41 frames, the 21st has the fault inside its section `layout`.
fn traced(fault: impl Fn(&mut Run)) -> Run {
    let mut run = Run::new();
    for number in 1..=41 {
        run.frame(|run| {
            run.inside(GAME, &format!("traversal {number}"), |run| {
                run.inside(GAME, "layout", |run| {
                    run.now += 2 * MS;
                    if number == 21 {
                        fault(run);
                    }
                    run.now += MS;
                });
                run.spend(GAME, "draw", 3);
            });
        });
    }
    run
}

/// Each finding's words, with its late milliseconds.
fn findings(profile: &Profile) -> Vec<String> {
    let selected = Selected::all(profile);
    let ranked = selected.findings().ranked.iter();
    Vec::from_iter(ranked.map(|it| {
        let on = it.cause.awaited.iter().flat_map(|it| it.on.clone());
        let words = [it.cause.text(profile)].into_iter().chain(on);
        let words = Vec::from_iter(words.chain(it.throttling.clone())).join("; ");
        format!("{} ms: {words}", (it.late + MS / 2) / MS)
    }))
}

fn without_states(mut run: Run) -> Profile {
    run.fixture.profile.schedule.changes.clear();
    run.finish()
}

#[test]
fn the_innermost_section_that_grew_is_named() {
    let binds = || traced(|run| (0..10).for_each(|it| run.spend(GAME, &format!("bind {it}"), 3)));
    assert_eq!(findings(&binds().finish()), ["30 ms: busy in section bind"]);
    assert_eq!(
        findings(&without_states(binds())),
        ["30 ms: running or waiting in section bind"]
    );
    let many = traced(|run| {
        ["a", "b", "c", "d", "e", "f"]
            .iter()
            .for_each(|it| run.spend(GAME, it, 5))
    });
    assert_eq!(findings(&many.finish()), ["30 ms: busy in section layout"]);
    let two = traced(|run| {
        [("inflate", 20), ("decode", 15)]
            .iter()
            .for_each(|it| run.spend(GAME, it.0, it.1))
    });
    assert_eq!(
        findings(&two.finish()),
        [
            "20 ms: busy in section inflate",
            "15 ms: busy in section decode"
        ]
    );
}

#[test]
fn a_wait_without_a_stack_is_placed_by_its_section() {
    let sleeps = traced(|run| {
        run.inside(GAME, "load", |run| {
            run.away(false, |run| run.now += 30 * MS)
        })
    });
    assert_eq!(
        findings(&sleeps.finish()),
        ["30 ms: blocked in section load"]
    );
}

#[test]
fn a_monitor_leads_to_the_tid_of_its_inner_slice_and_not_to_the_number_in_its_name() {
    let contended = traced(|run| {
        let monitor = "monitor contention with owner worker (12) waiters=0 blocking from a.b()";
        run.inside(GAME, monitor, |run| {
            run.inside(
                GAME,
                "Lock contention on a monitor lock (owner tid: 11)",
                |run| {
                    run.away(false, |run| {
                        run.step(WORKER, Step::In);
                        run.spend(WORKER, "query", 30);
                        run.step(WORKER, BLOCKS);
                    });
                },
            );
        });
    });
    assert_eq!(
        findings(&contended.finish()),
        ["30 ms: waiting for worker, busy in section query; a monitor that worker holds"]
    );
}

#[test]
fn a_binder_call_leads_to_the_serving_thread_and_a_collection_to_the_collector() {
    let mut calling = traced(|run| {
        let start = run.now;
        run.inside(GAME, "binder transaction", |run| {
            run.await_section(SERVER, "getPackageInfo")
        });
        run.fixture.profile.capture.binder_calls.push(BinderCall {
            tid: GAME.0,
            start,
            end: run.now,
            server_tid: SERVER.0,
            ..BinderCall::default()
        });
    });
    calling.fixture.profile.threads.push(Thread {
        pid: Pid(50),
        tid: SERVER,
        name: "binder:50_A".to_owned(),
        process_name: "system_server".to_owned(),
    });
    assert_eq!(
        findings(&calling.finish()),
        [
            "30 ms: waiting for binder:50_A of system_server, busy in section getPackageInfo; a Binder call"
        ]
    );
    let collecting = traced(|run| {
        run.inside(GAME, "GC: Wait For Completion Alloc", |run| {
            run.await_section(WORKER, "concurrent copying GC")
        });
    });
    assert_eq!(
        findings(&collecting.finish()),
        [
            "30 ms: waiting for worker, busy in section concurrent copying GC; garbage collection: GC: Wait For Completion Alloc"
        ]
    );
}

#[test]
fn only_a_fence_makes_a_wait_for_a_buffer_the_gpus() {
    let waits = |run: &mut Run| {
        run.inside(GAME, "dequeueBuffer", |run| {
            run.away(false, |run| run.now += 30 * MS)
        })
    };
    let mut profile = traced(waits).finish();
    assert_eq!(
        findings(&profile),
        ["30 ms: waiting for the display, or for the GPU behind it"]
    );
    let before = &mut profile.timeline.frames[19];
    before.gpu = Some(before.end..before.end + 40 * MS);
    assert_eq!(findings(&profile), ["30 ms: waiting for the GPU"]);
}

#[test]
fn a_frame_that_surfaceflinger_made_late_is_not_the_apps_fault() {
    let mut profile = traced(|run| run.spend(GAME, "bind", 4)).finish();
    assert!(findings(&profile).is_empty());
    let frame = &mut profile.timeline.frames[20];
    (frame.is_janky, frame.is_late_by_display) = (true, true);
    assert_eq!(
        findings(&profile),
        ["16 ms: shown late by SurfaceFlinger or the display, and not by the app"]
    );
}

#[test]
fn a_slowdown_says_what_throttling_it_coincides_with() {
    let (mut run, mut turn) = (Run::new(), Time::ZERO);
    for number in 0..120 {
        if number == 60 {
            turn = Time(run.now);
        }
        run.frame(|run| run.spend(GAME, "simulate", if number < 60 { 14 } else { 28 }));
    }
    let track = |kind: TrackKind, owner, name: &str, values: [f64; 2]| Track {
        kind: kind.into(),
        owner,
        name: name.to_owned(),
        times: vec![1, turn.0],
        values: values.to_vec(),
    };
    run.fixture.profile.capture.tracks = vec![
        track(TrackKind::CpuLimit, 0, "", [1.8e6, 1.8e6]),
        track(TrackKind::CpuLimit, 6, "", [2.8e6, 1.4e6]),
        track(TrackKind::Cooling, 0, "cpufreq-2", [0.0, 7.0]),
        track(TrackKind::Cooling, 0, "fan", [1.0, 1.0]),
    ];
    assert_eq!(
        findings(&run.finish()),
        [
            "840 ms: busy in section simulate; meanwhile CPU 6 was limited to 1.40 GHz, from 2.80; meanwhile heat throttled cpufreq-2 to level 7"
        ]
    );
}
