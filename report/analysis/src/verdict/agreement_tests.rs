//! A verdict says what the findings say, however its frames were selected.

use frameperf_frames::Closed;
use frameperf_profile::Step;

use crate::answer::{Judged, Kind, Remark, Verdict};
use crate::scripted_run::{
    GAME, MS, RENDERER, Run, WORKER, sleep_beside_a_mixer, spinning_frame, two_hops,
};
use crate::select::{FrameChoice, Selected, Selection};

fn judged(run: Run, selection: Selection) -> Judged {
    let profile = run.finish();
    let selected = Selected::new(&profile, &selection).unwrap();
    selected.stretch_verdict().unwrap().clone()
}

fn of_frames(run: Run, choice: FrameChoice) -> Verdict {
    let frames = Some(choice);
    let selection = Selection {
        frames,
        ..Selection::default()
    };
    judged(run, selection).verdict
}

fn of_all_time(run: Run) -> Judged {
    let selection = Selection {
        time: "0,".parse().ok(),
        ..Selection::default()
    };
    judged(run, selection)
}

#[test]
fn a_spin_names_the_awaited_work_and_not_the_spinning_function() {
    let verdict = of_frames(spinning_frame(), FrameChoice::Number(40));
    assert_eq!(verdict.kind, Kind::Blocked);
    let expected = "spun 31.5 ms in finish_jobs; perhaps (inferred from timing alone) \
                    for worker (tid 11), which ran rebuild (31.0 ms)";
    assert_eq!(verdict.details(), [expected]);
}

#[test]
fn several_spinning_frames_are_blocked_as_each_of_them_is() {
    let two_spins = || {
        let mut run = spinning_frame();
        run.frame(|run| {
            run.work(GAME, "main;update", 5);
            run.beside(|run| run.turn(WORKER, "rebuild", 31));
            run.work(GAME, "main;finish_jobs", 31);
            run.work(GAME, "main;draw", 1);
        });
        run
    };
    let by_time = of_all_time(two_spins());
    assert_eq!(by_time.subject, "2 janky frames");
    for verdict in [by_time.verdict, of_frames(two_spins(), FrameChoice::Janky)] {
        assert_eq!(verdict.kind, Kind::Blocked);
        assert_eq!((verdict.time + MS) / (2 * MS), 30);
    }
}

#[test]
fn a_sleep_is_for_no_thread_that_happens_to_run_meanwhile() {
    let expected = ["waited 30.0 ms in nanosleep under load"];
    let verdict = of_frames(sleep_beside_a_mixer(), FrameChoice::Janky);
    assert_eq!(verdict.details()[..1], expected);

    let mut run = sleep_beside_a_mixer();
    let frame = run.fixture.profile.capture.marked_frames[20].clone();
    run.section("load", frame.start..frame.end, Closed::ByEnd);
    let selection = Selection {
        sections: vec!["load".to_owned()],
        ..Selection::default()
    };
    assert_eq!(judged(run, selection).verdict.details()[..1], expected);
}

#[test]
fn a_lock_is_for_its_sleeping_holder_and_not_for_the_thread_that_ran_most() {
    let mut run = Run::new();
    for wait in [0; 39].into_iter().chain([30]) {
        run.frame(|run| {
            run.beside(|run| run.turn(WORKER, "mix_audio", 12 + wait));
            if wait > 0 {
                run.leave(GAME, "main;query;libc!lock");
                run.away(false, |run| {
                    run.step(RENDERER, Step::In);
                    run.leave(RENDERER, "save;libc!nanosleep");
                    let is_preempted = false;
                    run.step(RENDERER, Step::Out { is_preempted });
                    run.now += (wait - 1) * MS;
                    run.turn(RENDERER, "save", 1);
                });
            }
            run.work(GAME, "main;update", 6);
        });
    }
    let profile = run.finish();
    let selected = Selected::all(&profile);
    let late = &selected.findings().late_frames[0];
    assert_eq!(
        late.cause.text(&profile),
        "waiting for RenderThread (inferred), asleep in save"
    );
    let awaited = late.verdict.as_ref().unwrap().waits[0].meanwhile.as_ref();
    assert_eq!(awaited.unwrap().tid, RENDERER);
}

#[test]
fn a_wait_over_two_hops_names_the_thread_that_the_finding_names() {
    let verdict = of_frames(two_hops(), FrameChoice::Janky);
    let awaited = verdict.waits[0].meanwhile.as_ref().unwrap();
    assert_eq!(
        awaited.to_string(),
        "RenderThread (tid 12), which ran upload (31.0 ms)"
    );
}

#[test]
fn a_hitch_in_a_heavier_scene_is_set_against_that_scene() {
    let mut run = Run::new();
    let crowds = [0; 400].into_iter().chain([12; 100]);
    for (number, crowd) in (1..).zip(crowds) {
        run.frame(|run| {
            run.work(GAME, "main;update", 2);
            run.work(GAME, "main;crowd", crowd);
            run.work(GAME, "main;decode", if number == 460 { 8 } else { 0 });
        });
    }
    assert_eq!(
        of_frames(run, FrameChoice::Janky).to_string(),
        "busy, 8.0 ms more than usual [app]: running decode under main (8.0 ms)"
    );
}

#[test]
fn work_between_two_frames_is_judged_where_it_ran() {
    let mut run = Run::warmed_up();
    run.turn(GAME, "main;autosave", 80);
    (0..20).for_each(|_| run.frame(|it| it.work(GAME, "main;update", 6)));
    let Judged { subject, verdict } = of_all_time(run);
    assert_eq!((&*subject, verdict.kind), ("frame 20", Kind::Busy));
    assert_eq!(verdict.functions[0].function, "autosave");
}

/// Frames 21 and 42 run `load` for 60 ms. Frame 63 does `last`.
fn two_loads_and(last: impl FnOnce(&mut Run)) -> Run {
    let mut run = Run::warmed_up();
    for _ in 0..2 {
        run.frame(|run| {
            run.work(GAME, "main;update", 6);
            run.work(GAME, "main;load", 60);
        });
        (0..20).for_each(|_| run.frame(|it| it.work(GAME, "main;update", 6)));
    }
    run.frame(|run| {
        run.work(GAME, "main;update", 6);
        last(run);
    });
    run
}

#[test]
fn a_frame_that_slept_is_not_busy_because_others_ran_in_that_function() {
    let run = two_loads_and(|run| {
        run.leave(GAME, "main;load;libc!nanosleep");
        run.away(false, |run| run.now += 30 * MS);
    });
    let profile = run.finish();
    let selected = Selected::all(&profile);
    let findings = selected.findings();
    let rows = findings.ranked.iter();
    let rows =
        Vec::from_iter(rows.map(|it| format!("{} {:?}", it.cause.text(&profile), it.frames)));
    assert_eq!(rows, ["busy in load [21, 42]", "asleep in load [63]"]);
    let verdict = findings.late_frames[2].verdict.as_ref().unwrap();
    assert_eq!((verdict.kind, verdict.time), (Kind::Blocked, 30 * MS));
}

#[test]
fn a_job_is_one_row_on_any_thread_and_a_verdict_tells_where_it_ran() {
    let run = two_loads_and(|run| {
        run.leave(GAME, "main;finish_jobs;libc!futex");
        run.away(false, |run| run.turn(WORKER, "load", 30));
    });
    let profile = run.finish();
    let selected = Selected::all(&profile);
    let findings = selected.findings();
    assert_eq!(findings.ranked[0].frames, [21, 42, 63]);
    let verdict = findings.late_frames[2].verdict.as_ref().unwrap();
    assert_eq!((verdict.kind, verdict.time), (Kind::Blocked, 30 * MS));
    assert_eq!(verdict.waits[0].meanwhile.as_ref().unwrap().tid, WORKER);
}

#[test]
fn a_frame_that_sat_out_a_turn_adds_nothing_to_the_verdict_before_it() {
    let echo = || {
        let mut run = Run::new();
        for number in 1..=60 {
            let start = run.now;
            run.step(GAME, Step::In);
            run.work(GAME, "main;update", 6);
            run.work(GAME, "main;load", if number == 40 { 40 } else { 0 });
            run.leave(GAME, "main;limit;libc!nanosleep");
            let sleep = if number == 41 { 20 } else { 10 };
            run.away(false, |run| run.now += sleep * MS);
            run.mark(start);
        }
        run
    };
    let Judged { subject, verdict } = of_all_time(echo());
    let told = (&*subject, verdict.kind, verdict.time);
    assert_eq!(told, ("frame 40", Kind::Busy, 40 * MS));
    let verdict = of_frames(echo(), FrameChoice::Number(41));
    let told = (verdict.kind, verdict.time, verdict.remark);
    assert_eq!(told, (Kind::Blocked, 10 * MS, Some(Remark::SatOutATurn)));
}

#[test]
fn a_frame_that_differs_from_its_slow_stretch_is_told_as_it_was() {
    let mut run = Run::new();
    for number in 1..=200 {
        run.frame(|run| {
            run.work(GAME, "main;update", 6);
            match number {
                ..150 => {}
                170 => run.away(true, |run| run.turn(WORKER, "compress", 18)),
                _ => run.work(GAME, "main;crowd", 18),
            }
        });
    }
    let verdict = of_frames(run, FrameChoice::Number(170));
    let told = (verdict.kind, verdict.time, verdict.remark);
    assert_eq!(
        told,
        (Kind::Starved, 18 * MS, Some(Remark::UnlikeItsStretch))
    );
    assert_eq!(verdict.rivals[0].tid, WORKER);
}

#[test]
fn a_slow_frame_that_was_not_examined_says_that_its_cause_is_borrowed() {
    // So many slow frames that only every second one has its path followed.
    let mut run = Run::new();
    for number in 1..=3500 {
        run.frame(|run| {
            run.work(GAME, "main;update", 6);
            if number > 300 {
                run.leave(GAME, "main;finish_jobs;libc!futex");
                run.away(false, |run| run.turn(WORKER, "crowd", 18));
            }
        });
    }
    let profile = run.finish();
    let selected = Selected::all(&profile);
    let told = selected.findings().late_frames[1000..1002]
        .iter()
        .map(|it| {
            let verdict = it.verdict.as_ref().unwrap();
            let awaited = verdict.waits[0].meanwhile.as_ref().map(|it| it.tid);
            (verdict.kind, awaited, verdict.remark)
        });
    let followed = (Kind::Blocked, Some(WORKER), None);
    let passed_over = (Kind::Blocked, None, Some(Remark::NotFollowed));
    assert_eq!(Vec::from_iter(told), [followed, passed_over]);
}

#[test]
fn a_hitch_in_a_game_that_is_too_slow_makes_no_excess_of_all_its_time() {
    let mut run = Run::new();
    for number in 1..=60 {
        run.frame(|run| {
            run.work(GAME, "main;update", 24);
            run.work(GAME, "main;load", if number == 40 { 60 } else { 0 });
        });
    }
    let verdict = of_all_time(run).verdict;
    let told = (verdict.kind, verdict.time, verdict.is_excess);
    assert_eq!(told, (Kind::Busy, (60 * 24 + 60) * MS, false));
}

#[test]
fn a_verdict_leaves_out_the_frames_of_an_excluded_section() {
    let mut run = two_loads_and(|_| {});
    for index in [20, 41] {
        let frame = run.fixture.profile.capture.marked_frames[index].clone();
        run.section("load", frame.start..frame.end, Closed::ByEnd);
    }
    let selection = Selection {
        time: "0,".parse().ok(),
        excluded_sections: vec!["load".to_owned()],
        ..Selection::default()
    };
    assert_eq!(judged(run, selection).verdict.kind, Kind::OnTime);
}

#[test]
fn a_range_that_cuts_a_late_frame_says_so() {
    let selection = Selection {
        time: "0,0.35".parse().ok(),
        ..Selection::default()
    };
    let Judged { subject, verdict } = judged(two_loads_and(|_| {}), selection);
    let told = (&*subject, verdict.kind);
    assert_eq!(told, ("frame 21 (partly in the range)", Kind::Busy));
}

#[test]
fn a_short_wait_for_a_thread_does_not_claim_a_long_one_beside_it() {
    let run = Run::with_jobs(|run, ms| {
        let (job, unseen) = if ms > 1 { (8, 60) } else { (0, 0) };
        if job > 0 {
            run.away(false, |run| run.turn(WORKER, "job", job));
            run.work(GAME, "main;draw", 1);
            run.away(false, |run| run.now += unseen * MS);
        }
    });
    let verdict = of_frames(run, FrameChoice::Number(40));
    assert_eq!(verdict.waits[0].time, 68 * MS);
    assert!(verdict.waits[0].meanwhile.is_none(), "{verdict}");
}

#[test]
fn no_kernel_time_is_inferred_where_nothing_was_sampled() {
    let mut run = Run::new();
    for number in 1..=40 {
        run.frame(|run| run.now += if number == 30 { 40 * MS } else { 6 * MS });
    }
    let verdict = of_frames(run, FrameChoice::Number(30));
    assert_eq!((verdict.times.running, verdict.kernel), (40 * MS, 0));
}
