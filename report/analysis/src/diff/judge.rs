//! Tells a change from chance.
//!
//! A change is real if it passes two tests. The first asks whether the error of measuring explains
//! it: an amount is a sum of pieces (samples, calls, waits), which are taken to arrive as a Poisson
//! process. The second is Student's, on the runs' own figures, and needs a side with several runs.

use super::change::{Change, Found};
use super::missing::Correction;
use super::reading::Reading;
use super::run::{Per, Run};
use super::sampling::{Sampling, Scope};
use super::sides::{Sides, all_runs, mean};
use super::sum::Sum;
use super::tails;

/// With this many pieces on each side, the normal distribution is as good as the binomial.
const MANY: f64 = 1000.0;
/// The greatest chance that the error of measuring alone sets [`Change::is_leap`].
const LEAP_CHANCE: f64 = 0.002;

/// Its methods take one entry for each run: those before, and then those after.
pub(super) struct Judge {
    runs_before: usize,
    /// What a run's amounts are multiplied by, to be per run, second or frame.
    pub per_run: Vec<Correction>,
    samplings: Vec<Sampling>,
    /// What one usual sample adds to a side's mean.
    grains: [f64; 2],
}

impl Judge {
    pub fn new(sides: Sides, per: Per) -> Self {
        let per_run = |run: &Run| Correction {
            factor: 1.0 / run.divisor(per),
            error: f64::from(per == Per::Frame) * run.timed.unseen_frames().error,
        };
        let [before, after] = sides.map(|runs| mean(runs, |run| run.missing.cut_share));
        let sampling = |run: &Run| Sampling::of(run, per_run(run), before.min(after));
        let samplings: Vec<_> = all_runs(sides).map(sampling).collect();
        let by_side: [_; 2] = samplings.split_at(sides[0].len()).into();
        Self {
            runs_before: sides[0].len(),
            per_run: all_runs(sides).map(per_run).collect(),
            grains: by_side.map(|runs| mean(runs, |it| it.grain * it.factor()) / runs.len() as f64),
            samplings,
        }
    }

    pub fn run_count(&self) -> usize {
        self.samplings.len()
    }

    /// The side that a run is on, and what a unit of its sample weights adds to that side's mean.
    pub fn part_of(&self, run: usize) -> (usize, f64) {
        let side = usize::from(run >= self.runs_before);
        let runs = [self.runs_before, self.run_count() - self.runs_before];
        (side, self.samplings[run].factor() / runs[side] as f64)
    }

    /// About how many samples an amount has on both sides together.
    pub fn size(&self, sums: &[Sum]) -> f64 {
        let part = |(run, sum): (usize, &Sum)| {
            let (side, factor) = self.part_of(run);
            sum.amount * factor / self.grains[side]
        };
        sums.iter().enumerate().map(part).sum()
    }

    pub fn sampled(&self, sums: &[Sum], scope: Scope, chance: f64) -> Change {
        let runs = self.samplings.iter().zip(sums);
        let readings: Vec<_> = runs.map(|(run, &sum)| run.read(sum, scope)).collect();
        let mut change = self.timed(&readings, chance);
        if change.is_real() && self.exact_chance(&readings, |it| self.variance(it)) >= chance {
            change.found = Found::Noise;
        }
        change.is_leap = change.is_leap && self.exact_chance(&readings, measured) < LEAP_CHANCE;
        change
    }

    pub fn timed(&self, readings: &[Reading], chance: f64) -> Change {
        let sides = self.split(readings);
        let [before, after] = sides.map(|side| mean(side, |it| it.value));
        let variances = sides.map(|side| self.variance(side));
        let [first, second] = sides.map(|side| side.len() as f64);
        let of_means =
            |extra: f64| (variances[0] + extra) / first + (variances[1] + extra) / second;

        let freedom = readings.len() - 2;
        let squares = |side: &[Reading], centre: f64| -> f64 {
            side.iter().map(|it| (it.value - centre).powi(2)).sum()
        };
        let pooled = |sum: f64| sum / freedom.max(1) as f64;
        let seen = pooled(squares(sides[0], before) + squares(sides[1], after));
        let expected = pooled((first - 1.0) * variances[0] + (second - 1.0) * variances[1]);
        // The sides may be sampled at different rates, so only what exceeds that error is pooled.
        let of_runs = match seen > expected {
            true => of_means(seen - expected),
            false => of_means(0.0) * seen / expected.max(f64::MIN_POSITIVE),
        };
        let slack = |side: usize, way: usize| mean(sides[side], |it| it.slack[way]);
        let open_ends = sides.map(|side| side.iter().find_map(|it| it.open_end));
        let mut change = Change {
            before,
            after,
            found: Found::Noise,
            errors: [of_means(0.0).sqrt(), of_runs.sqrt()],
            freedom,
            chance,
            slack: [slack(1, 0) + slack(0, 1), slack(1, 1) + slack(0, 0)],
            open_ends: if open_ends.contains(&None) {
                open_ends
            } else {
                [None; 2]
            },
            is_leap: false,
        };
        let ceiling = sides[0].iter().map(|it| it.ceiling).fold(0.0, f64::max);
        let error = (measured(sides[0]) / first + measured(sides[1]) / second).sqrt();
        change.is_leap = after - change.slack[0] > ceiling && change.exceeds(error, 0, LEAP_CHANCE);
        if change.is_beyond_noise() {
            change.found = match after > before {
                true => Found::More,
                false => Found::Less,
            };
        }
        change
    }

    fn split<'a>(&self, readings: &'a [Reading]) -> [&'a [Reading]; 2] {
        readings.split_at(self.runs_before).into()
    }

    fn variance(&self, side: &[Reading]) -> f64 {
        let of_pieces = match self.run_count() {
            2 => side[0].lone_variance,
            _ => measured(side),
        };
        of_pieces + mean(side, |it| it.rank_variance)
    }

    /// Few samples are not normal, least of all at unequal rates. If nothing changed, each falls
    /// on one side or the other with the odds of the rates, which is a binomial test.
    fn exact_chance(&self, readings: &[Reading], variance: impl Fn(&[Reading]) -> f64) -> f64 {
        let sides = self.split(readings);
        let means = sides.map(|side| mean(side, |it| it.value));
        let counts = [0, 1].map(|side| means[side] / self.grains[side]);
        let spread = [0, 1].map(|side| {
            variance(sides[side]) / sides[side].len() as f64 / self.grains[side].powi(2)
        });
        // Samples of unequal weight count as fewer.
        let dispersion = (spread[0] + spread[1]) / (counts[0] + counts[1]);
        let (high, low) = if means[1] > means[0] { (1, 0) } else { (0, 1) };
        // Missing data is taken to have narrowed the difference as far as it can.
        let mut nearest = means;
        nearest[high] -= mean(sides[high], |it| it.slack[0]);
        nearest[low] += mean(sides[low], |it| it.slack[1]);
        let counts = [0, 1].map(|side| nearest[side] / self.grains[side] / dispersion);
        if counts[high].min(counts[low]) > MANY {
            return 0.0;
        }
        let odds = self.grains[low] / (self.grains[0] + self.grains[1]);
        2.0 * tails::binomial(counts[high], counts[low], odds)
    }
}

/// The mean error of measuring some runs, as a variance.
fn measured(side: &[Reading]) -> f64 {
    mean(side, |it| it.variance)
}
