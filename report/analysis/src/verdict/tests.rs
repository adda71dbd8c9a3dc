use frameperf_fixture::Fixture;
use frameperf_frames::{Capture, Closed, FrameStats, Layer};
use frameperf_profile::{Step, Time};

use super::*;
use crate::scripted_run::{BUDGET, GAME, MS, RENDERER, Run, WORKER, locked_frame};
use crate::select::{Selected, Selection};

impl Run {
    /// On the longest frame, after a check that every frame's states add up.
    fn verdict(self) -> Verdict {
        let profile = self.finish();
        let selected = Selected::all(&profile);
        let verdicts = Verdicts::of(&selected).unwrap();
        let frames = profile.timeline.frames.iter().enumerate();
        for (index, frame) in frames.clone() {
            assert_eq!(verdicts.of_frames(&[index]).times.total(), frame.duration());
        }
        verdicts.of_frames(&[frames.max_by_key(|it| it.1.duration()).unwrap().0])
    }
}

#[test]
fn a_busy_frame_names_only_its_extra_work() {
    let mut run = Run::warmed_up();
    run.frame(|run| {
        run.work(GAME, "main;update", 6);
        run.work(GAME, "main;decode", 14);
    });
    let expected = "busy, 14.0 ms more than usual [app]: running decode under main (14.0 ms)";
    assert_eq!(run.verdict().to_string(), expected);
}

#[test]
fn running_time_without_samples_is_the_kernels() {
    let mut run = Run::warmed_up();
    run.frame(|run| {
        run.work(GAME, "main;update", 6);
        run.now += 20 * MS;
    });
    let verdict = run.verdict();
    assert_eq!((verdict.kind, verdict.kernel), (Kind::Busy, 20 * MS));
    assert!(verdict.details()[0].starts_with("20.0 ms in the kernel (inferred"));
}

#[test]
fn a_wait_names_its_place_its_waker_and_the_wakers_work() {
    let verdict = locked_frame(true).verdict();
    let (times, expected) = (verdict.times, (6 * MS, 20 * MS, MS));
    assert_eq!((times.running, times.blocked, times.runnable), expected);
    let expected =
        "waited 20.0 ms in lock under query; woken by worker (tid 11), which ran rebuild (20.0 ms)";
    assert_eq!(verdict.details(), [expected]);
}

#[test]
fn switches_alone_give_no_place_and_no_waker() {
    let verdict = locked_frame(false).verdict();
    assert_eq!(
        (verdict.kind, verdict.without_wake_up),
        (Kind::Blocked, 21 * MS)
    );
    assert!(verdict.waits[0].place.is_none() && verdict.waits[0].waker.is_none());
    let details = verdict.details();
    assert!(details[0].contains("(inferred from timing alone) for worker"));
    assert!(details[1].contains("may include waiting for a CPU"));
}

#[test]
fn a_starved_frame_names_who_had_its_own_cpu() {
    let mut run = Run::warmed_up();
    run.frame(|run| {
        run.work(GAME, "main;update", 6);
        run.away(true, |run| {
            run.turn(WORKER, "compress", 12);
            run.cpu = 1;
            run.turn(RENDERER, "draw", 8);
        });
    });
    let verdict = run.verdict();
    assert_eq!((verdict.kind, verdict.time), (Kind::Starved, 20 * MS));
    let expected = "its CPU went to worker (tid 11), which ran compress (12.0 ms)";
    assert_eq!(verdict.details(), [expected]);
}

#[test]
fn the_sleep_until_the_next_vsync_is_no_fault() {
    let mut run = Run::new();
    run.step(GAME, Step::In);
    for ms in [14; 20].into_iter().chain([17, 14]) {
        let start = run.now;
        run.work(GAME, "main;update", ms);
        run.away(false, |run| run.now += BUDGET - ms * MS % BUDGET);
        run.mark(start);
    }
    let verdict = run.verdict();
    assert_eq!((verdict.kind, verdict.time), (Kind::Busy, 3 * MS));
}

#[test]
fn a_slower_core_and_a_lower_frequency_are_told() {
    let mut run = Run::warmed_up();
    let schedule = &mut run.fixture.profile.schedule;
    schedule.capacities = [(0, 1024), (1, 400)].into();
    schedule.frequencies = [
        (0, vec![(Time(0), 2_000_000)]),
        (1, vec![(Time(0), 1_900_000), (Time(1), 600_000)]),
    ]
    .into();
    run.cpu = 1;
    run.frame(|run| run.work(GAME, "main;update", 20));
    let details = run.verdict().details().join("\n");
    assert!(
        details.contains("capacity 400, against the usual 1024"),
        "{details}"
    );
    assert!(
        details.contains("600 MHz, against the usual 2000"),
        "{details}"
    );
}

#[test]
fn time_around_a_lost_switch_has_no_state() {
    let mut run = Run::warmed_up();
    run.frame(|run| {
        run.now += 20 * MS;
        run.step(GAME, Step::In);
        run.work(GAME, "main;update", 6);
    });
    let verdict = run.verdict();
    assert_eq!(
        (verdict.kind, verdict.times.unknown),
        (Kind::Unknown, 20 * MS)
    );
}

#[test]
fn a_frame_that_never_ends_has_its_last_state() {
    let mut run = Run::warmed_up();
    let start = run.now;
    run.turn(GAME, "main;update", 6);
    run.mark(start);
    let frozen = run
        .fixture
        .profile
        .capture
        .marked_frames
        .last_mut()
        .unwrap();
    (frozen.end, frozen.is_unfinished) = (start + 900 * MS, true);
    assert_eq!(
        run.verdict().headline(),
        "never ended after 900.0 ms, last seen blocked [app]"
    );
}

#[test]
fn a_stuck_section_is_reported_unasked() {
    let mut run = Run::warmed_up();
    let start = run.now;
    run.step(GAME, Step::In);
    run.work(GAME, "main;retry", 300);
    for (name, start) in [
        ("outer", start),
        ("inner", start + MS),
        ("brief", run.now - MS),
    ] {
        run.section(name, start..run.now, Closed::Never);
    }
    let profile = run.finish();
    let stuck = Verdicts::of(&Selected::all(&profile))
        .unwrap()
        .of_stuck_sections();
    let lines: Vec<_> = stuck
        .iter()
        .map(|it| format!("{}: {}", it.subject, it.verdict.headline()))
        .collect();
    assert_eq!(
        lines,
        ["section inner: never ended after 299.0 ms, last seen running [app]"]
    );
}

#[test]
fn a_section_that_the_recordings_end_cuts_short_is_no_freeze() {
    for (last_ms, expected) in [
        (3, "busy, 53.0 ms [app]"),
        (400, "never ended after 400.0 ms, last seen running [app]"),
    ] {
        let mut run = Run::new();
        let calls = [(5, Closed::ByEnd); 10].into_iter();
        for (ms, closed) in calls.chain([(last_ms, Closed::Never)]) {
            let start = run.now;
            run.turn(GAME, "main;step", ms);
            run.section("physics", start..run.now, closed);
            run.now += MS;
        }
        let profile = run.finish();
        let selected = Selected::new(
            &profile,
            &Selection {
                sections: vec!["physics".to_owned()],
                ..Selection::default()
            },
        );
        let selected = selected.unwrap();
        let verdicts = Verdicts::of(&selected).unwrap();
        assert_eq!(
            verdicts.of_selection().unwrap().verdict.headline(),
            expected
        );
    }
}

#[test]
fn a_late_gpu_is_not_the_cpu() {
    let mut run = Run::new();
    for gpu in [1; 20].into_iter().chain([30]) {
        let start = run.now;
        run.turn(GAME, "main;layout", 4);
        run.turn(RENDERER, "draw", 3);
        let at = |ms: u64| start + ms * MS;
        run.fixture.profile.capture.rows.push(FrameStats {
            pid: GAME.0,
            intended_vsync: start,
            vsync: start,
            input_start: start,
            animation_start: start,
            traversals_start: start,
            draw_start: at(2),
            sync_queued: at(4),
            sync_start: at(4),
            issue_start: at(5),
            swap_start: at(6),
            swap_completed: at(7),
            gpu_completed: at(7 + gpu),
            completed: at(7 + gpu),
            deadline: start + BUDGET,
            interval: BUDGET,
            release: 12,
            ..FrameStats::default()
        });
        run.now = start + 3 * BUDGET;
    }
    let verdict = run.verdict();
    assert_eq!((verdict.kind, verdict.time), (Kind::NotCpu, 29 * MS));
    assert_eq!(verdict.times.running, 7 * MS);
}

#[test]
fn present_times_alone_are_judged_on_the_frame_thread() {
    let mut run = Run::new();
    let mut presents = vec![run.now];
    for ms in [6; 60].into_iter().chain([28]).chain([6; 60]) {
        run.turn(GAME, "main;update", ms);
        run.now += BUDGET - ms * MS % BUDGET;
        presents.push(run.now);
    }
    let layer = Layer {
        refresh_period: BUDGET,
        presents,
        ..Layer::default()
    };
    run.fixture.profile.capture.layers.push(layer);
    let verdict = run.verdict();
    assert_eq!((verdict.kind, verdict.thread.as_str()), (Kind::Busy, "app"));
}

#[test]
fn sections_and_ranges_get_verdicts() {
    let mut run = locked_frame(true);
    let frame = run.fixture.profile.capture.marked_frames[20].clone();
    for start in [frame.start, frame.start + MS] {
        run.section("load", start..frame.end, Closed::ByEnd);
    }
    let profile = run.finish();
    let judge = |sections: &[&str], time: Option<&str>| {
        let selection = Selection {
            sections: sections.iter().map(|&it| it.to_owned()).collect(),
            time: time.map(|it| it.parse().unwrap()),
            ..Selection::default()
        };
        let Judged {
            subject: name,
            verdict,
        } = Verdicts::of(&Selected::new(&profile, &selection).unwrap())?.of_selection()?;
        Some(format!(
            "{name}: {} of {}",
            verdict.kind.name(),
            verdict.times.total() / MS
        ))
    };
    assert_eq!(
        judge(&["load"], None).unwrap(),
        "section load: blocked of 27"
    );
    assert_eq!(judge(&[], Some("0.3,")).unwrap(), "frame 21: blocked of 27");
    assert_eq!(
        judge(&[], Some(",0.03")).unwrap(),
        "the selected time: on time of 12"
    );
    assert_eq!(judge(&[], None), None);
}

#[test]
fn a_trace_alone_gives_states_and_names_the_monitor() {
    let switch = |time: &str, from: &str, state: &str, to: &str| {
        let [from, to] = [from, to].map(|it| it.split_once('-').unwrap());
        format!(
            "x-{} [000] d..3 {time}: sched_switch: prev_comm={} prev_pid={} prev_prio=120 \
             prev_state={state} ==> next_comm={} next_pid={} next_prio=120\n",
            from.1, from.0, from.1, to.0, to.1
        )
    };
    let mark =
        |time: &str, text: &str| format!("app-10 [000] ...1 {time}: tracing_mark_write: {text}\n");
    let trace = [
        "# tracer: nop\n".to_owned(),
        switch("1.000", "swapper-0", "R", "app-10"),
        mark("1.000", "B|10|Choreographer#doFrame"),
        mark(
            "1.002",
            "B|10|monitor contention with owner Disk (IO) (77) at void a.B.save(int)(B.java:5) waiters=0 blocking from void a.B.get()(B.java:9)",
        ),
        mark(
            "1.002",
            "B|10|Lock contention on a monitor lock (owner tid: 77)",
        ),
        switch("1.002", "app-10", "S", "Disk-77"),
        "Disk-77 [000] d..2 1.032: sched_waking: comm=app pid=10 prio=120 target_cpu=000\n"
            .to_owned(),
        switch("1.034", "Disk-77", "R+", "app-10"),
        mark("1.034", "E|10").repeat(2),
        mark("1.034", "B|10|draw"),
        mark("1.035", "E|10").repeat(2),
        switch("1.036", "app-10", "S", "swapper-0"),
    ];
    let mut run = Run::new();
    run.fixture.profile.capture = Capture::parse(trace.concat().as_bytes()).unwrap();
    let verdict = run.verdict();
    assert_eq!(
        verdict.states(),
        "35.0 ms: 3.0 running, 2.0 runnable, 30.0 blocked"
    );
    let expected = "waited 30.0 ms for a monitor that Disk (IO) holds in void a.B.save(int)(B.java:5); \
                    the owner is Disk (tid 77), which ran for 30.0 ms";
    assert_eq!(verdict.details(), [expected]);
}

#[test]
fn a_recording_without_switches_has_no_verdicts() {
    let mut fixture = Fixture::new();
    fixture.add("main", MS);
    assert!(Verdicts::of(&Selected::all(&fixture.profile)).is_none());
}
