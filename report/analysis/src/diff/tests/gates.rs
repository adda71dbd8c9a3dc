//! Each kind of gate passes, is in doubt and fails.

use frameperf_fixture::Fixture;

use super::{PERIOD, compare, frames_of, program, run_of, section, series, spend, verdict};
use crate::diff::Verdict::{Doubtful, Failed, Passed};
use crate::diff::{Diff, Gate};

/// 600 frames of 3 ms, of which `count` take `ms`, spread out.
fn hitching(count: usize, ms: f64) -> Fixture {
    let is_slow = |number: usize| number * count / 600 != (number + 1) * count / 600;
    frames_of((0..600).map(|number| if is_slow(number) { ms } else { 3.0 }))
}

fn with_section(name: &str, ms: u64) -> Fixture {
    let mut fixture = program(&[("main", 10)]);
    let start = fixture.now();
    spend(&mut fixture, "main;load", ms);
    section(&mut fixture, name, start);
    fixture
}

#[test]
fn totals_and_functions() {
    let before = program(&[("main;=a", 100), ("main;b", 1900), ("main;c", 10)]);
    let after = program(&[("main;=a", 160), ("main;b", 1900), ("main;c", 12)]);
    let diff = compare(&before, &after);
    assert!(!diff.total.is_real());
    for (gate, expected) in [
        ("2%", Failed),
        ("4", Passed),
        ("total=61ms", Failed),
        ("function:=a=50%", Failed),
        ("function:=a=70ms", Passed),
        ("function:c=10%", Doubtful),
    ] {
        assert_eq!(verdict(&diff, gate), expected, "{gate}");
    }
    assert_eq!(verdict(&compare(&after, &before), "0"), Passed);
    let renamed = program(&[("main;=a", 100), ("main;z", 1910), ("main;c", 10)]);
    assert_eq!(verdict(&compare(&before, &renamed), "0"), Doubtful);
}

#[test]
fn a_gate_that_is_misspelt_or_has_no_subject_is_an_error() {
    let diff = compare(&program(&[("main", 10)]), &program(&[("main", 10)]));
    for absent in ["function:typo=1%", "section:startup=1%", "p99=1ms"] {
        assert!(
            absent.parse::<Gate>().unwrap().check(&diff).is_err(),
            "{absent}"
        );
    }
    for bad in ["", "-1", "nan", "inf", "5s", "p42=1", "janky=2ms"] {
        assert!(bad.parse::<Gate>().is_err(), "{bad}");
    }
}

#[test]
fn a_new_function() {
    let before = program(&[("main;draw", 2000)]);
    for (ms, gate, expected) in [
        (1, "function:new=2ms", Passed),
        (1, "function:new=5%", Doubtful),
        (3, "function:new=5%", Failed),
        (3, "function:new=1ms", Failed),
    ] {
        let after = program(&[("main;draw", 2000), ("main;new", ms)]);
        assert_eq!(
            verdict(&compare(&before, &after), gate),
            expected,
            "{ms} {gate}"
        );
    }
}

#[test]
fn one_long_wait_among_the_samples() {
    let waiting = |ms: u64| {
        let mut fixture = program(&[("main", 100)]);
        fixture.add("main;wait", ms * 4 * PERIOD);
        fixture.profile.events[frameperf_profile::Id::new(0)].includes_off_cpu = true;
        fixture
    };
    for (ms, expected) in [(105, Passed), (122, Doubtful), (3000, Failed)] {
        let diff = compare(&waiting(100), &waiting(ms));
        for gate in ["20ms", "function:wait=20ms"] {
            assert_eq!(verdict(&diff, gate), expected, "{ms} {gate}");
        }
    }
}

#[test]
fn a_section_that_runs_once() {
    let before = with_section("startup", 200);
    for (ms, expected) in [(215, Passed), (230, Doubtful), (300, Failed)] {
        let diff = compare(&before, &with_section("startup", ms));
        assert_eq!(verdict(&diff, "section:startup=20ms"), expected, "{ms}");
    }
}

#[test]
fn a_new_section_even_if_it_is_the_first() {
    for before in [with_section("other", 10), program(&[("main", 10)])] {
        for (ms, expected) in [(15, Passed), (30, Doubtful), (300, Failed)] {
            let diff = compare(&before, &with_section("new", ms));
            assert_eq!(verdict(&diff, "section:new=20ms"), expected, "{ms}");
        }
        let diff = compare(&before, &with_section("new", 300));
        assert_eq!(verdict(&diff, "section:new=5%"), Failed);
    }
}

#[test]
fn an_unfinished_section_is_only_a_lower_bound() {
    let open = |ms| {
        let mut fixture = with_section("startup", ms);
        fixture.profile.timeline.sections[0].is_unfinished = true;
        fixture
    };
    let closed = with_section("startup", 200);
    for (before, after, expected) in [
        (&closed, &open(100), Doubtful),
        (&closed, &open(900), Failed),
        (&open(50), &closed, Doubtful),
        (&open(200), &open(200), Passed),
    ] {
        assert_eq!(
            verdict(&compare(before, after), "section:startup=20ms"),
            expected
        );
    }
}

#[test]
fn frame_figures_with_one_run_a_side() {
    let before = hitching(0, 0.0);
    // Each with the slow frames that pass it, leave it in doubt and fail it.
    for (gate, cases) in [
        ("longest=100ms", [(1, 90.0), (1, 150.0), (1, 2914.0)]),
        ("mean=10%", [(1, 90.0), (1, 300.0), (1, 2914.0)]),
        ("p50=5%", [(200, 9.0), (600, 3.2), (400, 9.0)]),
        ("p90=5%", [(50, 9.0), (100, 3.2), (70, 9.0)]),
        ("p95=5%", [(25, 9.0), (100, 3.2), (35, 9.0)]),
        ("p99=5%", [(5, 900.0), (100, 3.2), (7, 900.0)]),
        ("janky=0.2pt", [(1, 30.0), (3, 30.0), (8, 30.0)]),
        ("janky=50%", [(0, 30.0), (1, 30.0), (8, 30.0)]),
    ] {
        let found = cases.map(|(count, ms)| verdict(&compare(&before, &hitching(count, ms)), gate));
        assert_eq!(found, [Passed, Doubtful, Failed], "{gate}");
    }
}

#[test]
fn one_slow_frame_before_does_not_excuse_slower_ones() {
    let diff = compare(&hitching(1, 500.0), &hitching(1, 900.0));
    assert_eq!(verdict(&diff, "longest=100ms"), Failed);
    let mut after = hitching(300, 100.0);
    let first = &mut after.profile.timeline.frames[0];
    first.start = first.end - 500_000_000;
    assert_eq!(
        verdict(&compare(&hitching(1, 500.0), &after), "p99=5ms"),
        Failed
    );
}

#[test]
fn a_freeze_fails_with_any_number_of_runs_unless_the_old_build_froze_too() {
    let freezing_in = |runs: u64| series(move |run| hitching(usize::from(run < runs), 2914.0));
    let longest = |before: &[_], after: &[_]| {
        verdict(&Diff::new(before, after, None).unwrap(), "longest=100ms")
    };
    let (calm, once) = (freezing_in(0), freezing_in(1));
    for (before, after) in [(2, 1), (1, 2), (2, 2), (5, 5)] {
        assert_eq!(
            longest(&calm[..before], &once[..after]),
            Failed,
            "{before} {after}"
        );
    }
    assert_eq!(longest(&once, &freezing_in(2)), Doubtful);
}

#[test]
fn a_total_that_doubled_fails_with_three_runs() {
    let [one, other, after] = [100, 110, 210].map(|ms| run_of(&program(&[("main", ms)])));
    assert_eq!(
        verdict(&Diff::new(&[one, other], &[after], None).unwrap(), "5%"),
        Failed
    );
}

#[test]
fn an_unfinished_frame_fails_or_is_in_doubt_if_it_is_the_longest() {
    for (ms, expected) in [(2.0, Passed), (50.0, Doubtful), (2914.0, Failed)] {
        let mut after = hitching(1, ms);
        after.profile.timeline.frames[599].is_unfinished = true;
        assert_eq!(
            verdict(&compare(&hitching(0, 0.0), &after), "longest=100ms"),
            expected,
            "{ms}"
        );
    }
}

#[test]
fn a_longer_budget_may_hide_jank() {
    let mut after = frames_of([12.0; 600]);
    after
        .profile
        .timeline
        .frames
        .iter_mut()
        .for_each(|frame| frame.budget *= 3);
    assert_eq!(
        verdict(&compare(&hitching(0, 0.0), &after), "janky=2pt"),
        Doubtful
    );
}

#[test]
fn so_may_one_that_held_for_a_third_of_the_run_unless_the_old_build_had_it_too() {
    let slowing = |frames: usize| {
        let mut fixture = frames_of((0..600).map(|it| if it < frames { 12.0 } else { 3.0 }));
        let slow = &mut fixture.profile.timeline.frames[..frames];
        slow.iter_mut().for_each(|frame| frame.budget *= 3);
        fixture
    };
    for (before, after, expected) in [(0, 200, Doubtful), (195, 200, Passed), (200, 0, Passed)] {
        let diff = compare(&slowing(before), &slowing(after));
        assert_eq!(verdict(&diff, "janky=2pt"), expected, "{before} {after}");
    }
}

#[test]
fn a_pause_between_presents_passes_no_gate_unless_the_app_was_idle() {
    let presents = |pauses, is_idle| {
        let mut fixture = hitching(pauses, 600.0);
        for frame in &mut fixture.profile.timeline.frames {
            frame.is_pause = frame.is_janky;
            frame.is_exempt = frame.is_pause && is_idle;
            frame.is_janky &= !is_idle;
        }
        fixture
    };
    let [none, one, idle] = [presents(0, false), presents(1, false), presents(1, true)];
    for gate in ["5%", "janky=1pt", "p99=10ms", "longest=900ms"] {
        assert_eq!(verdict(&compare(&none, &one), gate), Doubtful, "{gate}");
        assert_eq!(verdict(&compare(&one, &one), gate), Doubtful, "{gate}");
        assert_eq!(verdict(&compare(&one, &none), gate), Passed, "{gate}");
        assert_eq!(verdict(&compare(&none, &idle), gate), Passed, "{gate}");
    }
    let frozen = compare(&presents(0, false), &presents(10, false));
    assert_eq!(verdict(&frozen, "longest=50ms"), Failed);
}
