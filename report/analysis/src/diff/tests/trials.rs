//! Seeded trials: how often equal programs are told apart, and how often a slower function is found.

use frameperf_fixture::Fixture;

use super::{compare, frames_of, run_of, verdict};
use crate::diff::sum::Sum;
use crate::diff::{Diff, Found, Run, Verdict};

const SAMPLES: f64 = 20_000.0;
/// It has 30% of the time: by itself, and in the trials of callees through 20 of them.
const SUBJECT: &str = "subject";

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn uniform(&mut self) -> f64 {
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
    /// The share of samples lost before and after, and whether all of them were the subject's.
    lost: [f64; 2],
    is_loss_in_subject: bool,
}

const EQUAL: Trial = Trial {
    runs: 1,
    slowdown: 1.0,
    rate: 1.0,
    wobble: 0.0,
    has_callees: false,
    lost: [0.0; 2],
    is_loss_in_subject: false,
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
        let lost_share = self.lost[usize::from(is_after)];
        let (mut recorded, mut lost) = (Sum::default(), 0.0);
        let speed = 1.0 + self.wobble * random.normal();
        for (index, (cell, share)) in run.cells.iter_mut().zip(shares).enumerate() {
            let factor = if index + 200 < shares.len() {
                slowdown
            } else {
                1.0
            };
            let factor = factor * speed * (1.0 + self.wobble * random.normal());
            let loss = match (self.is_loss_in_subject, index + 200 < shares.len()) {
                (false, _) => lost_share,
                (true, is_subject) => f64::from(is_subject) * lost_share / 0.3,
            };
            let expected = SAMPLES * rate * share * factor;
            let samples = random.poisson(expected * (1.0 - loss));
            if loss > 0.0 {
                lost += random.poisson(expected * loss) * run.period;
            }
            cell.sum = Sum {
                amount: samples * run.period,
                squares: samples * run.period * run.period,
            };
            recorded += cell.sum;
        }
        run.missing.recorded = recorded;
        run.missing.factor = 1.0 + lost / recorded.amount;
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
            change.found == Found::More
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

#[test]
fn lost_samples_raise_no_more_false_alarms_and_hide_no_regression() {
    let stops = |gate| move |diff: &Diff| verdict(diff, gate) != Verdict::Passed;
    for lost in [[0.04, 0.0], [0.0, 0.04]] {
        for is_loss_in_subject in [false, true] {
            println!("lost {lost:?}, all in the subject: {is_loss_in_subject}");
            let equal = Trial {
                lost,
                is_loss_in_subject,
                ..EQUAL
            };
            assert!(equal.percent(200, |diff| diff.has_changes() || stops("3%")(diff)) <= 2.0);
            let slower = Trial {
                slowdown: 1.2,
                ..equal
            };
            assert!(
                slower.percent(50, |diff| stops("3%")(diff)
                    && stops("function:subject=10%")(diff))
                    >= 95.0
            );
        }
    }
}

/// Runs of 600 frames of 6 ms plus an exponential tail, of which one in 100 has a hitch of 10 to
/// 30 ms. That puts p99 on the edge between the two kinds, which is its worst case.
#[test]
fn frame_gates_on_equal_programs_rarely_fail() {
    const TRIALS: usize = 300;
    let mut random = Random(2026);
    let mut run = || {
        frames_of((0..600).map(|_| {
            let hitch = f64::from(random.uniform() < 0.01) * (10.0 + 20.0 * random.uniform());
            6.0 - random.uniform().ln() + hitch
        }))
    };
    let diffs: Vec<Diff> = (0..TRIALS).map(|_| compare(&run(), &run())).collect();
    for (gate, is_above_noise) in [
        ("janky=2pt", true),
        ("mean=10%", true),
        ("p50=5%", true),
        ("p90=10%", true),
        ("p95=20%", true),
        ("p99=20ms", true),
        ("longest=20ms", true),
        ("janky=0", false),
        ("mean=0", false),
        ("p99=10%", false),
        ("longest=10%", false),
    ] {
        let count = |wanted| {
            diffs
                .iter()
                .filter(|it| verdict(it, gate) == wanted)
                .count()
        };
        let (failed, doubtful) = (count(Verdict::Failed), count(Verdict::Doubtful));
        println!("{gate}: {failed} failed and {doubtful} doubtful of {TRIALS}");
        let allowed = if is_above_noise {
            TRIALS / 50
        } else {
            TRIALS / 25
        };
        assert!(
            failed + usize::from(is_above_noise) * doubtful <= allowed,
            "{gate}"
        );
    }
}
