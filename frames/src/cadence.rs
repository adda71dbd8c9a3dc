//! The pace that a game keeps, and the budget that follows from it.
//!
//! The display's rate says little about it, and a plain average would move with the very frames
//! that it should expose.

use std::ops::Range;

use crate::statistics::median;
use crate::units::{MS, SECOND, SIXTY_HZ};

/// The pace is taken anew after so many frames, from the `WINDOW` frames around them.
const STEP: usize = 8;
const WINDOW: usize = 40;

/// No shorter frame is janky against an inferred budget. It lies clear of 1/60 s, around which two
/// refreshes at 120 Hz scatter.
pub const UNNOTICED: u64 = SIXTY_HZ + MS;

/// 0 up to `from`, 1 from `to` on, and a straight line between. A limit that fades in so lets no
/// small change of input flip a result.
pub fn ramp(value: f64, from: f64, to: f64) -> f64 {
    ((value - from) / (to - from).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0)
}

/// Cuts `count` frames into steps, each with the frames around it.
pub fn steps(count: usize) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
    (0..count).step_by(STEP).map(move |start| {
        let first = start.saturating_sub((WINDOW - STEP) / 2);
        let end = (first + WINDOW).min(count);
        let own = start..(start + STEP).min(count);
        (own, end.saturating_sub(WINDOW)..end)
    })
}

/// The mean of the times that are neither hitches nor the haste after one. The median will not do,
/// since some limiters alternate long and short frames.
pub fn pace(times: &[u64]) -> u64 {
    let mean_near = |centre: u64| {
        let (mut sum, mut weights) = (0.0, 0.0);
        for &time in times {
            let ratio = time as f64 / centre.max(1) as f64;
            let weight = ramp(ratio, 0.4, 0.6) - ramp(ratio, 1.6, 1.9);
            sum += weight * time as f64;
            weights += weight;
        }
        if weights > 0.0 {
            (sum / weights).round() as u64
        } else {
            centre
        }
    };
    // The median of alternating times is one of the two, from which the other is far.
    mean_near(mean_near(median(times.iter().copied()).unwrap_or(0)))
}

/// The budget of each interval between frames: the pace around it, unless that has dropped from
/// what the game showed that it can do.
pub fn budgets(intervals: &[u64]) -> Vec<u64> {
    let mut paces = Vec::with_capacity(intervals.len());
    for (own, around) in steps(intervals.len()) {
        paces.resize(own.end, pace(&intervals[around]));
    }
    let fastest = fastest_pace(intervals, &paces);
    // The fastest of many stretches is fast by luck too, so a pace within an eighth of it stands.
    let longest = |pace: u64| (fastest.saturating_mul(9) / 4).saturating_sub(pace);
    let budget = |pace: u64| pace.min(longest(pace).max(fastest));
    paces.into_iter().map(budget).collect()
}

/// The pace of the run's fastest second, of which 60 fps is all that is asked elsewhere.
fn fastest_pace(intervals: &[u64], paces: &[u64]) -> u64 {
    let timed = |(&interval, &pace): (&u64, &u64)| (pace.max(SIXTY_HZ), interval.min(pace) as f64);
    let mut frames = Vec::from_iter(intervals.iter().zip(paces).map(timed));
    frames.sort_unstable_by_key(|it| it.0);
    let second = (frames.iter().map(|it| it.1).sum::<f64>()).clamp(1.0, SECOND as f64);
    // Its first quarter is left out: a burst of empty frames at the start sets no pace.
    let share = |time: f64| ramp(time, second / 4.0, second);
    let (mut reached, mut rate) = (0.0, 0.0);
    for (pace, time) in frames {
        rate += (share(reached + time) - share(reached)) / pace as f64;
        reached += time;
    }
    rate.recip().round() as u64
}

/// The display's period, from times at or just after its vsyncs, if enough of them are consecutive.
pub fn refresh_period(mut vsyncs: Vec<u64>) -> Option<u64> {
    const USUAL_RATES: [u64; 7] = [60, 72, 90, 120, 144, 165, 240];
    vsyncs.sort_unstable();
    let steps = vsyncs.windows(2).map(|it| it[1] - it[0]);
    let mut steps: Vec<u64> = steps.filter(|it| (3 * MS..21 * MS).contains(it)).collect();
    steps.sort_unstable();
    // The short steps are those that skip no vsync.
    let short = (steps.len() >= 2).then(|| steps[steps.len() / 4])?;
    steps.retain(|it| it.abs_diff(short) <= short / 8);
    let pace = steps[steps.len() / 2];
    let mut usual = USUAL_RATES
        .into_iter()
        .map(|rate| (1_000_000_000 + rate / 2) / rate);
    Some(
        usual
            .find(|it| it.abs_diff(pace) <= it / 25)
            .unwrap_or(pace),
    )
}
