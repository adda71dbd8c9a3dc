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

use super::missing::Correction;
use super::run::Run;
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
/// A second run of the same build is not expected to take this many times as long as the first.
pub(super) const RUN_TO_RUN: f64 = 1.25;
/// The chance that the error of measuring may have of making a leap.
const LEAP_CHANCE: f64 = 0.002;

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
            1.5 * f64::from(timed.has_sections_after),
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

/// What a sampled amount covers, which decides what missing data can do to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    /// All samples, selected or not. Every lost sample belongs to it.
    Recording,
    Selection,
    Own,
    /// A cut stack is missing from its outer callers.
    WithCallees,
    /// A cut stack is missing from one path and added to another.
    Path,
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
    /// How much less and how much more the difference can be, because of missing data.
    slack: [f64; 2],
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
        self.finding != Finding::Noise
    }

    /// The least difference that can be real. A handful of samples needs somewhat more.
    pub fn noise(&self) -> f64 {
        let [measuring, runs] = self.errors;
        let of_runs = (runs > 0.0).then(|| runs * tails::critical(self.chance, self.freedom));
        (measuring * tails::critical(self.chance, 0)).max(of_runs.unwrap_or(0.0))
            + self.slack_towards_zero()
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

    /// Takes `shift` of the difference to be moved work. Little and doubtful must be left.
    pub(super) fn less_shift(mut self, shift: f64) -> Self {
        let rest = (self.difference() - shift).abs();
        if self.is_real() && rest < self.difference().abs() / 2.0 && rest < self.noise() {
            self.finding = Finding::Moved;
        }
        self
    }

    /// Whether the part of the difference that missing data cannot explain is beyond an error.
    fn exceeds(&self, error: f64, freedom: usize, chance: f64) -> bool {
        let size = self.difference().abs() - self.slack_towards_zero();
        let is_open = self.open_ends[usize::from(self.difference() < 0.0)].is_some();
        !is_open && size > LEAST_SCORE * error && tails::two_sided(size / error, freedom) < chance
    }

    fn passes(&self) -> bool {
        self.exceeds(self.errors[0], 0, self.chance)
            && (self.freedom == 0 || self.exceeds(self.errors[1], self.freedom, self.chance))
    }
}

/// Turns one run's sample weights into readings.
struct Sampling {
    /// To an amount per run, second or frame, in the unit of the comparison.
    scale: Correction,
    /// See [`super::missing::MissingSamples`].
    lost_factor: f64,
    lost: f64,
    throttled: f64,
    is_all_selected: bool,
    /// The weight of the cut stacks beyond the share that both sides have.
    cut: f64,
    /// The weight of the usual independent piece: a sample, or a frame that `--keep` kept.
    grain: f64,
    /// Whether samples may also be waits, whose lengths are exact.
    has_waits: bool,
}

impl Sampling {
    fn of(run: &Run, per_run: Correction, common_cut_share: f64) -> Self {
        let unit = if run.event.counts_time { MS } else { 1.0 };
        let missing = &run.missing;
        Self {
            scale: Correction {
                factor: per_run.factor * run.unselected.factor / unit,
                error: per_run.error.hypot(run.unselected.error),
            },
            lost_factor: missing.factor,
            lost: missing.lost(),
            throttled: missing.throttled,
            is_all_selected: missing.is_all_selected,
            cut: (missing.cut_share - common_cut_share).max(0.0) * run.selected_amount(),
            grain: run.period.max(run.kept_frame),
            has_waits: run.event.includes_off_cpu,
        }
    }

    fn factor(&self) -> f64 {
        self.scale.factor * self.lost_factor
    }

    fn read(&self, sum: Sum, scope: Scope) -> Reading {
        let value = sum.amount * self.lost_factor;
        let added = value - sum.amount;
        // The lost samples may all have been this amount's, or none of them.
        let [below, above] = [added, (self.lost - added).max(0.0)];
        let [below, above] = match scope {
            Scope::Recording => [0.0; 2],
            Scope::Selection if self.is_all_selected => [0.0; 2],
            Scope::Selection | Scope::Own => [below, above],
            Scope::WithCallees => [below, above + self.cut],
            Scope::Path => [value.min(below + self.cut), above + self.cut],
        };
        let measured = match self.has_waits {
            true => sum.squares.min(self.grain * sum.amount),
            false => sum.squares,
        };
        let reading = Reading {
            value,
            variance: measured * self.lost_factor.powi(2),
            lone_variance: sum.squares * self.lost_factor.powi(2),
            ceiling: value * RUN_TO_RUN,
            slack: [below, above + self.throttled],
            ..Reading::default()
        };
        reading.times(self.scale)
    }
}

/// Knows the runs. Its methods take an entry for each: those before, and then those after.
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
            error: f64::from(per == Per::Frame) * run.timed.unseen_frames.error,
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

    /// An amount on both sides together, each counted by how many samples it took.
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
            change.finding = Finding::Noise;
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
            finding: Finding::Noise,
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
