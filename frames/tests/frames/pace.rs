//! Games' frames, judged by a stated budget or by their own pace.

use frameperf_frames::{Capture, FrameStats, Gap, Layer, MarkedFrame, Timeline};

use crate::{MS, judge};

const START: u64 = 100_000 * MS;
const SIXTY_HZ: u64 = 16_666_667;

/// Runs of (frames, what each takes), one after another.
fn runs(runs: &[(usize, u64)]) -> Vec<u64> {
    runs.iter().flat_map(|&(n, it)| vec![it; n]).collect()
}

/// Up to `reach` nanoseconds either way, without a pattern.
fn jitter(index: u64, reach: u64) -> i64 {
    let mixed = (index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32;
    (mixed % (2 * reach + 1)) as i64 - reach as i64
}

fn jittered(frames: u64, period: u64, reach: u64) -> Vec<u64> {
    let interval = |index| period.saturating_add_signed(jitter(index, reach));
    (0..frames).map(interval).collect()
}

/// Presents on a 120 Hz panel, so many refreshes apart.
fn presented(refreshes: &[(usize, u64)]) -> Timeline {
    let mut layer = Layer {
        refresh_period: 8_333_333,
        presents: vec![START],
        ..Layer::default()
    };
    let mut vsync = START;
    for (refreshes, index) in runs(refreshes).into_iter().zip(0..) {
        vsync += refreshes * layer.refresh_period;
        (layer.presents).push(vsync.saturating_add_signed(jitter(index, 20_000)));
    }
    judge(&Capture {
        layers: vec![layer],
        ..Capture::default()
    })
}

/// Frames that start `intervals` apart. `work` gives a frame's length from its interval.
fn marked(budget: u64, intervals: &[u64], work: impl Fn(u64) -> u64) -> Timeline {
    let mut next = START;
    let frame = |&interval: &u64| {
        let start = next;
        next += interval;
        MarkedFrame {
            start,
            end: start + work(interval),
            budget,
            ..MarkedFrame::default()
        }
    };
    judge(&Capture {
        marked_frames: intervals.iter().map(frame).collect(),
        ..Capture::default()
    })
}

fn back_to_back(budget: u64, intervals: &[u64]) -> Timeline {
    marked(budget, intervals, |interval| interval)
}

fn janky(timeline: &Timeline) -> Vec<u32> {
    let janky = timeline.frames.iter().filter(|it| it.is_janky);
    janky.map(|it| it.number).collect()
}

#[test]
fn presents_are_judged_by_the_games_own_pace() {
    assert_eq!(janky(&presented(&[(100, 4)])), []);
    assert_eq!(janky(&presented(&[(50, 4), (1, 5), (50, 4)])), [51]);
    assert_eq!(janky(&presented(&[(200, 1), (200, 2)])), []);
    let hitches = [(50, 1), (1, 2), (9, 1), (1, 2), (9, 1), (1, 3), (9, 1)];
    assert_eq!(janky(&presented(&hitches)), [71]);
}

#[test]
fn a_slowdown_is_janky_however_long_it_lasts() {
    for frames in [5, 23, 24, 40, 400] {
        let slow = Vec::from_iter(101..101 + frames as u32);
        assert_eq!(janky(&presented(&[(100, 2), (frames, 4), (50, 2)])), slow);
        let collapse = runs(&[(100, SIXTY_HZ), (frames, 200 * MS)]);
        assert_eq!(janky(&back_to_back(0, &collapse)), slow);
        assert_eq!(janky(&marked(0, &collapse, |it| it - 10 * MS)), slow);
    }
}

#[test]
fn a_frame_may_take_its_budget_and_half_more_if_it_includes_its_wait() {
    for (budget, wait, limit) in [
        (8 * MS, 19 * MS, 8 * MS),
        (0, 19 * MS, 20 * MS),
        (20 * MS, 0, 30 * MS),
        (0, 0, 30 * MS),
    ] {
        for (last, expected) in [(limit, vec![]), (limit + 1, vec![10])] {
            let intervals = runs(&[(9, 20 * MS), (1, last + wait)]);
            let timeline = marked(budget, &intervals, |it| it - wait);
            assert_eq!(janky(&timeline), expected, "{budget} {wait} {last}");
        }
    }
}

#[test]
fn a_game_that_falls_behind_its_budget_grows_janky_by_degrees() {
    let janky_at = |period_us: u64| {
        let mut intervals = jittered(300, period_us * 1000, 50_000);
        (intervals.iter_mut().skip(15).step_by(30)).for_each(|it| *it = 42 * MS);
        janky(&back_to_back(SIXTY_HZ, &intervals)).len()
    };
    let periods = [12_000, 16_000, 16_667, 17_000, 17_300, 18_000, 22_000];
    assert_eq!(periods.map(janky_at), [10, 10, 10, 10, 10, 10, 300]);
    let counts = Vec::from_iter((12_000..26_000).step_by(100).map(janky_at));
    let largest_step = counts.windows(2).map(|it| it[0].abs_diff(it[1])).max();
    assert!(largest_step <= Some(20), "{counts:?}");
}

#[test]
fn the_inferred_pace_is_the_cap_whatever_the_limiter() {
    for cap in [2 * SIXTY_HZ, SIXTY_HZ, SIXTY_HZ / 2] {
        let alternating = [cap * 72 / 100, cap * 128 / 100].repeat(300);
        let after_a_burst = runs(&[(100, MS), (600, cap)]);
        for mut intervals in [alternating, jittered(6000, cap, cap / 5), after_a_burst] {
            intervals[300] = 100 * MS;
            let timeline = back_to_back(0, &intervals);
            let budget = timeline.statistics().budget;
            assert!(budget.abs_diff(cap) < cap / 100, "{budget} for {cap}");
            let later = janky(&timeline).into_iter().filter(|&it| it > 120);
            assert_eq!(Vec::from_iter(later), [301], "{cap}");
        }
    }
}

#[test]
fn an_uncapped_game_is_janky_only_below_sixty_frames_a_second() {
    let mut intervals = [jittered(1500, 2 * MS, 0), jittered(400, 7 * MS, 2 * MS)].concat();
    (intervals[700], intervals[1700]) = (16 * MS, 40 * MS);
    assert_eq!(janky(&back_to_back(0, &intervals)), [1701]);
    assert_eq!(janky(&back_to_back(10 * MS, &intervals)), [701, 1701]);
}

#[test]
fn a_pause_between_presents_is_a_janky_frame() {
    let timeline = presented(&[(50, 2), (1, 59), (9, 2), (1, 61), (9, 2)]);
    assert_eq!(janky(&timeline), [51, 61]);
    let pauses = timeline.frames.iter().filter(|it| it.is_pause);
    assert!(pauses.map(|it| it.number).eq([61]));
    assert_eq!(timeline.statistics().percentiles[&99], 500);
    assert_eq!(janky(&presented(&[(50, 120)])).len(), 50);
}

/// The average and the 1% low, to a tenth.
fn rates(timeline: &Timeline) -> [f64; 2] {
    let rate = timeline.statistics().rate.unwrap();
    [rate.average_fps, rate.low_fps].map(|it| (it * 10.0).round() / 10.0)
}

#[test]
fn percentiles_are_of_frame_times_and_rates_of_their_intervals() {
    let slow = [(8, 31 * MS), (1, 52 * MS), (1, 100 * MS)];
    let intervals = [runs(&slow), runs(&[(190, 20 * MS)])].concat();
    let timeline = marked(0, &intervals, |it| it - 16_500_000);
    let exact = timeline.statistics().exact_percentiles.into_values();
    assert!(exact.eq([3_500_000, 3_500_000, 14_500_000, 35_500_000]));
    // 200 frames in 4.2 s, and the slowest two in 152 ms.
    assert_eq!(rates(&timeline), [47.6, 13.2]);
    assert_eq!(rates(&presented(&[(99, 2), (1, 42)])), [50.0, 2.9]);
}

#[test]
fn rests_and_unseen_frames_do_not_lower_the_rate() {
    let starts = || (0..50).chain(300..350).map(|it| START + it * 10 * MS);
    let row = |start| FrameStats {
        interval: 10 * MS,
        intended_vsync: start,
        completed: start + 3 * MS,
        ..FrameStats::default()
    };
    let views = Capture {
        rows: starts().map(row).collect(),
        ..Capture::default()
    };
    assert_eq!(rates(&judge(&views)), [100.0, 100.0]);
    let frame = |start| MarkedFrame {
        start,
        end: start + 3 * MS,
        ..MarkedFrame::default()
    };
    let mut game = Capture {
        marked_frames: starts().map(frame).collect(),
        ..Capture::default()
    };
    assert_eq!(rates(&judge(&game)), [28.6, 0.4]);
    let (start, end) = (START + 500 * MS, START + 3000 * MS);
    game.gaps.push(Gap { start, end });
    assert_eq!(rates(&judge(&game)), [100.0, 100.0]);
}
