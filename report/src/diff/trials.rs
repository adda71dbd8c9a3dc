//! Seeded trials: how often equal programs are told apart, and how often a slower function is found.

use super::tests::run_of;
use super::tree::Sum;
use super::{Diff, Finding, Run};
use crate::views::fixture::Fixture;

const SAMPLES: f64 = 20_000.0;
/// It has 30% of the time: by itself, and in the trials of callees through 20 of them.
const SUBJECT: &str = "subject";

/// SplitMix64.
struct Random(u64);

impl Random {
    fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (((mixed ^ (mixed >> 31)) >> 11) as f64 + 0.5) / (1_u64 << 53) as f64
    }

    fn normal(&mut self) -> f64 {
        (-2.0 * self.uniform().ln()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos()
    }

    fn poisson(&mut self, mean: f64) -> f64 {
        if mean > 100.0 {
            return (mean + mean.sqrt() * self.normal()).round();
        }
        let (mut count, mut product, end) = (0.0, self.uniform(), (-mean).exp());
        while product > end {
            product *= self.uniform();
            count += 1.0;
        }
        count
    }
}

#[derive(Clone, Copy)]
struct Trial {
    runs: usize,
    /// How many times as long the subject takes afterwards.
    slowdown: f64,
    /// How many times as many samples are taken afterwards.
    rate: f64,
    /// The standard deviation of a run's speed, and again of each function's within it.
    wobble: f64,
    has_callees: bool,
}

const EQUAL: Trial = Trial {
    runs: 1,
    slowdown: 1.0,
    rate: 1.0,
    wobble: 0.0,
    has_callees: false,
};
const SLOWER: Trial = Trial {
    slowdown: 1.1,
    ..EQUAL
};

impl Trial {
    /// A run, and the share of each of its cells. Besides the subject there are 200 functions,
    /// the nth with a share of 1/n, under 12 systems and 8 outer frames.
    fn program(self) -> (Run, Vec<f64>) {
        let mut fixture = Fixture::new();
        let mut shares = Vec::new();
        let outer = "start;init;main;app;loop;tick;scene;update";
        let callees = if self.has_callees { 20 } else { 1 };
        for callee in 0..callees {
            let tail = self.has_callees.then(|| format!(";callee{callee}"));
            fixture.add(&format!("{outer};{SUBJECT}{}", tail.unwrap_or_default()), 1);
            shares.push(0.3 / f64::from(callees));
        }
        let sum: f64 = (1..=200).map(|rank| 1.0 / f64::from(rank)).sum();
        for rank in 1..=200 {
            fixture.add(&format!("{outer};system{};f{rank}", rank % 12), 1);
            shares.push(0.7 / f64::from(rank) / sum);
        }
        let mut run = run_of(&fixture);
        run.cells.sort_by_key(|cell| cell.stack);
        (run, shares)
    }

    /// The percentage of trials in which `is_hit`.
    fn percent(self, count: u32, is_hit: impl Fn(&Diff) -> bool) -> f64 {
        let shares = self.program().1;
        let mut runs: Vec<Run> = (0..2 * self.runs).map(|_| self.program().0).collect();
        let mut random = Random(2026);
        let mut hits = 0;
        for _ in 0..count {
            for (index, run) in runs.iter_mut().enumerate() {
                self.draw(run, &shares, index >= self.runs, &mut random);
            }
            let (before, after) = runs.split_at(self.runs);
            hits += u32::from(is_hit(&Diff::new(before, after, None).unwrap()));
        }
        let percent = 100.0 * f64::from(hits) / f64::from(count);
        println!("{hits} of {count} trials: {percent:.1}%");
        percent
    }

    fn draw(self, run: &mut Run, shares: &[f64], is_after: bool, random: &mut Random) {
        let (rate, slowdown) = match is_after {
            true => (self.rate, self.slowdown),
            false => (1.0, 1.0),
        };
        run.period = 250_000.0 / rate;
        let speed = 1.0 + self.wobble * random.normal();
        for (index, (cell, share)) in run.cells.iter_mut().zip(shares).enumerate() {
            let factor = if index + 200 < shares.len() {
                slowdown
            } else {
                1.0
            };
            let factor = factor * speed * (1.0 + self.wobble * random.normal());
            let samples = random.poisson(SAMPLES * rate * share * factor);
            cell.sum = Sum {
                amount: samples * run.period,
                squares: samples * run.period * run.period,
            };
        }
    }

    fn false_alarms(self, count: u32) -> f64 {
        self.percent(count, Diff::has_changes)
    }

    fn power(self, count: u32) -> f64 {
        self.percent(count, |diff| {
            let subject = diff.functions.iter().find(|it| it.name == SUBJECT).unwrap();
            let change = match self.has_callees {
                true => subject.children.unwrap(),
                false => subject.own,
            };
            change.finding == Finding::More
        })
    }
}

#[test]
fn equal_programs_differ_in_at_most_2_percent_of_trials() {
    assert!(EQUAL.false_alarms(500) <= 2.0);
}

#[test]
fn a_tenth_more_in_a_function_of_30_percent_is_found_in_90_percent_of_trials() {
    assert!(SLOWER.power(200) >= 90.0);
    let has_callees = true;
    assert!(
        Trial {
            has_callees,
            ..SLOWER
        }
        .power(200)
            >= 90.0
    );
}

#[test]
fn unequal_rates_raise_no_more_false_alarms() {
    assert!(Trial { rate: 0.1, ..EQUAL }.false_alarms(300) <= 2.0);
}

#[test]
fn several_runs_absorb_the_variation_that_misleads_one() {
    let wobbly = Trial {
        wobble: 0.05,
        ..EQUAL
    };
    assert!(wobbly.false_alarms(30) > 30.0);
    assert!(Trial { runs: 5, ..wobbly }.false_alarms(300) <= 2.0);
    let steady = Trial {
        runs: 5,
        wobble: 0.01,
        ..SLOWER
    };
    assert!(steady.power(50) >= 90.0);
}
