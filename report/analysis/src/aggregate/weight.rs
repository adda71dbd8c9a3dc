//! What some samples weigh, shares of that, and the sums that say how sure a share is.

use std::iter::Sum;
use std::ops::{AddAssign, SubAssign};

/// How many standard errors either side of an estimate hold 95% of its distribution.
const Z_95: f64 = 1.96;

/// Sums over some samples. All are zero in a tree that was made without them.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub struct Moments {
    pub event_squares: f64,
    /// Nanoseconds more in janky frames than in as many smooth ones.
    pub excess: f64,
    pub excess_squares: f64,
}

impl Moments {
    pub fn of_sample(events: u64, excess: f64) -> Self {
        Self {
            event_squares: (events as f64).powi(2),
            excess,
            excess_squares: excess.powi(2),
        }
    }

    /// Half the width of the excess's 95% interval.
    pub fn excess_margin(self) -> f64 {
        Z_95 * self.excess_squares.sqrt()
    }
}

impl AddAssign for Moments {
    fn add_assign(&mut self, other: Self) {
        self.event_squares += other.event_squares;
        self.excess += other.excess;
        self.excess_squares += other.excess_squares;
    }
}

// Rounding must not take a sum of squares below zero.
impl SubAssign for Moments {
    fn sub_assign(&mut self, other: Self) {
        self.event_squares = (self.event_squares - other.event_squares).max(0.0);
        self.excess -= other.excess;
        self.excess_squares = (self.excess_squares - other.excess_squares).max(0.0);
    }
}

/// Some samples, and how many events they stand for.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub struct Weight {
    pub events: u64,
    pub samples: u64,
    pub moments: Moments,
}

impl Weight {
    pub fn of_sample(events: u64, excess: f64) -> Self {
        Self {
            events,
            samples: 1,
            moments: Moments::of_sample(events, excess),
        }
    }

    pub fn is_empty(self) -> bool {
        self.samples == 0
    }
}

// A damaged file can hold any period, so sums saturate.
impl AddAssign for Weight {
    fn add_assign(&mut self, other: Self) {
        self.events = self.events.saturating_add(other.events);
        self.samples += other.samples;
        self.moments += other.moments;
    }
}

impl SubAssign for Weight {
    fn sub_assign(&mut self, other: Self) {
        self.events = self.events.saturating_sub(other.events);
        self.samples -= other.samples;
        self.moments -= other.moments;
    }
}

impl Sum for Weight {
    fn sum<I: Iterator<Item = Self>>(weights: I) -> Self {
        let mut sum = Self::default();
        weights.for_each(|weight| sum += weight);
        sum
    }
}

/// `part` as a percentage of `whole`; 0 if there is no whole.
pub fn percent(part: u64, whole: u64) -> f64 {
    if whole == 0 {
        return 0.0;
    }
    100.0 * part as f64 / whole as f64
}

/// The least count that makes up `percent` of `whole`.
pub fn threshold(whole: u64, percent: f64) -> u64 {
    (whole as f64 * percent / 100.0).ceil() as u64
}

/// The 95% interval of `part`'s percentage of `whole`; `None` if it is no part of it.
///
/// This is Wilson's interval, which stays honest for a handful of samples. Its sample size is the
/// number of equal samples that would be as precise as these are.
pub fn share_interval(part: Weight, whole: Weight) -> Option<(f64, f64)> {
    let (inside, all) = (part.moments.event_squares, whole.moments.event_squares);
    if part.events > whole.events || all == 0.0 {
        return None;
    }
    let total = whole.events as f64;
    let share = part.events as f64 / total;
    let spread = share * (1.0 - share);
    let size = if spread > 0.0 {
        let outside = (all - inside).max(0.0);
        spread * total.powi(2) / ((1.0 - share).powi(2) * inside + share.powi(2) * outside)
    } else {
        total.powi(2) / all
    };
    let pull = Z_95.powi(2) / size;
    let centre = (share + pull / 2.0) / (1.0 + pull);
    let margin = (pull * spread + pull.powi(2) / 4.0).sqrt() / (1.0 + pull);
    let percent = |share: f64| 100.0 * share.clamp(0.0, 1.0);
    Some((percent(centre - margin), percent(centre + margin)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn weigh(samples: Vec<u64>) -> Weight {
        samples.iter().map(|&it| Weight::of_sample(it, 0.0)).sum()
    }

    #[test]
    fn equal_weights_give_wilsons_interval() {
        let interval = |part, whole| {
            let (part, whole) = (weigh(vec![7; part]), weigh(vec![7; whole]));
            share_interval(part, whole).map(|(low, high)| format!("{low:.2} {high:.2}"))
        };
        assert_eq!(interval(50, 100).unwrap(), "40.38 59.62");
        assert_eq!(interval(0, 10).unwrap(), "0.00 27.75");
        assert_eq!(interval(10, 10).unwrap(), "72.25 100.00");
        assert_eq!((interval(0, 0), interval(2, 1)), (None, None));
    }

    #[test]
    fn intervals_cover_the_truth_95_times_in_100() {
        let mut state = 1_u64;
        let mut draw = || {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1);
            (state >> 33) % 1000
        };
        // How many samples in 1000 hit the function, and their weight where the others have 1.
        for (rate, weight) in [(300, 1), (20, 1), (50, 10)] {
            let truth = 100.0 * (rate * weight) as f64 / (rate * weight + 1000 - rate) as f64;
            let covers = |_: &u32| {
                let hits = (0..600).filter(|_| draw() < rate).count();
                let (part, mut whole) = (weigh(vec![weight; hits]), weigh(vec![1; 600 - hits]));
                whole += part;
                let (low, high) = share_interval(part, whole).unwrap();
                (low..=high).contains(&truth)
            };
            let covered = (0..1000).filter(covers).count();
            assert!((920..=990).contains(&covered), "{rate}: {covered}");
        }
    }
}
