//! Engines of several shapes, each with one known cause.

use frameperf_profile::{Step, Waker};

use crate::answer::{Finding, FindingKind, Part};
use crate::scripted_run::{
    BUDGET, GAME, MS, Run, WORKER, locked_frame, sleep_beside_a_mixer, spinning_frame, two_hops,
};
use crate::select::{FrameChoice, Selected, Selection};

/// The text of each finding, with its function and its frames.
fn causes(run: Run) -> Vec<(String, Option<String>, Vec<u32>)> {
    let profile = run.finish();
    let selected = Selected::all(&profile);
    let describe = |it: &Finding| {
        let function = it
            .cause
            .function
            .map(|it| profile.functions[it].name().to_owned());
        (it.cause.text(&profile), function, it.frames.clone())
    };
    selected.findings().ranked.iter().map(describe).collect()
}

fn cause(text: &str, function: Option<&str>, frames: &[u32]) -> (String, Option<String>, Vec<u32>) {
    (
        text.to_owned(),
        function.map(str::to_owned),
        frames.to_vec(),
    )
}

#[test]
fn a_blocked_frame_names_the_awaited_work_and_says_if_that_is_inferred() {
    let seen = "waiting for worker, busy in rebuild";
    assert_eq!(
        causes(locked_frame(true)),
        [cause(seen, Some("rebuild"), &[21])]
    );
    let inferred = "waiting for worker (inferred), busy in rebuild";
    assert_eq!(
        causes(locked_frame(false)),
        [cause(inferred, Some("rebuild"), &[21])]
    );
}

#[test]
fn a_sleep_names_its_caller_and_never_a_thread_that_is_always_at_work() {
    assert_eq!(
        causes(sleep_beside_a_mixer()),
        [cause("asleep in load", Some("load"), &[21])]
    );
}

const COLLECT: &str = "libc!art::gc::Heap::CollectGarbageInternal;libc!memset";

#[test]
fn a_collection_is_the_cause_and_not_the_function_that_set_it_off() {
    let mut run = Run::warmed_up();
    run.frame(|run| {
        run.work(GAME, "main;update", 6);
        run.work(GAME, &format!("main;bind;{COLLECT}"), 40);
        run.work(GAME, "main;parse", 30);
    });
    assert_eq!(
        causes(run),
        [
            cause("collecting garbage, under bind", None, &[21]),
            cause("busy in parse", Some("parse"), &[21])
        ]
    );
}

#[test]
fn a_wait_for_the_collector_says_so_with_or_without_its_thread() {
    let paused = |is_seen: bool| {
        let mut run = Run::warmed_up();
        run.frame(|run| {
            run.work(GAME, "main;update", 6);
            let wait = "main;bind;libc!art::gc::Heap::WaitForGcToComplete;kernel!schedule";
            let stack = run.sample(wait).stack;
            run.step(GAME, Step::Leaving(stack));
            run.away(false, |run| match is_seen {
                true => run.turn(WORKER, COLLECT, 30),
                false => run.now += 30 * MS,
            });
        });
        causes(run).remove(0).0
    };
    assert_eq!(
        paused(true),
        "waiting for worker (inferred), collecting garbage"
    );
    assert_eq!(paused(false), "blocked on garbage collection, in bind");
}

/// The game waits in `query` while the worker does `meanwhile`, and is then woken by it.
fn wait_for_worker(run: &mut Run, meanwhile: impl FnOnce(&mut Run)) {
    let stack = run.sample("main;query;libc!lock;kernel!schedule").stack;
    run.step(GAME, Step::Leaving(stack));
    run.away(false, |run| {
        meanwhile(run);
        run.step(GAME, Step::Woken(Waker::Thread(WORKER)));
    });
}

#[test]
fn a_little_work_is_not_blamed_for_a_long_wait() {
    let mut run = Run::warmed_up();
    run.frame(|run| {
        wait_for_worker(run, |run| {
            run.now += 150 * MS;
            run.turn(WORKER, "parse", 12);
        });
    });
    assert_eq!(
        causes(run),
        [cause("waiting for worker, not explained", None, &[21])]
    );
}

#[test]
fn a_frame_with_two_causes_gives_each_its_time() {
    let mut run = Run::warmed_up();
    run.frame(|run| {
        run.work(GAME, "main;update", 6);
        run.work(GAME, "main;decode", 40);
        run.leave(GAME, "main;save;libc!fsync");
        run.away(false, |run| run.now += 50 * MS);
    });
    let profile = run.finish();
    let selected = Selected::all(&profile);
    let ranked = selected.findings().ranked.iter();
    let rows = ranked.map(|it| {
        (
            it.cause.text(&profile),
            (it.late + MS / 2) / MS,
            it.parts[Part::Busy as usize] / MS,
        )
    });
    let expected = [
        ("waiting for I/O in save", 50, 0),
        ("busy in decode", 40, 40),
    ];
    assert_eq!(
        Vec::from_iter(rows),
        expected.map(|it| (it.0.to_owned(), it.1, it.2))
    );
}

#[test]
fn causes_are_ranked_by_late_time_and_a_starved_frame_has_no_function() {
    let mut run = Run::warmed_up();
    run.frame(|run| run.work(GAME, "main;decode", 40));
    for _ in 0..2 {
        run.frame(|run| {
            run.work(GAME, "main;update", 6);
            run.work(GAME, "main;innocent", 8);
            run.away(true, |run| run.turn(WORKER, "compress", 30));
        });
    }
    let starved = cause("starved of a CPU by worker", None, &[22, 23]);
    assert_eq!(
        causes(run),
        [starved, cause("busy in decode", Some("decode"), &[21])]
    );
}

#[test]
fn work_that_overruns_the_budget_is_the_cause_though_it_shares_its_cpu() {
    let mut run = Run::warmed_up();
    run.frame(|run| {
        for _ in 0..10 {
            run.away(true, |run| run.turn(WORKER, "compress", 8));
            run.work(GAME, "main;decode", 4);
        }
    });
    assert_eq!(
        causes(run),
        [cause("busy in decode", Some("decode"), &[21])]
    );
}

#[track_caller]
fn assert_awaits_rebuild(run: Run) {
    let text = "waiting for worker (inferred), busy in rebuild";
    assert_eq!(causes(run), [cause(text, Some("rebuild"), &[40])]);
}

#[test]
fn a_spin_is_a_wait_for_the_work_that_ends_with_it() {
    assert_awaits_rebuild(spinning_frame());
}

#[test]
fn a_helper_that_all_work_goes_through_hides_no_job_and_is_never_named() {
    let run = Run::with_jobs(|run, ms| {
        run.work(GAME, "main;physics;crunch", 2);
        run.beside(|run| {
            run.turn(
                WORKER,
                if ms > 1 {
                    "job;rebuild;crunch"
                } else {
                    "job;cull"
                },
                ms,
            )
        });
        run.work(GAME, "main;finish_jobs", ms);
        run.work(GAME, "main;draw", 1);
    });
    assert_awaits_rebuild(run);
}

#[test]
fn a_thread_that_yields_to_its_worker_is_not_starved() {
    let run = Run::with_jobs(|run, ms| {
        for _ in 0..ms {
            run.away(true, |run| run.turn(WORKER, "rebuild", 1));
            run.now += 5000;
        }
        run.work(GAME, "main;draw", 1);
    });
    assert_awaits_rebuild(run);
}

#[test]
fn a_read_that_a_worker_ends_is_no_input() {
    let run = Run::with_jobs(|run, ms| {
        run.leave(GAME, "main;finish_jobs;libc!read");
        run.away(false, |run| run.turn(WORKER, "rebuild", ms));
    });
    assert_awaits_rebuild(run);
}

#[test]
fn work_is_no_spin_for_a_thread_that_goes_on_beside_it() {
    let run = Run::with_jobs(|run, ms| {
        if ms > 1 {
            run.beside(|run| run.turn(WORKER, "compress", ms + 10));
        }
        run.work(GAME, "main;physics", ms);
        run.work(GAME, "main;draw", 1);
    });
    assert_eq!(
        causes(run),
        [cause("busy in physics", Some("physics"), &[40])]
    );
}

#[test]
fn polling_with_brief_sleeps_is_a_wait_too() {
    let run = Run::with_jobs(|run, ms| {
        run.beside(|run| run.turn(WORKER, "rebuild", ms));
        for poll in 0..ms {
            if poll % 4 == 0 {
                run.leave(GAME, "main;finish_jobs;libc!nanosleep");
            }
            run.away(false, |run| run.now += MS - 1000);
            run.now += 1000;
        }
    });
    assert_awaits_rebuild(run);
}

#[test]
fn a_wait_is_followed_over_two_hops() {
    let text = "waiting for RenderThread (inferred), busy in upload";
    assert_eq!(causes(two_hops()), [cause(text, Some("upload"), &[40])]);
}

#[test]
fn a_frames_story_and_its_samples_hold_the_awaited_work() {
    let profile = two_hops().finish();
    let frames = Some(FrameChoice::Number(40));
    let selected = Selected::new(
        &profile,
        &Selection {
            frames,
            ..Selection::default()
        },
    )
    .unwrap();
    assert_eq!(selected.len(), 5 + 31 + 1);
    let steps = selected.story(40).unwrap().steps.into_iter();
    let told = steps.map(|it| {
        (
            it.thread,
            it.function.map(|it| profile.functions[it].name()),
            (it.time.end - it.time.start + MS / 2) / MS,
        )
    });
    let expected = [
        ("app", "update", 5),
        ("RenderThread", "upload", 31),
        ("worker", "job", 1),
    ];
    assert_eq!(
        Vec::from_iter(told),
        expected.map(|it| (it.0.to_owned(), Some(it.1), it.2))
    );
}

#[test]
fn a_burst_of_brief_waits_takes_the_one_stack_that_was_seen() {
    let run = Run::with_jobs(|run, ms| {
        for wait in 0..10 * (ms - 1) {
            if wait == 200 {
                run.leave(GAME, "main;save;libc!fdatasync");
            }
            run.away(false, |run| run.now += MS / 20);
            run.now += MS / 20;
        }
    });
    assert_eq!(
        causes(run),
        [cause("waiting for I/O in save", Some("save"), &[40])]
    );
}

#[test]
fn time_on_a_cpu_without_samples_is_never_charged_to_a_function() {
    let run = Run::with_jobs(|run, ms| {
        run.now += (ms - 1) * MS;
        run.work(GAME, "main;update", 1);
    });
    assert_eq!(
        causes(run),
        [cause(
            "not explained: no samples on a CPU, as in the kernel; root sees more",
            None,
            &[40]
        )]
    );
}

#[test]
fn samples_count_where_the_states_are_missing() {
    let run = Run::with_jobs(|run, ms| {
        run.work(GAME, "main;decode", ms - 1);
        // A second arrival shows that a switch was lost.
        run.step(GAME, Step::In);
    });
    assert_eq!(
        causes(run),
        [cause("busy in decode", Some("decode"), &[40])]
    );
}

#[test]
fn a_wait_in_a_handler_of_the_event_loop_is_not_idle() {
    let waiting_in = |stack: &str| {
        causes(Run::with_jobs(|run, ms| {
            if ms > 1 {
                run.leave(GAME, stack);
                run.away(false, |run| run.now += ms * MS);
            }
        }))
    };
    assert_eq!(
        waiting_in("main;libc!android::Looper::pollInner;on_frame;libc!nanosleep"),
        [cause("asleep in on_frame", Some("on_frame"), &[40])]
    );
    assert_eq!(
        waiting_in("main;libc!android::Looper::pollInner;libc!epoll_pwait"),
        []
    );
}

#[test]
fn a_limiter_that_wakes_late_is_not_to_blame() {
    let run = Run::with_jobs(|run, ms| {
        run.leave(GAME, "main;limit;libc!nanosleep");
        run.away(false, |run| run.now += (9 + ms) * MS);
    });
    assert_eq!(
        causes(run),
        [cause("waited longer than usual under limit", None, &[40])]
    );
}

#[test]
fn the_last_function_before_a_sleep_or_a_swap_is_no_spinning_limiter() {
    for wait in ["main;limit;libc!nanosleep", "main;libc!eglSwapBuffers"] {
        let mut run = Run::new();
        run.step(GAME, Step::In);
        for draw in [6; 30].into_iter().chain([13]).chain([6; 9]) {
            let start = run.now;
            run.work(GAME, "main;update", 5);
            run.work(GAME, "main;draw", draw);
            run.leave(GAME, wait);
            run.away(false, |run| run.now += BUDGET - (5 + draw) * MS % BUDGET);
            run.mark(start);
        }
        assert_eq!(causes(run), [cause("busy in draw", Some("draw"), &[31])]);
    }
}

/// The first finding, where the second half of the frames takes so many ms in each function.
fn slowed(physics: u64, draw: u64) -> (FindingKind, String, u64) {
    let mut run = Run::new();
    for (physics, draw) in [(8, 6); 60].into_iter().chain([(physics, draw); 60]) {
        run.frame(|run| {
            run.work(GAME, "main;tick;physics", physics);
            run.work(GAME, "main;tick;draw", draw);
        });
    }
    let profile = run.finish();
    let selected = Selected::all(&profile);
    let first = &selected.findings().ranked[0];
    (first.kind, first.cause.text(&profile), first.late / MS)
}

#[test]
fn a_slowdown_names_what_grew_unless_everything_did() {
    assert_eq!(
        slowed(22, 6),
        (FindingKind::Slowdown, "busy in physics".to_owned(), 60 * 14)
    );
    assert_eq!(
        slowed(16, 12),
        (
            FindingKind::Slowdown,
            "busy, but no function stands out".to_owned(),
            60 * 14
        )
    );
}

#[test]
fn a_game_that_is_too_slow_has_one_finding_with_its_typical_frame() {
    let mut run = Run::new();
    for _ in 0..60 {
        run.frame(|run| {
            run.work(GAME, "main;tick;physics;burn", 18);
            run.work(GAME, "main;tick;draw;burn", 8);
        });
    }
    let profile = run.finish();
    let selected = Selected::all(&profile);
    let [only] = &selected.findings().ranked[..] else {
        panic!("{:?}", selected.findings().ranked);
    };
    assert_eq!((only.kind, only.late / MS), (FindingKind::TooSlow, 60 * 10));
    let parts = only
        .breakdown
        .iter()
        .map(|it| (it.0.text(&profile), (it.1 + MS / 4) / (MS / 2)));
    // In halves of a millisecond, since samples fall in the middle of theirs.
    assert_eq!(
        Vec::from_iter(parts),
        [
            ("busy in physics".to_owned(), 35),
            ("busy in draw".to_owned(), 17)
        ]
    );
}

/// Frames of 16 ms that wait at a lock for 1 ms, and the last for 400. Beside them a worker sleeps
/// for `nap` ms again and again, and from the last frame on for `last_nap`.
fn long_wait_beside_a_sleeper(nap: u64, last_nap: u64) -> String {
    let mut run = Run::new();
    let last_start = run.now + 99 * 16 * MS;
    run.beside(|run| {
        while run.now < last_start + 500 * MS {
            run.step(WORKER, Step::In);
            run.now += 1000;
            run.leave(WORKER, "watch;libc!nanosleep");
            let is_preempted = false;
            run.step(WORKER, Step::Out { is_preempted });
            run.now += MS * if run.now < last_start { nap } else { last_nap };
        }
        run.step(WORKER, Step::In);
    });
    for wait in [1; 99].into_iter().chain([400]) {
        run.frame(|run| {
            run.work(GAME, "main;update", 5);
            run.leave(GAME, "main;join;libc!futex");
            run.away(false, |run| run.now += wait * MS);
        });
    }
    run.now += 2000 * MS;
    causes(run).remove(0).0
}

#[test]
fn a_thread_that_always_sleeps_long_is_no_sign_of_starvation() {
    for nap in [60, 1000] {
        let cause = long_wait_beside_a_sleeper(nap, nap);
        assert_eq!(cause, "waited longer than usual under join");
    }
    assert_eq!(long_wait_beside_a_sleeper(5, 60), "starved of a CPU");
}
