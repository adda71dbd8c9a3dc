//! Tells a change from chance.
//!
//! A change is real if it passes two tests. The first asks whether the error of measuring explains
//! it: an amount is a sum of pieces (samples, calls, waits), which are taken to arrive as a Poisson
//! process. The second is Student's, on the runs' own figures, and needs a side with several runs.
//!
//! Thousands of things are tested, so they share [`FALSE_ALARMS`] between them: a weighted
//! Bonferroni correction. Large things get more of it. Their weight is their size on both sides
//! together, which says nothing of the difference and so leaves the guarantee whole.

use std::cmp::Ordering;

use super::timed::Comparable;
use super::tree::Sum;
use super::{MS, Per, Sides, all_runs, mean, tails};

/// The most that the chance may be of any finding at all between equal programs.
pub const FALSE_ALARMS: f64 = 0.015;
/// The part of a family's chance that is shared equally, so that small things can be found too.
const EVEN_PART: f64 = 0.2;
/// No test passes with a lower score, which spares most of them their tails.
const LEAST_SCORE: f64 = 2.0;
/// With this many pieces on each side, the normal distribution is as good as the binomial.
const MANY: f64 = 1000.0;

/// The chance of a false alarm that each family of tests may use.
pub(super) struct Budget {
    pub total: f64,
    pub own: f64,
    pub children: f64,
    pub moves: f64,
    pub sections: f64,
    pub states: f64,
    pub frames: f64,
}

impl Budget {
    pub fn new(timed: &Comparable, has_stacks: bool) -> Self {
        let parts = [
            2.0,
            4.0,
            7.0 * f64::from(has_stacks),
            1.0,
            1.5 * f64::from(timed.has_sections),
            1.0 * f64::from(timed.has_states),
            1.5 * f64::from(timed.has_frames),
        ];
        let sum: f64 = parts.iter().sum();
        let [total, own, children, moves, sections, states, frames] =
            parts.map(|part| FALSE_ALARMS * part / sum);
        Self {
            total,
            own,
            children,
            moves,
            sections,
            states,
            frames,
        }
    }
}

/// Shares a family's chance among its tests.
pub(super) fn share_out(chance: f64, weights: &[f64]) -> Vec<f64> {
    let sum = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    let even = EVEN_PART / weights.len() as f64;
    let share = |weight: &f64| chance * (even + (1.0 - EVEN_PART) * weight / sum);
    weights.iter().map(share).collect()
}

/// The weight of an amount that includes callees. Outer frames mostly repeat the total's test.
pub(super) fn nested_weight(size: f64, whole: f64) -> f64 {
    size * (1.0 - size / whole.max(f64::MIN_POSITIVE)).max(0.1)
}

/// One run's figure for one thing.
#[derive(Debug, Default, Clone, Copy)]
pub(super) struct Reading {
    pub value: f64,
    /// The error of measuring it.
    pub variance: f64,
    /// The same with the scatter of its pieces, for when no second run shows how it varies.
    pub lone_variance: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Finding {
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
    pub finding: Finding,
    /// Standard errors of the difference: from measuring, and as the runs show it.
    errors: [f64; 2],
    freedom: usize,
    chance: f64,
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
        self.finding != Finding::Noise
    }

    /// The least difference that can be real. A handful of samples needs somewhat more.
    pub fn noise(&self) -> f64 {
        let [measuring, runs] = self.errors;
        let of_runs = (runs > 0.0).then(|| runs * tails::critical(self.chance, self.freedom));
        (measuring * tails::critical(self.chance, 0)).max(of_runs.unwrap_or(0.0))
    }

    /// Real changes first, and then the larger.
    pub fn rank(&self, other: &Self) -> Ordering {
        let size = |it: &Self| it.difference().abs();
        (other.is_real().cmp(&self.is_real())).then(size(other).total_cmp(&size(self)))
    }

    /// Takes `shift` of the difference to be moved work. Little and doubtful must be left.
    pub(super) fn less_shift(mut self, shift: f64) -> Self {
        let rest = (self.difference() - shift).abs();
        if self.is_real() && rest < self.difference().abs() / 2.0 && rest < self.noise() {
            self.finding = Finding::Moved;
        }
        self
    }

    fn passes(&self) -> bool {
        let size = self.difference().abs();
        let passes = |error: f64, freedom| {
            size > LEAST_SCORE * error && tails::two_sided(size / error, freedom) < self.chance
        };
        passes(self.errors[0], 0) && (self.freedom == 0 || passes(self.errors[1], self.freedom))
    }
}

/// Knows the runs. Its methods take an entry for each: those before, and then those after.
pub(super) struct Judge {
    runs_before: usize,
    /// What a run's amounts are multiplied by, to be per run, second or frame.
    pub per_run: Vec<f64>,
    /// The same for sample weights, with their unit.
    scales: Vec<f64>,
    /// A run's usual sample weight, if its samples may also be waits, whose lengths are exact.
    longest_guess: Vec<Option<f64>>,
    /// What one usual sample adds to a side's mean.
    grains: [f64; 2],
}

impl Judge {
    pub fn new(sides: Sides, per: Per) -> Self {
        let scale = |run: &super::Run| match run.event.counts_time {
            true => 1.0 / run.divisor(per) / MS,
            false => 1.0 / run.divisor(per),
        };
        let runs = all_runs(sides);
        Self {
            runs_before: sides[0].len(),
            per_run: runs.clone().map(|run| 1.0 / run.divisor(per)).collect(),
            scales: runs.clone().map(scale).collect(),
            longest_guess: runs
                .map(|run| run.event.includes_off_cpu.then_some(run.period))
                .collect(),
            grains: sides.map(|runs| mean(runs, |run| run.period * scale(run)) / runs.len() as f64),
        }
    }

    pub fn run_count(&self) -> usize {
        self.scales.len()
    }

    /// The side that a run is on, and what a unit of its sample weights adds to that side's mean.
    pub fn part_of(&self, run: usize) -> (usize, f64) {
        let side = usize::from(run >= self.runs_before);
        let runs = [self.runs_before, self.run_count() - self.runs_before];
        (side, self.scales[run] / runs[side] as f64)
    }

    /// An amount on both sides together, each counted by how many samples it took.
    pub fn size(&self, sums: &[Sum]) -> f64 {
        let part = |(run, sum): (usize, &Sum)| {
            let (side, factor) = self.part_of(run);
            sum.amount * factor / self.grains[side]
        };
        sums.iter().enumerate().map(part).sum()
    }

    pub fn sampled(&self, sums: &[Sum], chance: f64) -> Change {
        let read = |(run, sum): (usize, &Sum)| {
            let scale = self.scales[run];
            let guessed = self.longest_guess[run].map_or(sum.squares, |it| it * sum.amount);
            Reading {
                value: sum.amount * scale,
                variance: sum.squares.min(guessed) * scale * scale,
                lone_variance: sum.squares * scale * scale,
            }
        };
        let readings: Vec<_> = sums.iter().enumerate().map(read).collect();
        let mut change = self.timed(&readings, chance);
        if change.is_real() && self.exact_chance(&readings) >= chance {
            change.finding = Finding::Noise;
        }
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
        let mut change = Change {
            before,
            after,
            finding: Finding::Noise,
            errors: [of_means(0.0).sqrt(), of_runs.sqrt()],
            freedom,
            chance,
        };
        if change.passes() {
            change.finding = match after > before {
                true => Finding::More,
                false => Finding::Less,
            };
        }
        change
    }

    fn split<'a>(&self, readings: &'a [Reading]) -> [&'a [Reading]; 2] {
        readings.split_at(self.runs_before).into()
    }

    fn variance(&self, side: &[Reading]) -> f64 {
        match self.run_count() {
            2 => side[0].lone_variance,
            _ => mean(side, |it| it.variance),
        }
    }

    /// Few samples are not normal, least of all at unequal rates. If nothing changed, each falls
    /// on one side or the other with the odds of the rates, which is a binomial test.
    fn exact_chance(&self, readings: &[Reading]) -> f64 {
        let sides = self.split(readings);
        let means = sides.map(|side| mean(side, |it| it.value));
        let counts = [0, 1].map(|side| means[side] / self.grains[side]);
        let spread = [0, 1].map(|side| {
            self.variance(sides[side]) / sides[side].len() as f64 / self.grains[side].powi(2)
        });
        // Samples of unequal weight count as fewer.
        let dispersion = (spread[0] + spread[1]) / (counts[0] + counts[1]);
        let counts = counts.map(|count| count / dispersion);
        let (high, low) = if means[1] > means[0] { (1, 0) } else { (0, 1) };
        if counts[high].min(counts[low]) > MANY {
            return 0.0;
        }
        let odds = self.grains[low] / (self.grains[0] + self.grains[1]);
        2.0 * tails::binomial(counts[high], counts[low], odds)
    }
}
