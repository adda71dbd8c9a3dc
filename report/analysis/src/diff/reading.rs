//! One run's figure for one thing, with all that is known of its error.

use super::missing::Correction;
use super::sum::Sum;

/// A second run of the same build is not expected to take this many times as long as the first.
pub(super) const RUN_TO_RUN: f64 = 1.25;
/// The least relative error of a measured time, however well a few runs happen to agree.
const PRECISION: f64 = 0.01;

#[derive(Debug, Default, Clone, Copy)]
pub(super) struct Reading {
    pub value: f64,
    /// The error of measuring it.
    pub variance: f64,
    /// `variance` plus the scatter of its pieces, used when each side has only one run.
    pub lone_variance: f64,
    /// For a percentile, the further variance from which frame happens to have its rank.
    pub rank_variance: f64,
    /// The most that another run of the same build is expected to show.
    pub ceiling: f64,
    /// How far below and above `value` the truth can be, because of what the recording lacks.
    pub slack: [f64; 2],
    /// Why the truth may be above `value` by any amount.
    pub open_end: Option<&'static str>,
}

impl Reading {
    /// Of a time that was measured and not sampled, in pieces such as calls or frames.
    pub fn of_time(sum: Sum) -> Self {
        let variance = (PRECISION * sum.amount).powi(2);
        Self {
            value: sum.amount,
            variance,
            lone_variance: variance + sum.squares,
            ceiling: sum.amount * RUN_TO_RUN,
            ..Self::default()
        }
    }

    pub fn times(self, correction: Correction) -> Self {
        let factor = correction.factor;
        let guessed = (self.value * factor * correction.error).powi(2);
        Self {
            value: self.value * factor,
            variance: self.variance * factor * factor + guessed,
            lone_variance: self.lone_variance * factor * factor + guessed,
            rank_variance: self.rank_variance * factor * factor,
            ceiling: self.ceiling * factor,
            slack: self.slack.map(|slack| slack * factor),
            open_end: self.open_end,
        }
    }
}
