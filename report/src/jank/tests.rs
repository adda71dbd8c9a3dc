//! Simulated programs, whose true culprits and excesses are known.

use frameperf_frames::{Frame, Section, Who, Work};

use super::Jank;
use crate::profile::{Id, Profile, Sample, Samples};
use crate::views::fixture::Fixture;
use crate::{FrameChoice, Selected, Selection};

const BUDGET: f64 = 1000.0 / 60.0;
const PERIOD: f64 = 1.0;
const STEADY: &str = "main;update;physics";
const PLANTED: &str = "main;update;load;decode";
const THREADS: [&str; 4] = ["app", "RenderThread", "Thread-2", "Thread-3"];

fn ns(ms: f64) -> u64 {
    ((ms + 1000.0) * 1e6) as u64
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
                time: ns(time),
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
            start: ns(start),
            end: ns(end),
        });
        frames.push(Frame {
            number: frames.len() as u32 + 1,
            start: ns(start),
            end: ns(end),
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
        self.fixture.profile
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
        it.frame(start, time, &[(Who::Tid(10), start, time)]);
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

fn jank(profile: &Profile) -> Jank<'_> {
    Jank::of(&Selected::all(profile)).unwrap()
}

fn names<'a>(profile: &'a Profile, culprits: &[super::Culprit]) -> Vec<&'a str> {
    culprits
        .iter()
        .map(|it| profile.functions[it.function].name())
        .collect()
}

#[test]
fn intervals_cover_the_truth() {
    let covers = |&seed: &u64| {
        let profile = marked(seed, &[PLANTED]);
        let culprits = jank(&profile).culprits();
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
        let jank = jank(&profile);
        assert!(jank.janky_frames().len() >= 14);
        let mut named = jank.culprits();
        named.extend(
            jank.janky_frames()
                .flat_map(|frame| jank.culprits_of(frame)),
        );
        assert_eq!(names(&profile, &named), [""; 0], "trial {trial}");
    }
}

#[test]
fn threads_and_lags_are_found_from_presents() {
    for seed in 0..10 {
        let profile = pipelined(seed, true);
        let jank = jank(&profile);
        let found: Vec<_> = jank
            .threads()
            .iter()
            .map(|it| &profile.threads[it.thread].name)
            .collect();
        assert_eq!(found, ["RenderThread", "Thread-2"]);
        assert!(
            jank.threads()[1]
                .lag
                .is_some_and(|lag| (1.5..=2.25).contains(&lag))
        );
        assert_eq!(names(&profile, &jank.culprits()), ["decode"]);
        for frame in jank.janky_frames() {
            assert_eq!(names(&profile, &jank.culprits_of(frame)), ["decode"]);
        }
    }
}

#[test]
fn chosen_threads_replace_the_inferred_ones() {
    let profile = pipelined(1, true);
    for (choice, expected) in [
        ("12@2", &["decode"][..]),
        ("Thread-2", &["decode"]),
        ("Thread-3", &[]),
    ] {
        let frame_threads = vec![choice.parse().unwrap()];
        let selected = profile.select(&Selection {
            frame_threads,
            ..Selection::default()
        });
        let culprits = Jank::of(&selected.unwrap()).unwrap().culprits();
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
            &["decode"],
        ),
        (&[STEADY], &["physics"]),
    ] {
        let profile = marked(7, planted);
        let mut named = names(&profile, &jank(&profile).culprits());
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
            pid: 10,
            tid: 12,
            start: ns(start),
            end: ns(end),
            is_unfinished: false,
        })
        .into();
    let count = |frames, section: Option<&str>| {
        let sections = section.map(str::to_owned).into_iter().collect();
        let selected = profile.select(&Selection {
            frames,
            sections,
            ..Selection::default()
        });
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
        jank(&profile).culprits().is_empty(),
        "one smooth frame is no measure"
    );
}
