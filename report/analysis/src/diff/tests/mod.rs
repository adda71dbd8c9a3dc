use frameperf_fixture::Fixture;
pub use frameperf_fixture::{game, program, section, spend};
use frameperf_profile::{self, Function, Id, Pid, State, Step, Tid};

use super::*;
use crate::select::{Selected, Selection};

mod findings;
mod gates;
mod losses;
mod trials;

const PERIOD: u64 = 250_000;

pub fn run_of(fixture: &Fixture) -> Run {
    Run::of("run.data", &Selected::all(&fixture.profile)).unwrap()
}

pub fn compare(before: &Fixture, after: &Fixture) -> Diff {
    Diff::new(&[run_of(before)], &[run_of(after)], None).unwrap()
}

pub fn function<'a>(diff: &'a Diff, name: &str) -> &'a FunctionChange {
    diff.functions.iter().find(|it| it.name == name).unwrap()
}

pub fn figures(change: Change) -> (f64, f64, Found) {
    let round = |it: f64| (it * 1e3).round() / 1e3;
    (round(change.before), round(change.after), change.found)
}

pub fn verdict(diff: &Diff, gate: &str) -> Verdict {
    gate.parse::<Gate>().unwrap().check(diff).unwrap().verdict
}

/// Frames of these milliseconds, 20 ms apart or more, with one sample each. Over 16 ms is janky.
pub fn frames_of(times: impl IntoIterator<Item = f64>) -> Fixture {
    let mut fixture = Fixture::new();
    let mut start = fixture.now();
    for ms in times {
        let length = (ms * 1e6) as u64;
        fixture
            .add("main", PERIOD)
            .frame(start, start + length, ms > 16.0);
        start += length.max(20_000_000);
    }
    fixture
}

fn has_warning(diff: &Diff, text: &str) -> bool {
    diff.warnings.iter().any(|it| it.contains(text))
}

pub fn series(make: impl Fn(u64) -> Fixture) -> Vec<Run> {
    (0..5).map(|run| run_of(&make(run))).collect()
}

#[test]
fn a_uniform_slowdown_shows_though_no_share_changes() {
    let scaled = |by: u64| program(&[("main;a", 300 * by), ("main;b;a", 100 * by)]);
    let diff = compare(&scaled(1), &scaled(2));
    assert_eq!(figures(diff.total), (400.0, 800.0, Found::More));
    let b = function(&diff, "b");
    assert_eq!(figures(b.own), (0.0, 0.0, Found::Noise));
    assert_eq!(figures(b.children.unwrap()), (100.0, 200.0, Found::More));
    assert!(has_warning(&diff, "--per second"));

    let runs = [1, 2].map(|by| [run_of(&scaled(by))]);
    let rate = Diff::new(&runs[0], &runs[1], Some(Per::Second)).unwrap();
    assert!(!rate.has_changes() && (rate.total.after - 1000.0).abs() < 1.0);
    let refusal = Diff::new(&runs[0], &runs[1], Some(Per::Frame)).err();
    assert!(matches!(refusal, Some(Refusal::NoDivisor { .. })));
}

#[test]
fn recursion_counts_once_and_clones_count_as_their_function() {
    let before = program(&[("main;walk;visit;walk;walk", 100), ("main;_Z4drawv", 50)]);
    let after = program(&[
        ("main;walk.isra.0;visit;walk;walk.part.1", 100),
        ("main;libc!_Z4drawv.cold", 50),
    ]);
    let diff = compare(&before, &after);
    assert!(!diff.has_changes());
    let walk = function(&diff, "walk").children.unwrap();
    assert_eq!(figures(walk), (100.0, 100.0, Found::Noise));
    assert_eq!(function(&diff, "draw()").libraries, ["app", "libc.so"]);
}

/// Takes the names from the functions that start with `at`.
fn stripped(mut fixture: Fixture) -> Fixture {
    for index in 0..fixture.profile.functions.len() {
        let function = &mut fixture.profile.functions[Id::new(index)];
        if function.name().starts_with("at") {
            *function = Function::new(function.library, function.raw_name(), false);
        }
    }
    fixture
}

#[test]
fn unnamed_code_is_compared_by_library() {
    let before = stripped(program(&[("main;at10;at20", 100), ("main;draw", 100)]));
    let mut after = stripped(program(&[("main;at30", 200), ("main;draw", 100)]));
    after.profile.libraries[Id::new(0)].path = "/bin/next".to_owned();
    after.profile.threads[Id::new(0)].name = "next".to_owned();
    let diff = compare(&before, &after);
    let unnamed = function(&diff, "[unnamed in next]").own;
    assert_eq!(figures(unnamed), (100.0, 200.0, Found::More));
    assert!(diff.moves.is_empty() && !has_warning(&diff, "symdir"));

    let named = program(&[("main;parse", 100), ("main;draw", 100)]);
    let diff = compare(&before, &named);
    assert!(!diff.has_changes() && has_warning(&diff, "--before-symdir"));
    assert_eq!(function(&diff, "[all of app]").own.after, 200.0);
}

#[test]
fn unlike_recordings_are_refused() {
    let with = |event: &str, cmdline: &str| {
        let mut fixture = Fixture::new();
        fixture.event(event).add("main", PERIOD);
        fixture.profile.events[Id::new(1)].counts_time = event.contains("clock");
        fixture.profile.cmdline = cmdline.to_owned();
        [run_of(&fixture)]
    };
    let refusal = |a: [Run; 1], b: [Run; 1], per| Diff::new(&a, &b, per).err();
    assert!(refusal(with("task-clock:u", ""), with("cpu-clock:u", ""), None).is_none());
    for other in ["task-clock", "cpu-cycles:u"] {
        let found = refusal(with("task-clock:u", ""), with(other, ""), None);
        assert!(matches!(found, Some(Refusal::Events { .. })), "{other}");
    }
    let lasting = |seconds| with("cpu-clock", &format!("record --duration {seconds} -g"));
    let found = refusal(lasting("5"), lasting("10"), None);
    assert!(matches!(found, Some(Refusal::Durations { .. })));
    assert!(refusal(lasting("5"), lasting("5.0"), None).is_none());
    assert!(refusal(lasting("5"), lasting("10"), Some(Per::Run)).is_none());
    assert!(Run::of("empty.data", &Selected::all(&Fixture::new().profile)).is_err());
}

#[test]
fn a_few_coarse_samples_prove_nothing() {
    let mut coarse = Fixture::new();
    for index in 0..100 {
        coarse.add(if index < 2 { "rare" } else { "main" }, 40 * PERIOD);
    }
    let diff = compare(&program(&[("main", 1000)]), &coarse);
    assert!(!diff.has_changes() && diff.notes[0].contains("4000 Hz before and 100 Hz after"));
}

#[test]
fn what_one_side_lacks_is_not_a_change() {
    let mut plain = program(&[("connect", 50), ("decode", 80), ("libc!read", 20)]);
    spend(&mut plain, "draw", 240);
    let diff = compare(&game(false), &plain);
    assert!(!diff.has_changes() && function(&diff, "draw").children.is_none());
    for cause in ["-g", "sections are not", "frames are not"] {
        assert!(has_warning(&diff, cause), "{cause}");
    }
}

#[test]
fn work_that_left_startup_for_the_first_frames_has_moved() {
    let diff = Diff::new(&series(|_| game(false)), &series(|_| game(true)), None).unwrap();
    let [only] = &diff.moves[..] else {
        panic!("{:?}", diff.moves);
    };
    assert_eq!(
        (&*only.function, only.amount.round()),
        ("load_assets", 100.0)
    );
    assert_eq!(only.from, ["section startup"]);
    assert_eq!(only.to, ["the first 30 frames"]);
    assert_eq!(figures(diff.sections[0].time), (150.0, 50.0, Found::Moved));
    for caller in ["start", "frame"] {
        assert_eq!(
            function(&diff, caller).children.unwrap().found,
            Found::Moved
        );
    }
    assert!(!diff.total.is_real() && !function(&diff, "decode").own.is_real());
    assert_eq!(figures(diff.frames[0].1), (0.0, 8.333, Found::More));
    assert_eq!(figures(diff.frames[5].1), (4.0, 24.0, Found::More));
    assert_eq!(figures(diff.frames[2].1), (4.0, 4.0, Found::Noise));
}

#[test]
fn work_moves_between_threads_and_callers_but_a_saving_is_no_move() {
    let before = program(&[("main;a;sort", 100), ("main;a", 100), ("main;b", 100)]);
    let mut threaded = program(&[("main;a", 100), ("main;b", 100)]);
    assert!(compare(&before, &threaded).moves.is_empty());
    spend(threaded.thread(11, "pool-3"), "run;sort", 100);
    let called = program(&[("main;b;sort", 100), ("main;a", 100), ("main;b", 100)]);
    for (after, expected) in [
        (threaded, ["sort", "thread app", "thread pool-3"]),
        (called, ["sort", "caller a", "caller b"]),
    ] {
        let moves = compare(&before, &after).moves;
        let found: Vec<_> = (moves
            .iter()
            .map(|it| [&it.function, &it.from[0], &it.to[0]]))
        .collect();
        assert_eq!(found, [expected]);
    }
}

#[test]
fn a_saving_on_one_thread_does_not_explain_other_work_on_another() {
    let [before, after] = [(200, 100), (100, 200)].map(|(mixing, loading)| {
        let mut fixture = program(&[("main", 100)]);
        spend(fixture.thread(11, "audio"), "clone;run;play;mix", mixing);
        spend(
            fixture.thread(12, "loader"),
            "clone;run;load;unzip",
            loading,
        );
        fixture
    });
    let diff = compare(&before, &after);
    assert!(diff.moves.is_empty(), "{:?}", diff.moves);
    let load = function(&diff, "load").children.unwrap();
    assert_eq!(figures(load), (100.0, 200.0, Found::More));
}

#[test]
fn a_move_is_found_though_no_leaf_was_sampled_on_both_sides() {
    let [before, after] = ["a", "b"].map(|caller| {
        let mut fixture = program(&[("main;a", 100), ("main;b", 100)]);
        for leaf in 0..200 {
            fixture.add(&format!("main;{caller};inflate;{caller}{leaf}"), PERIOD);
        }
        fixture
    });
    let moves = compare(&before, &after).moves;
    let found = Vec::from_iter(moves.iter().map(|it| (&*it.function, it.amount.round())));
    assert_eq!(found, [("inflate", 50.0)]);
}

#[test]
fn threads_that_differ_in_a_number_are_one() {
    let [before, after] = ["binder:71_1", "binder:94_2"].map(|name| {
        let mut fixture = program(&[("main", 10)]);
        spend(fixture.thread(11, name), "serve", 100);
        spend(fixture.thread(12, "H264"), "decode", 100);
        fixture
    });
    let diff = compare(&before, &after);
    let threads = diff.paths(0.0).into_iter().filter(|it| it.depth == 1);
    assert_eq!(
        Vec::from_iter(threads.map(|it| it.name)),
        ["H264", "app", "binder:#_#"]
    );
    assert!(!diff.has_changes());
}

#[test]
fn one_long_wait_needs_several_runs() {
    let waiting = |ms: u64| {
        let mut fixture = program(&[("main", 10)]);
        let (start, end) = (fixture.now(), fixture.now() + ms * 1_000_000);
        let is_preempted = false;
        for (time, step) in [(start, Step::Out { is_preempted }), (end, Step::In)] {
            let (tid, cpu) = (10, 0);
            let change = frameperf_profile::Change {
                time,
                tid: Tid(tid),
                cpu,
                step,
            };
            fixture.profile.schedule.changes.push(change);
        }
        fixture.profile.schedule.ends.push(end);
        // A thread of a process that was not sampled.
        fixture.thread(99, "stranger").profile.threads[Id::new(1)].pid = Pid(99);
        let changes = &mut fixture.profile.schedule.changes;
        changes.insert(
            0,
            frameperf_profile::Change {
                tid: Tid(99),
                ..changes[0]
            },
        );
        fixture
    };
    assert!(!compare(&waiting(100), &waiting(300)).has_changes());
    let [before, after] = [100, 300].map(|ms| series(|run| waiting(ms + run)));
    let diff = Diff::new(&before, &after, None).unwrap();
    assert_eq!(diff.states[0].state, State::Blocked);
    assert!(diff.states.iter().all(|it| it.thread == "app"));
    assert_eq!(figures(diff.states[0].time), (102.0, 302.0, Found::More));
}

#[test]
fn frames_that_all_became_janky_show_in_one_run() {
    let playing = |ms: u64| {
        let mut fixture = Fixture::new();
        for _ in 0..200 {
            let start = fixture.now();
            spend(&mut fixture, "draw", ms);
            fixture.frame(start, fixture.now(), ms > 5);
        }
        fixture
    };
    let diff = compare(&playing(4), &playing(6));
    assert_eq!(figures(diff.frames[0].1), (0.0, 100.0, Found::More));
    assert_eq!(figures(diff.frames[1].1), (4.0, 6.0, Found::More));
    let runs = [4, 6].map(|ms| [run_of(&playing(ms))]);
    let diff = Diff::new(&runs[0], &runs[1], Some(Per::Frame)).unwrap();
    assert_eq!(figures(diff.total), (4.0, 6.0, Found::More));
}

#[test]
fn a_selection_narrows_sections_and_frames_too() {
    let selection = Selection {
        time: Some("0,0.1".parse().unwrap()),
        ..Selection::default()
    };
    let [before, after] = [false, true]
        .map(|it| [Run::of("", &Selected::new(&game(it).profile, &selection).unwrap()).unwrap()]);
    let diff = Diff::new(&before, &after, None).unwrap();
    assert_eq!(figures(diff.total), (100.0, 100.0, Found::Noise));
    assert_eq!(diff.sections[0].time.before, 100.0);
    assert_eq!(diff.sides.each_ref().map(|it| it.frames), [0.0, 2.0]);
}
