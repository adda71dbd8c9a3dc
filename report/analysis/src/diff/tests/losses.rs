//! What a recording lacks is neither a saving nor a cover for a regression.

use frameperf_fixture::Fixture;
use frameperf_frames::{Gap, MarkedFrame, Source};
use frameperf_profile::{Completeness, Sample, Samples, Thinning};

use super::{PERIOD, compare, figures, function, program, run_of, section, spend, verdict};
use crate::diff::Verdict::{Doubtful, Failed, Passed};
use crate::diff::{Diff, Found, Per};

/// The milliseconds that were recorded of two functions, and those that were lost.
fn losing(shade: u64, rest: u64, lost: u64) -> Fixture {
    let mut fixture = program(&[("main;draw;shade", shade), ("main;rest", rest)]);
    fixture.profile.losses.samples = 4 * lost;
    fixture
}

fn rewrite(fixture: &mut Fixture, change: impl Fn(usize, Sample) -> Option<Sample>) {
    let mut samples = Samples::default();
    let old = fixture.profile.samples.iter().enumerate();
    old.filter_map(|(index, sample)| change(index, sample))
        .for_each(|it| samples.push(it));
    fixture.profile.samples = samples;
}

#[test]
fn equal_builds_are_equal_whichever_side_and_function_lost_samples() {
    let whole = losing(3000, 7000, 0);
    for lossy in [
        losing(2880, 6720, 400),
        losing(2600, 7000, 400),
        losing(3000, 6600, 400),
    ] {
        for diff in [compare(&whole, &lossy), compare(&lossy, &whole)] {
            assert_eq!(figures(diff.total), (10_000.0, 10_000.0, Found::Noise));
            assert!(!diff.has_changes() && diff.notes[0].contains("4.0%"));
            for gate in [
                "1%",
                "function:shade=2%",
                "function:draw=2%",
                "function:rest=2%",
            ] {
                assert_eq!(verdict(&diff, gate), Passed, "{gate}");
            }
        }
    }
}

#[test]
fn loss_after_hides_no_regression() {
    let before = losing(3000, 7000, 0);
    // `shade` takes 3,600 ms. The loss is even, and then all of its growth.
    let even = compare(&before, &losing(3420, 6650, 530));
    assert_eq!(
        figures(function(&even, "shade").own),
        (3000.0, 3600.0, Found::More)
    );
    let hidden = compare(&before, &losing(3000, 7000, 600));
    for (diff, expected) in [(even, Failed), (hidden, Doubtful)] {
        assert_eq!(figures(diff.total), (10_000.0, 10_600.0, Found::More));
        assert_eq!(verdict(&diff, "3%"), Failed);
        assert_eq!(verdict(&diff, "function:shade=10%"), expected);
    }
}

#[test]
fn throttling_leaves_in_doubt_only_what_it_can_have_cost() {
    let throttled = |rest: u64, times: u64| {
        let mut fixture = losing(300, rest, 0);
        fixture.profile.losses.throttles = times;
        fixture
    };
    let whole = losing(300, 700, 0);
    for (before, after, expected) in [
        (&whole, &throttled(696, 1), Passed),
        (&throttled(696, 1), &whole, Passed),
        (&throttled(400, 75), &whole, Doubtful),
        (&whole, &throttled(700, 75), Doubtful),
        (&whole, &throttled(1000, 75), Failed),
    ] {
        let diff = compare(before, after);
        assert_eq!(verdict(&diff, "5%"), expected);
        assert_eq!(diff.has_changes(), expected == Failed);
    }
}

#[test]
fn cut_stacks_take_nothing_from_their_callers() {
    let cut = |shade: u64, cut: u64| {
        let mut fixture = program(&[
            ("shade", cut),
            ("main;draw;shade", shade),
            ("main;rest", 700),
        ]);
        rewrite(&mut fixture, |index, mut sample| {
            if index < 4 * cut as usize {
                sample.completeness = Completeness::Cut;
            }
            Some(sample)
        });
        fixture
    };
    for diff in [
        compare(&cut(300, 0), &cut(100, 200)),
        compare(&cut(100, 200), &cut(300, 0)),
    ] {
        assert!(!diff.has_changes());
        assert!(diff.paths(0.0).iter().all(|path| !path.change.is_real()));
        assert_eq!(verdict(&diff, "function:draw=5%"), Passed);
    }
    assert_eq!(
        verdict(&compare(&cut(300, 0), &cut(300, 200)), "function:draw=5%"),
        Doubtful
    );
    // Stacks that are cut in both builds cost no power.
    assert_eq!(
        verdict(&compare(&cut(100, 200), &cut(180, 200)), "function:draw=5%"),
        Failed
    );
}

/// 600 marked frames, each one section of `ms`. Those from the 200th on go unseen for a while.
fn missing_frames(ms: u64, unseen: usize) -> (Fixture, Gap) {
    let (mut fixture, mut gap) = (Fixture::new(), Gap::default());
    fixture.profile.timeline.source = Source::Markers;
    for number in 0..600 {
        let start = fixture.now();
        spend(&mut fixture, "main;draw", ms);
        if (200..200 + unseen).contains(&number) {
            gap.end = fixture.now().0;
            gap.start = gap.end - unseen as u64 * 4 * ms * PERIOD;
        } else {
            fixture.frame(start, fixture.now(), false);
            fixture
                .profile
                .capture
                .marked_frames
                .push(MarkedFrame::default());
            section(&mut fixture, "update", start);
        }
    }
    (fixture, gap)
}

#[test]
fn frames_that_went_unseen_still_divide() {
    let tell: [fn(&mut Fixture, Gap); 3] = [
        |fixture, _| fixture.profile.timeline.lost_frames = 115,
        |fixture, gap| {
            fixture.profile.timeline.gaps = 1;
            fixture.profile.capture.gaps.push(gap);
        },
        |fixture, _| fixture.profile.capture.overflowed_markers = 4 * 115,
    ];
    let whole = |ms| [run_of(&missing_frames(ms, 0).0)];
    for tell in tell {
        let (mut fixture, gap) = missing_frames(4, 115);
        tell(&mut fixture, gap);
        let lossy = [run_of(&fixture)];
        let diff = Diff::new(&whole(4), &lossy, Some(Per::Frame)).unwrap();
        assert!((diff.total.after - 4.0).abs() < 0.01, "{:?}", diff.total);
        assert_eq!(verdict(&diff, "2%"), Passed);
        let diff = Diff::new(&lossy, &whole(5), Some(Per::Frame)).unwrap();
        assert_eq!(verdict(&diff, "10%"), Failed);
    }
}

#[test]
fn sections_make_up_for_lost_markers() {
    let (mut whole, mut lossy) = (missing_frames(4, 0).0, missing_frames(4, 115).0);
    lossy.profile.capture.overflowed_markers = 4 * 115;
    let diff = compare(&lossy, &whole);
    assert_eq!(
        figures(diff.sections[0].time),
        (2400.0, 2400.0, Found::Noise)
    );
    let start = whole.now() - 40 * PERIOD;
    section(&mut whole, "save", start);
    assert_eq!(
        verdict(&compare(&whole, &lossy), "section:save=1ms"),
        Doubtful
    );
}

#[test]
fn a_gap_that_its_frames_do_not_fill_may_hide_a_freeze() {
    let (mut lossy, gap) = missing_frames(4, 115);
    lossy.profile.capture.gaps.push(gap);
    lossy.profile.timeline.gaps = 1;
    for (lost, expected) in [(115, Passed), (10, Doubtful)] {
        lossy.profile.timeline.lost_frames = lost;
        let diff = compare(&missing_frames(4, 0).0, &lossy);
        assert_eq!(verdict(&diff, "longest=100ms"), expected);
    }
}

/// 2,000 frames, of which 1 in 50 also saves. As `--keep` would, keeps one in 100 from `first` on.
fn keeping(draw: u64, first: Option<usize>) -> Fixture {
    let (mut fixture, mut kept) = (Fixture::new(), Vec::new());
    for number in 0..2000 {
        let start = fixture.now();
        spend(&mut fixture, "main;draw", draw);
        spend(
            &mut fixture,
            "main;save",
            if number % 501 < 10 { 8 } else { 0 },
        );
        fixture.frame(start, fixture.now(), false);
        if first == Some(number % 100) {
            kept.push([start.0, fixture.now().0, 100]);
        }
    }
    if first.is_some() {
        let taken = fixture.profile.samples.len();
        rewrite(&mut fixture, |_, sample| {
            let is_kept = kept
                .iter()
                .any(|it| (it[0]..it[1]).contains(&sample.time.0));
            let weight = 100 * sample.weight;
            is_kept.then_some(Sample { weight, ..sample })
        });
        let left_out = taken - fixture.profile.samples.len();
        fixture.profile.thinning = Thinning::of_kept(kept, left_out as u64);
    }
    fixture
}

#[test]
fn which_frames_were_kept_is_no_change() {
    // The kept frames hold one save, which stands for 100, or none.
    let [all, one, none] = [None, Some(0), Some(50)].map(|first| keeping(4, first));
    for (before, after) in [(&none, &one), (&none, &all), (&all, &one)] {
        let diff = compare(before, after);
        assert!(!diff.has_changes(), "{:?}", diff.functions);
        assert!(diff.notes.is_empty(), "{:?}", diff.notes);
        assert_ne!(verdict(&diff, "function:save=5%"), Failed);
    }
    assert_eq!(
        verdict(&compare(&none, &keeping(6, Some(50))), "10%"),
        Failed
    );
}
