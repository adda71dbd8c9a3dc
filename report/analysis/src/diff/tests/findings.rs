//! Findings are matched across builds, and chance is not called a change.

use frameperf_fixture::Fixture;

use super::trials::Random;
use super::{compare, run_of, series, spend, verdict};
use crate::diff::{Diff, Found, Run, Verdict};

/// 200 frames of 2 ms. `extra` says in which function a frame spends 12 ms more, and is then late.
fn game<'a>(mut extra: impl FnMut(u32) -> Option<&'a str>) -> Fixture {
    let mut fixture = Fixture::new();
    for number in 1..=200 {
        let (start, extra) = (fixture.now(), extra(number));
        spend(&mut fixture, "main;steady", 2);
        extra.inspect(|name| spend(&mut fixture, &format!("main;{name}"), 12));
        fixture.frame(start, fixture.now(), extra.is_some());
    }
    fixture
}

fn every(nth: u32, function: &str) -> Fixture {
    game(|number| (number % nth == 3).then_some(function))
}

fn found(diff: &Diff) -> Vec<(&str, [f64; 2], Found)> {
    let named = diff.findings.iter();
    let rows = named.filter_map(|it| Some((it.function.as_deref()?, it.frames, it.late.found)));
    let mut rows = Vec::from_iter(rows);
    rows.sort_by_key(|it| it.0);
    rows
}

#[test]
fn a_cause_is_new_or_gone_and_a_clone_is_its_function() {
    let with = |steady, other| {
        game(|number| match number % 10 {
            3 => Some(steady),
            8 => Some(other),
            _ => None,
        })
    };
    let diff = compare(&with("decode", "sort"), &with("decode.isra.0", "save"));
    assert_eq!(
        found(&diff),
        [
            ("decode", [20.0, 20.0], Found::Noise),
            ("save", [0.0, 20.0], Found::More),
            ("sort", [20.0, 0.0], Found::Less),
        ]
    );
    assert!(!diff.late.unwrap().is_real());
    assert_eq!(verdict(&diff, "late=10%"), Verdict::Passed);
    let first = compare(&game(|_| None), &every(10, "save"));
    assert_eq!(verdict(&first, "late=50ms"), Verdict::Failed);
}

#[test]
fn a_few_hitches_more_need_several_runs() {
    let [rare, often] = [40, 20].map(|nth| series(|_| every(nth, "save")));
    for (runs, expected) in [(1, Found::Noise), (2, Found::Noise), (5, Found::More)] {
        let diff = Diff::new(&rare[..runs], &often[..runs], None).unwrap();
        assert_eq!(found(&diff), [("save", [5.0, 10.0], expected)], "{runs}");
    }
}

#[test]
fn late_time_that_only_lost_its_name_is_not_gone() {
    let mut unexplained = every(10, "save");
    let frames = unexplained.profile.timeline.frames.iter_mut();
    frames.for_each(|frame| frame.is_damaged = frame.is_janky);
    let profile = &mut unexplained.profile;
    let is_lost = |time| {
        (profile.timeline.frames.iter())
            .any(|it| it.is_damaged && (it.start..it.end).contains(&time))
    };
    let kept = Vec::from_iter(profile.samples.iter().filter(|it| !is_lost(it.time)));
    profile.samples = Default::default();
    kept.into_iter().for_each(|it| profile.samples.push(it));
    let diff = compare(&every(10, "save"), &unexplained);
    assert_eq!(found(&diff), [("save", [20.0, 0.0], Found::Noise)]);
    assert!(diff.findings.iter().all(|it| !it.late.is_real()));
}

/// Runs of one build, in which three causes make about 1, 4 and 10 frames late.
#[test]
fn equal_builds_with_random_hitches_rarely_have_a_changed_finding() {
    let mut random = Random(2026);
    let mut draw = |_| {
        run_of(&game(|_| match random.uniform() {
            ..0.005 => Some("save"),
            ..0.025 => Some("sort"),
            ..0.075 => Some("decode"),
            _ => None,
        }))
    };
    let pool: Vec<Run> = (0..600).map(&mut draw).collect();
    for runs in [1, 2, 3, 5] {
        let trials = pool.chunks(2 * runs);
        let count = trials.len();
        let alarms = trials.filter(|both| {
            let diff = Diff::new(&both[..runs], &both[runs..], None).unwrap();
            let mut changes = diff.findings.iter().map(|it| it.late).chain(diff.late);
            changes.any(|it| it.is_real())
        });
        let alarms = alarms.count();
        println!("{runs} runs a side: {alarms} of {count}");
        assert!(alarms <= count / 50, "{runs}");
    }
}
