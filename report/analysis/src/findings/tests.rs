//! Simulated programs, whose true culprits and excesses are known.

use frameperf_fixture::Fixture;
use frameperf_frames::{Frame, Section, Who, Work};
use frameperf_profile::{Id, Owners, Pid, Profile, Sample, Samples, Tid, Time};

use crate::answer::{Culprit, Findings, LateFrame};
use crate::select::{FrameChoice, Selected, Selection};

const BUDGET: f64 = 1000.0 / 60.0;
const PERIOD: f64 = 1.0;
const STEADY: &str = "main;update;physics";
const PLANTED: &str = "main;update;load;decode";
const OFF_CPU: &str = "";
const THREADS: [&str; 4] = ["app", "RenderThread", "Thread-2", "Thread-3"];

fn at(ms: f64) -> Time {
    Time(((ms + 1000.0) * 1e6) as u64)
}

/// Times are in milliseconds.
struct Simulation {
    fixture: Fixture,
    samples: Vec<Sample>,
    state: u64,
}

impl Simulation {
    fn new(seed: u64) -> Self {
        let mut fixture = Fixture::new();
        for (name, tid) in THREADS.iter().zip(10..).skip(1) {
            fixture.thread(tid, name);
        }
        Self {
            fixture,
            samples: Vec::new(),
            state: seed.wrapping_mul(0x9e37_79b9_7f4a_7c15),
        }
    }

    fn between(&mut self, low: f64, high: f64) -> f64 {
        self.state = self
            .state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        low + (high - low) * (self.state >> 11) as f64 / (1_u64 << 53) as f64
    }

    /// Returns when the work ends.
    fn run(&mut self, thread: usize, stack: &str, start: f64, length: f64) -> f64 {
        let added = &self
            .fixture
            .add(stack, (PERIOD * 1e6) as u64)
            .profile
            .samples;
        let model = added.get(added.len() - 1);
        let mut time = start + self.between(0.0, PERIOD);
        while time < start + length {
            self.samples.push(Sample {
                time: at(time),
                thread: Id::new(thread),
                ..model
            });
            time += PERIOD;
        }
        start + length
    }

    fn frame(&mut self, start: f64, end: f64, work: &[(Who, f64, f64)]) {
        let frames = &mut self.fixture.profile.timeline.frames;
        let work = work.iter().map(|&(thread, start, end)| Work {
            thread,
            phase: "",
            start: at(start),
            end: at(end),
        });
        frames.push(Frame {
            number: frames.len() as u32 + 1,
            start: at(start),
            end: at(end),
            budget: (BUDGET * 1e6) as u64,
            is_janky: end - start > BUDGET + 0.01,
            work: work.collect(),
            ..Frame::default()
        });
    }

    /// A busy thread that has nothing to do with frames, and changes its job now and then.
    fn background(&mut self, end: f64) {
        let mut time = 0.0;
        while time < end {
            let (job, length) = (self.between(0.0, 20.0) as u32, self.between(5.0, 60.0));
            time = self.run(3, &format!("worker;job{job}"), time, length);
        }
    }

    fn finish(mut self) -> Profile {
        self.samples.sort_by_key(|sample| sample.time);
        self.fixture.profile.samples = Samples::default();
        self.samples
            .iter()
            .for_each(|&it| self.fixture.profile.samples.push(it));
        let mut profile = self.fixture.profile;
        profile.owners = Owners::new(&profile.threads, &profile.samples);
        profile
    }
}

/// 120 marked frames. Every sixth runs each of `planted` for 20 to 40 ms, or else is starved.
fn marked(seed: u64, planted: &[&str]) -> Profile {
    let (mut it, mut time) = (Simulation::new(seed), 0.0);
    for number in 1..=120 {
        let (start, physics, chore) = (time, it.between(3.0, 9.0), it.between(0.0, 30.0) as u32);
        time = it.run(0, STEADY, time, physics);
        time = it.run(0, &format!("main;chore{chore}"), time, 2.0);
        time = it.run(0, "main;draw;helper", time, 1.0);
        if number % 6 == 0 {
            let length = it.between(20.0, 40.0);
            match planted.get(number / 6 % planted.len().max(1)) {
                Some(stack) => time = it.run(0, stack, time, length),
                None => time += length,
            }
        }
        it.frame(start, time, &[(Who::Tid(Tid(10)), start, time)]);
        time = (time / BUDGET).ceil() * BUDGET;
    }
    it.background(time);
    it.finish()
}

/// Presents of frames whose game thread began three vsyncs earlier. Every tenth is held up.
fn pipelined(seed: u64, is_planted: bool) -> Profile {
    let (mut it, mut vsync, mut presented) = (Simulation::new(seed), 0.0, 2.0 * BUDGET);
    for number in 1..=150 {
        let (physics, delay) = (it.between(4.0, 7.0), it.between(20.0, 40.0));
        let mut time = it.run(2, STEADY, vsync, physics);
        if number % 10 == 0 {
            time = if is_planted {
                it.run(2, PLANTED, time, delay)
            } else {
                time + delay
            };
        }
        let next = (time / BUDGET).ceil() * BUDGET;
        // It spins while it waits, and so gathers more samples in a long frame.
        it.run(1, "render;wait", vsync + 3.0, next - vsync - 3.0);
        it.run(1, "render;submit", next, 3.0);
        it.frame(presented, next + 2.0 * BUDGET, &[]);
        (vsync, presented) = (next, next + 2.0 * BUDGET);
    }
    it.background(vsync);
    it.finish()
}

/// 120 frames, each of which runs what `script` gives for its number.
fn scripted(script: impl Fn(u32) -> Vec<(&'static str, f64)>) -> Profile {
    let (mut it, mut time) = (Simulation::new(1), 0.0);
    for number in 1..=120 {
        let start = time;
        for (stack, length) in script(number) {
            time = match stack {
                OFF_CPU => time + length,
                _ => it.run(0, stack, time, length),
            };
        }
        it.frame(start, time, &[(Who::Tid(Tid(10)), start, time)]);
        time = (time / BUDGET).ceil() * BUDGET;
    }
    it.finish()
}

/// A game thread begins a frame when the render thread takes the one before. Planted frames run
/// `decode`, and in stalled ones the render thread gets no CPU for a while.
fn queued(is_planted: impl Fn(u32) -> bool, stall: impl Fn(u32) -> f64) -> Profile {
    let (mut it, mut taken, mut latched) = (Simulation::new(1), 0.0, 0.0);
    for number in 1..=400 {
        let physics = it.between(2.0, 5.0);
        let mut time = it.run(2, STEADY, taken, physics);
        if is_planted(number) {
            let length = it.between(40.0, 60.0);
            time = it.run(2, PLANTED, time, length);
        }
        taken = time.max(latched);
        time = it.run(1, "render;submit", taken + stall(number), 1.0);
        let next = (time / BUDGET).ceil() * BUDGET;
        it.frame(latched + BUDGET, next + BUDGET, &[]);
        latched = next;
    }
    it.finish()
}

fn findings(profile: &Profile) -> Findings {
    super::find(&Selected::all(profile))
}

fn names<'a>(profile: &'a Profile, culprits: &[Culprit]) -> Vec<&'a str> {
    culprits
        .iter()
        .map(|it| profile.functions[it.function].name())
        .collect()
}

#[test]
fn intervals_cover_the_truth() {
    let covers = |&seed: &u64| {
        let profile = marked(seed, &[PLANTED]);
        let culprits = findings(&profile).culprits;
        assert_eq!(names(&profile, &culprits), ["decode"], "seed {seed}");
        let interval = culprits[0].interval_ms;
        (interval.low..=interval.high).contains(&(20.0 * 30.0))
    };
    let covered = (0..200).filter(covers).count();
    println!("covered in {covered} of 200 trials");
    assert!((184..=198).contains(&covered), "{covered} of 200");
}

#[test]
fn nothing_planted_names_no_one() {
    let pipelines = (0..40).map(|seed| pipelined(seed, false));
    for (trial, profile) in (0..200)
        .map(|seed| marked(seed, &[]))
        .chain(pipelines)
        .enumerate()
    {
        let found = findings(&profile);
        assert!(found.late_frames.iter().len() >= 14);
        let mut named = found.culprits;
        named.extend(
            found
                .late_frames
                .iter()
                .flat_map(|frame| frame.culprits.clone()),
        );
        assert_eq!(names(&profile, &named), [""; 0], "trial {trial}");
    }
}

#[test]
fn threads_and_lags_are_found_from_presents() {
    for seed in 0..10 {
        let profile = pipelined(seed, true);
        let found = findings(&profile);
        let threads: Vec<_> = found
            .frame_threads
            .iter()
            .map(|it| &profile.threads[it.thread].name)
            .collect();
        assert_eq!(threads, ["RenderThread", "Thread-2"]);
        assert!(
            found.frame_threads[1]
                .lag
                .is_some_and(|lag| (1.5..=2.25).contains(&lag))
        );
        assert_eq!(names(&profile, &found.culprits), ["decode"]);
        for frame in found.late_frames.iter() {
            assert_eq!(names(&profile, &frame.culprits), ["decode"]);
        }
    }
}

/// The numbers of the frames that get a culprit, which must be `decode`.
fn blamed_frames(profile: &Profile) -> Vec<u32> {
    let found = findings(profile);
    let is_blamed = |frame: &&LateFrame| {
        let named = names(profile, &frame.culprits);
        assert!(named.iter().all(|&it| it == "decode"), "{named:?}");
        !named.is_empty()
    };
    let blamed = found.late_frames.iter().filter(is_blamed);
    blamed.map(|it| it.number).collect()
}

#[test]
fn a_stalled_frame_does_not_get_its_neighbours_culprit() {
    let is_planted = |number: u32| number % 10 == 5;
    // Just before some planted frames, and just after others.
    let stall = |number: u32| match number % 40 {
        4 | 26 => 20.0 + f64::from(number) / 5.0,
        _ => 0.0,
    };
    let blamed = blamed_frames(&queued(is_planted, stall));
    assert!(blamed.iter().all(|&it| is_planted(it)), "{blamed:?}");
    let mut calm = (1..=400).filter(|&it| is_planted(it) && stall(it - 1) == 0.0);
    assert!(calm.all(|it| blamed.contains(&it)), "{blamed:?}");
}

#[test]
fn slow_frames_in_a_row_each_get_their_culprit() {
    let is_planted = |number: u32| matches!(number % 20, 10..13);
    let planted: Vec<u32> = (1..=400).filter(|&it| is_planted(it)).collect();
    assert_eq!(blamed_frames(&queued(is_planted, |_| 0.0)), planted);
}

#[test]
fn a_function_that_fills_most_of_every_frame_is_blamed_for_its_spikes() {
    let profile = scripted(|number| {
        let physics = if number % 10 == 0 { 32.0 } else { 13.0 };
        vec![(STEADY, physics), ("main;draw", 2.0)]
    });
    let found = findings(&profile);
    assert_eq!(names(&profile, &found.culprits), ["physics"]);
    assert_eq!(found.culprits[0].excess_ms.round(), 12.0 * 19.0);
    for frame in found.late_frames.iter() {
        assert_eq!(names(&profile, &frame.culprits), ["physics"]);
    }
}

#[test]
fn frames_that_are_late_for_other_reasons_hide_no_culprit() {
    let profile = scripted(|number| match number {
        11 | 41 | 71 => vec![(STEADY, 45.0), (OFF_CPU, 200.0)],
        _ if number % 2 == 1 => vec![(STEADY, 5.0), (OFF_CPU, 30.0)],
        _ => vec![(STEADY, 5.0)],
    });
    let culprits = findings(&profile).culprits;
    assert_eq!(names(&profile, &culprits), ["physics"]);
    assert_eq!(
        (culprits[0].frames, culprits[0].excess_ms.round()),
        (3, 120.0)
    );
}

#[test]
fn spinning_until_the_next_vsync_is_no_fault() {
    let profile = scripted(|number| {
        let (decode, spin) = if number % 10 == 0 {
            (9.0, 12.0)
        } else {
            (0.0, 4.0)
        };
        vec![(STEADY, 12.0), (PLANTED, decode), ("main;spin", spin)]
    });
    assert_eq!(names(&profile, &findings(&profile).culprits), ["decode"]);
}

#[test]
fn a_named_culprits_interval_stays_clear_of_zero() {
    let profile = scripted(|number| match number {
        7 => vec![("main;save", 80.0)],
        17 | 27 => vec![("main;parse", 20.0)],
        37 => vec![("main;parse", 200.0)],
        _ if number % 10 == 0 => vec![(PLANTED, 30.0)],
        _ => vec![(STEADY, 5.0)],
    });
    let culprits = findings(&profile).culprits;
    assert_eq!(names(&profile, &culprits), ["decode", "parse", "save"]);
    let ends = |at: usize| [culprits[at].interval_ms.low, culprits[at].interval_ms.high];
    assert_eq!(ends(0).map(f64::round), [358.0, 362.0]);
    assert!(ends(1)[0] > 5.0, "{:?}", ends(1));
    // The sampling error of 80 samples: the other frames were not late through any doubt about it.
    assert_eq!(ends(2).map(f64::round), [64.0, 98.0]);
}

#[test]
fn stripped_code_without_unwind_tables_is_named_by_the_place_of_its_call() {
    for (planted, expected) in [
        (
            "app[+0];libc!start;app[+1];app[+5];app[+6];app[+7]",
            "app[+5]",
        ),
        ("app[+0];libc!start;app[+1];app[+2];app[+3]", "app[+2]"),
        (
            "app[+0];libc!start;app[+1];app[+5];decode;app[+8]",
            "decode",
        ),
    ] {
        let mut profile = scripted(|number| {
            let extra = if number % 10 == 0 { 30.0 } else { 0.0 };
            vec![
                ("app[+0];libc!start;app[+1];app[+2];app[+3]", 5.0),
                (planted, extra),
            ]
        });
        let all: Vec<_> = profile.functions.iter().map(|it| it.0).collect();
        for id in all {
            let function = &mut profile.functions[id];
            function.is_resolved = !function.name().contains("[+");
            function.is_delimited = function.is_resolved;
        }
        assert_eq!(names(&profile, &findings(&profile).culprits), [expected]);
    }
}

#[test]
fn chosen_threads_replace_the_inferred_ones() {
    let profile = pipelined(1, true);
    for (choice, expected) in [("12@2", &["decode"][..]), ("Thread-2", &["decode"])] {
        let frame_threads = vec![choice.parse().unwrap()];
        let selected = Selected::new(
            &profile,
            &Selection {
                frame_threads,
                ..Selection::default()
            },
        );
        let culprits = super::find(&selected.unwrap()).culprits;
        assert_eq!(names(&profile, &culprits), expected, "{choice}");
    }
}

#[test]
fn the_most_telling_function_is_named() {
    for (planted, expected) in [
        (&["main;decode;libc!__memcpy_avx"][..], &["decode"][..]),
        (&["main;decode;memcpy"], &["decode"]),
        (&["main;decode;helper"], &["decode"]),
        (&["main;decode;libc!read;kernel!copy"], &["decode"]),
        (&["main;libc!qsort;compare"], &["compare"]),
        (
            &["main;decode;helper", "main;parse;helper"],
            &["decode", "parse"],
        ),
        (
            &["main;decode;inflate", "main;decode;unfilter"],
            &["inflate", "unfilter"],
        ),
        (&[STEADY], &["physics"]),
        (&["main;libc!memset"], &[]),
        (&["main"], &[]),
    ] {
        let profile = marked(7, planted);
        let mut named = names(&profile, &findings(&profile).culprits);
        named.sort();
        assert_eq!(named, expected, "{planted:?}");
    }
}

#[test]
fn overlapping_frames_keep_their_own_phases_and_sections() {
    let mut it = Simulation::new(1);
    it.run(0, "ui", 0.0, 30.0);
    it.run(1, "draw", 0.0, 40.0);
    it.run(2, "other", 0.0, 40.0);
    it.frame(
        0.0,
        30.0,
        &[(Who::Main, 0.0, 5.0), (Who::RenderThread, 5.0, 30.0)],
    );
    it.frame(
        17.0,
        33.0,
        &[(Who::Main, 17.0, 20.0), (Who::RenderThread, 20.0, 33.0)],
    );
    let mut profile = it.finish();
    profile.timeline.sections = [(2.0, 9.0), (3.0, 4.0)]
        .map(|(start, end)| Section {
            name: "load".into(),
            pid: Pid(10),
            tid: Tid(12),
            start: at(start),
            end: at(end),
            is_unfinished: false,
        })
        .into();
    let count = |frames, section: Option<&str>| {
        let sections = section.map(str::to_owned).into_iter().collect();
        let selected = Selected::new(
            &profile,
            &Selection {
                frames,
                sections,
                ..Selection::default()
            },
        );
        selected
            .map(|it| it.len())
            .map_err(|error| error.to_string())
    };
    assert_eq!(count(Some(FrameChoice::Janky), None), Ok(5 + 25));
    assert_eq!(count(Some(FrameChoice::Smooth), None), Ok(3 + 3));
    assert_eq!(count(Some(FrameChoice::Number(2)), None), Ok(3 + 3));
    assert!(
        count(Some(FrameChoice::Number(3)), None)
            .unwrap_err()
            .contains("1 to 2")
    );
    assert_eq!(count(None, Some("load")), Ok(7));
    assert!(
        count(None, Some("lode"))
            .unwrap_err()
            .contains("it has load")
    );
    assert!(
        findings(&profile).culprits.is_empty(),
        "one smooth frame is no measure"
    );
}
