//! Sets the runs' sections, thread states and frames against each other.

use std::collections::{BTreeMap, BTreeSet};

use super::{Calls, FrameFigure, STATES, Timed};
use crate::diff::matching::Aliases;
use crate::diff::noise::{Change, Judge, Reading, share_out};
use crate::diff::tree::Sum;
use crate::diff::{MS, Remarks, SectionChange, Sides, StateChange, all_runs, mean};

/// No time is trusted to better than this part, however well a few runs happen to agree.
const PRECISION: f64 = 0.01;

pub(super) fn reading(sum: Sum, scale: f64) -> Reading {
    let value = sum.amount * scale;
    let variance = (PRECISION * value).powi(2);
    Reading {
        value,
        variance,
        lone_variance: variance + sum.squares * scale * scale,
    }
}

/// What all runs have. What only some have was not measured in the others, and so is no change.
pub(in crate::diff) struct Comparable<'a> {
    sides: Sides<'a>,
    pub has_sections: bool,
    pub has_states: bool,
    pub has_frames: bool,
}

impl<'a> Comparable<'a> {
    pub fn of(sides: Sides<'a>, remarks: &mut Remarks) -> Self {
        let mut all_have = |what: &str, has: fn(&Timed) -> bool| {
            let lacking = all_runs(sides).find(|run| !has(&run.timed));
            if let Some(run) = lacking.filter(|_| all_runs(sides).any(|it| has(&it.timed))) {
                let text = format!("{what} are not compared, since {} has none", run.name);
                remarks.warnings.push(text);
            }
            lacking.is_none()
        };
        let mut comparable = Self {
            sides,
            has_sections: all_have("sections", |it| !it.sections.is_empty()),
            has_states: all_have("thread states", |it| it.states.is_some()),
            has_frames: all_have("frames", |it| !it.frames.is_empty()),
        };
        if comparable.has_frames {
            comparable.check_frames(remarks);
        }
        let sections = comparable.runs().flat_map(|it| &it.sections);
        let mut open = sections.filter(|(_, it)| 2 * it.unfinished >= it.count.max(1));
        if let Some((name, _)) = open.next() {
            remarks.warnings.push(format!(
                "the section {name} was unfinished when a run ended, so its time is too low"
            ));
        }
        comparable
    }

    fn check_frames(&mut self, remarks: &mut Remarks) {
        let first = &self.sides[0][0].timed;
        let differs = |it: &&Timed| it.budget.abs_diff(first.budget) > first.budget / 20;
        if let Some(other) = self.runs().find(|it| it.source != first.source) {
            self.has_frames = false;
            remarks.warnings.push(format!(
                "frames are not compared, since those of {} and of {} measure different things",
                first.source.name(),
                other.source.name()
            ));
        } else if let Some(other) = self.runs().find(differs) {
            let [one, other] = [first, other].map(|it| it.budget as f64 / MS);
            remarks.warnings.push(format!(
                "jank is judged by budgets of {one:.1} and {other:.1} ms; --fps sets one for all"
            ));
        }
    }

    fn runs(&self) -> impl Iterator<Item = &'a Timed> + use<'a> {
        all_runs(self.sides).map(|run| &run.timed)
    }

    /// `shift_of` gives what moved work added to a section.
    pub fn sections(
        &self,
        judge: &Judge,
        chance: f64,
        shift_of: impl Fn(&str) -> f64,
    ) -> Vec<SectionChange> {
        let runs = self.runs().filter(|_| self.has_sections);
        let names: BTreeSet<&String> = runs.flat_map(|it| it.sections.keys()).collect();
        let none = Calls::default();
        let times = names.iter().map(|&name| {
            let calls = self.runs().map(|it| it.sections.get(name).unwrap_or(&none));
            calls.map(|it| it.time).collect()
        });
        let times = family(judge, chance, times.collect());
        let mut changes: Vec<_> = (names.into_iter().zip(times))
            .map(|(name, time)| SectionChange {
                name: name.clone(),
                calls: self.sides.map(|runs| {
                    mean(runs, |it| {
                        it.timed.sections.get(name).unwrap_or(&none).count as f64
                    })
                }),
                moved: shift_of(name),
                time: time.less_shift(shift_of(name)),
            })
            .collect();
        changes.sort_by(|a, b| a.time.rank(&b.time));
        changes
    }

    pub fn states(&self, judge: &Judge, chance: f64, aliases: &Aliases) -> Vec<StateChange> {
        let mut all: BTreeMap<(&str, usize), Vec<Sum>> = BTreeMap::new();
        for (run, timed) in self.runs().enumerate().filter(|_| self.has_states) {
            for (thread, sums) in timed.states.iter().flatten() {
                for (state, &sum) in sums.iter().enumerate().filter(|it| it.1.amount > 0.0) {
                    let row = all.entry((aliases.thread(thread), state));
                    row.or_insert_with(|| vec![Sum::default(); judge.run_count()])[run] += sum;
                }
            }
        }
        let (keys, times): (Vec<_>, Vec<_>) = all.into_iter().unzip();
        let mut changes: Vec<_> = (keys.into_iter().zip(family(judge, chance, times)))
            .map(|((thread, state), time)| StateChange {
                thread: thread.to_owned(),
                state: STATES[state],
                time,
            })
            .collect();
        changes.sort_by(|a, b| a.time.rank(&b.time));
        changes
    }

    pub fn frames(&self, judge: &Judge, chance: f64) -> Vec<(FrameFigure, Change)> {
        let compare = |figure: FrameFigure| {
            let readings: Vec<_> = self.runs().map(|it| figure.read(&it.frames)).collect();
            let chance = chance / FrameFigure::ALL.len() as f64;
            (figure, judge.timed(&readings, chance))
        };
        let figures = FrameFigure::ALL.into_iter().filter(|_| self.has_frames);
        figures.map(compare).collect()
    }
}

/// Tests some times, each of which has a sum for each run.
fn family(judge: &Judge, chance: f64, times: Vec<Vec<Sum>>) -> Vec<Change> {
    let read = |sums: &Vec<Sum>| -> Vec<Reading> {
        let scaled = sums.iter().zip(&judge.per_run);
        scaled.map(|(&sum, &scale)| reading(sum, scale)).collect()
    };
    let readings: Vec<_> = times.iter().map(read).collect();
    let sizes: Vec<f64> = (readings.iter().map(|it| mean(it, |it| it.value))).collect();
    (readings.iter().zip(share_out(chance, &sizes)))
        .map(|(readings, chance)| judge.timed(readings, chance))
        .collect()
}
