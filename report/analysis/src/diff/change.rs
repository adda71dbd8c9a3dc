//! One figure before and after, and whether the difference is beyond noise.

use std::cmp::Ordering;

use super::tails;

/// No test passes with a lower score, so most need not compute a probability.
const LEAST_SCORE: f64 = 2.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Found {
    Noise,
    More,
    Less,
    /// It changed, but because work went elsewhere or came from there.
    Moved,
}

/// One figure before and after, each as the mean over its side's runs.
#[derive(Debug, Clone, Copy)]
pub struct Change {
    pub before: f64,
    pub after: f64,
    pub found: Found,
    /// Standard errors of the difference: from measuring, and as the runs show it.
    pub(super) errors: [f64; 2],
    pub(super) freedom: usize,
    /// The chance of a false alarm that this test may have.
    pub(super) chance: f64,
    /// How much less and how much more the difference can be, because of missing data.
    pub(super) slack: [f64; 2],
    /// Why the figure before, or that after, is only a lower bound while the other is not.
    pub(super) open_ends: [Option<&'static str>; 2],
    /// Whether the figure after is above all that the runs before make plausible. The usual noise
    /// grows with the change itself if that is one long frame or call, and this test does not.
    pub(super) is_leap: bool,
}

impl Change {
    pub fn difference(&self) -> f64 {
        self.after - self.before
    }

    /// `None` if there was nothing before.
    pub fn percent(&self) -> Option<f64> {
        (self.before > 0.0).then(|| 100.0 * self.difference() / self.before)
    }

    pub fn is_real(&self) -> bool {
        self.found != Found::Noise
    }

    /// The least difference that can be real. A handful of samples needs somewhat more.
    pub fn noise(&self) -> f64 {
        let [measuring, runs] = self.errors;
        // What no run has gets no chance, and its critical score is infinite.
        let least = |error: f64, freedom| match error > 0.0 {
            true => error * tails::critical(self.chance, freedom),
            false => 0.0,
        };
        least(measuring, 0).max(least(runs, self.freedom)) + self.slack_towards_zero()
    }

    /// The least and the greatest difference that the missing data allows.
    pub(super) fn bounds(&self) -> [f64; 2] {
        [
            self.difference() - self.slack[0],
            self.difference() + self.slack[1],
        ]
    }

    fn slack_towards_zero(&self) -> f64 {
        self.slack[usize::from(self.difference() < 0.0)]
    }

    /// Real changes first, and then the larger.
    pub fn rank(&self, other: &Self) -> Ordering {
        let size = |it: &Self| it.difference().abs();
        (other.is_real().cmp(&self.is_real())).then(size(other).total_cmp(&size(self)))
    }

    /// Marks the change as moved if the rest, after `shift`, is under half of it and within noise.
    pub(super) fn with_move(mut self, shift: f64) -> Self {
        let rest = (self.difference() - shift).abs();
        if self.is_real() && rest < self.difference().abs() / 2.0 && rest < self.noise() {
            self.found = Found::Moved;
        }
        self
    }

    /// Whether the part of the difference that missing data cannot explain is beyond an error.
    pub(super) fn exceeds(&self, error: f64, freedom: usize, chance: f64) -> bool {
        let size = self.difference().abs() - self.slack_towards_zero();
        let is_open = self.open_ends[usize::from(self.difference() < 0.0)].is_some();
        !is_open && size > LEAST_SCORE * error && tails::two_sided(size / error, freedom) < chance
    }

    pub(super) fn is_beyond_noise(&self) -> bool {
        self.exceeds(self.errors[0], 0, self.chance)
            && (self.freedom == 0 || self.exceeds(self.errors[1], self.freedom, self.chance))
    }
}
