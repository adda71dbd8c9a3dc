use frameperf_fixture::Fixture;
use frameperf_frames::Target;
use frameperf_profile::{Frame, Pid};

use super::*;
use crate::answer::FindingKind::{self, Freeze, Hitch, Slowdown, TooSlow};

const SIXTY_HZ: Option<Target> = Some(Target::Stated(16_666_667));

/// Frames that follow each other, from their milliseconds.
fn run(target: Option<Target>, lengths: impl IntoIterator<Item = f64>) -> Profile {
    let (mut profile, mut start) = (Fixture::new().profile, Time(1_000_000_000));
    for (ms, number) in lengths.into_iter().zip(1..) {
        let end = start + (ms * 1e6) as u64;
        profile.timeline.frames.push(Frame {
            number,
            pid: Some(Pid(10)),
            start,
            end,
            target,
            ..Frame::default()
        });
        start = end;
    }
    profile
}

/// For each kind, its frames and their late milliseconds.
fn late(profile: &Profile) -> Vec<(FindingKind, usize, f64)> {
    let mut kinds: BTreeMap<FindingKind, (usize, f64)> = BTreeMap::new();
    for episode in Lateness::of(profile).episodes {
        for (_, late) in episode.frames.iter().filter(|it| it.1 > 0.0) {
            let (count, time) = kinds.entry(episode.kind).or_default();
            (*count, *time) = (*count + 1, *time + late / 1e6);
        }
    }
    kinds
        .into_iter()
        .map(|(kind, it)| (kind, it.0, it.1.round()))
        .collect()
}

fn every(period: usize, usual: f64, long: f64) -> impl Iterator<Item = f64> {
    (1..=300).map(move |it| {
        if it % period == period / 2 {
            long
        } else {
            usual
        }
    })
}

#[test]
fn a_limiter_that_is_a_little_slow_changes_nothing() {
    for usual in [16.7, 17.0, 17.3] {
        assert_eq!(
            late(&run(SIXTY_HZ, every(30, usual, usual + 25.0))),
            [(Hitch, 10, 250.0)]
        );
    }
}

#[test]
fn a_game_over_budget_keeps_its_hitches() {
    let profile = run(SIXTY_HZ, every(30, 26.666_667, 126.666_667));
    assert_eq!(
        late(&profile),
        [(Hitch, 10, 1000.0), (TooSlow, 300, 3000.0)]
    );
}

#[test]
fn a_fall_in_pace_is_a_slowdown_however_long_it_lasts() {
    for slow_frames in [40, 100, 2000] {
        let lengths = [[16.0].repeat(200), [200.0].repeat(slow_frames)].concat();
        assert_eq!(
            late(&run(None, lengths)),
            [(Slowdown, slow_frames, 184.0 * slow_frames as f64)]
        );
    }
}

#[test]
fn a_heavier_scene_that_keeps_sixty_frames_a_second_is_not_late() {
    let lengths = [
        [2.0].repeat(1500),
        [7.0].repeat(200),
        vec![47.0],
        [7.0].repeat(200),
    ]
    .concat();
    assert_eq!(late(&run(None, lengths)), [(Hitch, 1, 40.0)]);
}

#[test]
fn a_short_fast_stretch_is_enough_to_compare_with() {
    for fast_frames in [22, 30, 33, 35] {
        let lengths = [[16.0].repeat(fast_frames), [30.0].repeat(120)].concat();
        assert_eq!(
            late(&run(None, lengths)),
            [(Slowdown, 120, 14.0 * 120.0)],
            "{fast_frames}"
        );
    }
}

#[test]
fn every_second_frame_can_be_a_hitch() {
    assert_eq!(
        late(&run(None, every(2, 16.0, 46.0))),
        [(Hitch, 150, 4500.0)]
    );
}

#[test]
fn half_a_second_is_a_freeze() {
    assert_eq!(
        late(&run(None, every(100, 16.0, 616.0))),
        [(Freeze, 3, 1800.0)]
    );
}

#[test]
fn the_long_frames_with_which_a_program_begins_are_no_hitches() {
    let mut profile = run(
        None,
        [900.0, 16.0, 80.0]
            .into_iter()
            .chain(every(100, 16.0, 46.0)),
    );
    assert_eq!(late(&profile), [(Freeze, 1, 884.0), (Hitch, 4, 154.0)]);
    profile.launches.push((Pid(10), Time(0)));
    assert_eq!(late(&profile), [(Hitch, 3, 90.0)]);
    assert_eq!(Lateness::of(&profile).start_up.len(), 2);
}

#[test]
fn no_small_change_of_a_frame_time_flips_the_late_time() {
    type Shape = fn(f64) -> Vec<f64>;
    let shapes: [(Shape, f64); 3] = [
        (|ms| every(30, 16.7, ms).collect(), 10.0),
        (|ms| vec![ms; 300], 300.0),
        (|ms| [vec![16.7; 200], vec![ms; 100]].concat(), 100.0),
    ];
    for (shape, frames) in shapes {
        for target in [SIXTY_HZ, None] {
            let total = |step: u32| {
                late(&run(target, shape(16.0 + f64::from(step) / 10.0)))
                    .iter()
                    .map(|it| it.2)
                    .sum()
            };
            let totals: Vec<f64> = (0..200).map(total).collect();
            // A tenth of a millisecond in each frame may count up to five times.
            let jump = totals
                .windows(2)
                .map(|it| (it[1] - it[0]).abs())
                .fold(0.0, f64::max);
            assert!(jump <= frames / 2.0 + 1.0, "{jump} in {totals:?}");
        }
    }
}
