//! The pace that a game keeps.
//!
//! The display's rate says little about it, and an average would move with the very frames that it
//! should expose. So the cadence is that of the quick frames ahead, and it changes only at a frame
//! that starts a stretch in which the new pace holds.

use crate::units::MS;

/// How many frames ahead decide. A slower pace must hold for more than three quarters of them.
const WINDOW: usize = 32;

/// The cadence in force at each of the intervals between frames.
pub fn cadences(intervals: &[u64]) -> Vec<u64> {
    let mut cadence = pace(&intervals[..intervals.len().min(WINDOW)]);
    let at = |(index, &interval): (usize, &u64)| {
        if !is_near(interval, cadence)
            && let Some(ahead) = intervals.get(index..index + WINDOW).map(pace)
            && is_near(interval, ahead)
            && !is_near(ahead, cadence)
        {
            cadence = ahead;
        }
        cadence
    };
    intervals.iter().enumerate().map(at).collect()
}

/// The median of the intervals that are near the lower quartile.
pub fn pace(intervals: &[u64]) -> u64 {
    let mut sorted = intervals.to_vec();
    sorted.sort_unstable();
    let quartile = sorted.get(sorted.len() / 4).copied().unwrap_or(0);
    sorted.retain(|&it| is_near(it, quartile));
    sorted.get(sorted.len() / 2).copied().unwrap_or(0)
}

fn is_near(interval: u64, cadence: u64) -> bool {
    interval.abs_diff(cadence) <= cadence / 8
}

/// The display's period, from times at or just after its vsyncs, if enough of them are consecutive.
pub fn refresh_period(mut vsyncs: Vec<u64>) -> Option<u64> {
    const USUAL_RATES: [u64; 7] = [60, 72, 90, 120, 144, 165, 240];
    vsyncs.sort_unstable();
    let steps = vsyncs.windows(2).map(|it| it[1] - it[0]);
    let steps: Vec<u64> = steps.filter(|it| (3 * MS..21 * MS).contains(it)).collect();
    let pace = (steps.len() >= 2).then(|| pace(&steps))?;
    let mut usual = USUAL_RATES
        .into_iter()
        .map(|rate| (1_000_000_000 + rate / 2) / rate);
    Some(
        usual
            .find(|it| it.abs_diff(pace) <= it / 25)
            .unwrap_or(pace),
    )
}
