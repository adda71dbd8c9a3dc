use std::ops::Range;

use frameperf_fixture::Fixture;
use frameperf_frames::{Capture, Closed, FrameStats, Layer, MarkedFrame, Rules, Slice};
use frameperf_import::{Part, join};
use frameperf_profile::{Change, Id, Profile, Sample, Step, Tid, Time, Waker};

use super::*;
use crate::answer::Finding;
use crate::select::{Selected, Selection};

const MS: u64 = 1_000_000;
const BUDGET: u64 = 16 * MS;
const GAME: Tid = Tid(10);
const WORKER: Tid = Tid(11);
const RENDERER: Tid = Tid(12);

/// A program's life, told step by step. One sample stands for a millisecond.
struct Run {
    fixture: Fixture,
    now: u64,
    cpu: u16,
}

impl Run {
    fn new() -> Self {
        let mut fixture = Fixture::new();
        fixture
            .thread(WORKER.0, "worker")
            .thread(RENDERER.0, "RenderThread");
        fixture.profile.events[Id::new(0)].excludes_kernel = true;
        Self {
            fixture,
            now: 1000 * MS,
            cpu: 0,
        }
    }

    /// Twenty smooth frames of 6 ms.
    fn warmed_up() -> Self {
        let mut run = Self::new();
        (0..20).for_each(|_| run.frame(|it| it.work(GAME, "main;update", 6)));
        run
    }

    fn step(&mut self, tid: Tid, step: Step) {
        let (time, cpu) = (self.now, self.cpu);
        self.fixture.profile.schedule.changes.push(Change {
            time: Time(time),
            tid,
            cpu,
            step,
        });
    }

    fn sample(&mut self, stack: &str) -> Sample {
        let mut samples = std::mem::take(&mut self.fixture.profile.samples);
        let sample = self.fixture.add(stack, MS).profile.samples.get(0);
        std::mem::swap(&mut samples, &mut self.fixture.profile.samples);
        sample
    }

    fn work(&mut self, tid: Tid, stack: &str, ms: u64) {
        for _ in 0..ms {
            let (time, thread) = (self.now + MS / 2, Id::new((tid.0 - GAME.0) as usize));
            let sample = Sample {
                time: Time(time),
                thread,
                ..self.sample(stack)
            };
            self.fixture.profile.samples.push(sample);
            self.now += MS;
        }
    }

    fn turn(&mut self, tid: Tid, stack: &str, ms: u64) {
        self.step(tid, Step::In);
        self.work(tid, stack, ms);
        self.step(
            tid,
            Step::Out {
                is_preempted: false,
            },
        );
    }

    fn away(&mut self, is_preempted: bool, meanwhile: impl FnOnce(&mut Self)) {
        self.step(GAME, Step::Out { is_preempted });
        meanwhile(self);
        self.step(GAME, Step::In);
    }

    fn mark(&mut self, start: u64) {
        let frame = MarkedFrame {
            pid: GAME.0,
            tid: GAME.0,
            start,
            end: self.now,
            budget: BUDGET,
            is_unfinished: false,
            ..MarkedFrame::default()
        };
        self.fixture.profile.capture.marked_frames.push(frame);
    }

    fn frame(&mut self, body: impl FnOnce(&mut Self)) {
        let start = self.now;
        self.step(GAME, Step::In);
        body(self);
        self.mark(start);
        self.step(
            GAME,
            Step::Out {
                is_preempted: false,
            },
        );
        self.now += 10 * MS;
    }

    fn section(&mut self, name: &str, time: Range<u64>, closed: Closed) {
        self.fixture.profile.capture.slices.push(Slice {
            pid: GAME.0,
            tid: GAME.0,
            name: name.to_owned(),
            start: time.start,
            end: time.end,
            closed: closed.into(),
        });
    }

    fn finish(self) -> Profile {
        let mut profile = self.fixture.profile;
        profile.schedule.ends.push(Time(self.now));
        profile.schedule.last_own_change = Time(self.now);
        join(
            vec![Part::new("run".as_ref(), profile)],
            &[],
            &Rules::default(),
        )
        .unwrap()
    }

    /// On the longest frame, after a check that every frame's states add up.
    fn verdict(self) -> Verdict {
        let profile = self.finish();
        let verdicts = Verdicts::of(&Selected::all(&profile)).unwrap();
        let frames = &profile.timeline.frames;
        for frame in frames {
            assert_eq!(verdicts.of_frame(frame).times.total(), frame.duration());
        }
        verdicts.of_frame(frames.iter().max_by_key(|it| it.duration()).unwrap())
    }
}

fn locked_frame(sees_kernel: bool) -> Run {
    let mut run = Run::warmed_up();
    run.frame(|run| {
        run.work(GAME, "main;update", 6);
        if sees_kernel {
            let stack = run.sample("main;query;libc!lock;kernel!schedule").stack;
            run.step(GAME, Step::Leaving(stack));
        }
        run.away(false, |run| {
            run.turn(WORKER, "rebuild", 20);
            if sees_kernel {
                run.step(GAME, Step::Woken(Waker::Thread(WORKER)));
            }
            run.now += MS;
        });
    });
    run
}

#[test]
fn a_busy_frame_names_only_its_extra_work() {
    let mut run = Run::warmed_up();
    run.frame(|run| {
        run.work(GAME, "main;update", 6);
        run.work(GAME, "main;decode", 14);
    });
    let expected =
        "busy, 14.0 ms more than in smooth frames [app]: running decode under main (14.0 ms)";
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
    assert!(details.contains("capacity 400, against 1024"), "{details}");
    assert!(details.contains("600 MHz, against 2000"), "{details}");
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
        let verdicts = Verdicts::of(&selected.unwrap()).unwrap();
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
        mark("1.035", "E|10"),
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

/// The text of each finding, with its function and its frames.
fn causes(run: Run) -> Vec<(String, Option<String>, Vec<u32>)> {
    let profile = run.finish();
    let selected = Selected::all(&profile);
    let describe = |it: &Finding| {
        let function = it
            .cause
            .function()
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
    let seen = "blocked in query, waiting for worker, busy in rebuild";
    assert_eq!(
        causes(locked_frame(true)),
        [cause(seen, Some("rebuild"), &[21])]
    );
    let inferred = "blocked, waiting for worker (inferred from timing), busy in rebuild";
    assert_eq!(
        causes(locked_frame(false)),
        [cause(inferred, Some("rebuild"), &[21])]
    );
}

#[test]
fn a_sleep_names_its_caller_and_never_a_thread_that_is_always_at_work() {
    let mut run = Run::new();
    for is_late in [false; 20].into_iter().chain([true]) {
        run.frame(|run| {
            let start = run.now;
            run.work(GAME, "main;update", 6);
            if is_late {
                let stack = run.sample("main;load;libc!nanosleep;kernel!schedule").stack;
                run.step(GAME, Step::Leaving(stack));
                run.away(false, |run| run.now += 30 * MS);
            }
            let length = (run.now - start) / MS;
            (run.now, run.cpu) = (start, 1);
            run.turn(WORKER, "mix_audio", length);
            run.cpu = 0;
        });
    }
    assert_eq!(causes(run), [cause("blocked in load", Some("load"), &[21])]);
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
        [cause(
            "blocked in query, waiting for worker",
            Some("query"),
            &[21]
        )]
    );
}

#[test]
fn work_in_frames_that_mostly_waited_counts_for_its_total() {
    let mut run = Run::warmed_up();
    for wait in [0, 50] {
        run.frame(|run| {
            run.work(GAME, "main;decode", 40);
            wait_for_worker(run, |run| run.now += wait * MS);
        });
    }
    let profile = run.finish();
    let selected = Selected::all(&profile);
    let culprits = selected.findings().culprits.iter();
    let totals =
        Vec::from_iter(culprits.map(|it| (profile.functions[it.function].name(), it.excess_ms)));
    assert_eq!(totals, [("decode", 80.0), ("query", 50.0)]);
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
            run.work(GAME, "main;decode", 4);
            run.away(true, |run| run.turn(WORKER, "compress", 8));
        }
    });
    assert_eq!(
        causes(run),
        [cause("busy in decode", Some("decode"), &[21])]
    );
}

#[test]
fn a_recording_without_switches_has_no_verdicts() {
    let mut fixture = Fixture::new();
    fixture.add("main", MS);
    assert!(Verdicts::of(&Selected::all(&fixture.profile)).is_none());
}
