//! A verdict says what the findings say, however its frames were selected.

use frameperf_frames::Closed;
use frameperf_profile::Step;

use crate::answer::{Judged, Kind, Verdict};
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
        "busy, 8.0 ms more than in smooth frames [app]: running decode under main (8.0 ms)"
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
