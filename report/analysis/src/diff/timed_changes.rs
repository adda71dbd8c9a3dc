//! Compares the runs' sections, thread states and frames.

use std::collections::{BTreeMap, BTreeSet};

use frameperf_profile::State;

use super::aliases::Aliases;
use super::chances::share_out;
use super::change::Change;
use super::frame_figures::FrameFigure;
use super::judge::Judge;
use super::reading::{RUN_TO_RUN, Reading};
use super::sides::{Remarks, Sides, all_runs, mean};
use super::sum::{MS, Sum};
use super::timed::{Calls, STATES, Timed};

#[derive(Debug, Clone)]
pub struct SectionChange {
    pub name: String,
    /// A run's, before and after.
    pub calls: [f64; 2],
    /// The milliseconds of sampled work that moved in; negative if they moved out.
    pub moved: f64,
    pub time: Change,
}

#[derive(Debug)]
pub struct StateChange {
    pub thread: String,
    pub state: State,
    pub time: Change,
}

/// Which kinds of times all runs have. A kind that a run lacks was not measured, and is no change.
pub(super) struct Comparable<'a> {
    sides: Sides<'a>,
    pub has_sections: bool,
    pub has_sections_after: bool,
    pub has_states: bool,
    pub has_frames: bool,
}

impl<'a> Comparable<'a> {
    pub fn of(sides: Sides<'a>, remarks: &mut Remarks) -> Self {
        let mut all_have = |what: &str, has: fn(&Timed) -> bool| {
            let lacking = all_runs(sides).find(|run| !has(&run.timed));
            if let Some(run) = lacking.filter(|_| all_runs(sides).any(|it| has(&it.timed))) {
                let text = format!(
                    "{what} are not compared, since they are missing from {}",
                    run.name
                );
                remarks.warnings.push(text);
            }
            lacking.is_none()
        };
        let mut comparable = Self {
            sides,
            has_sections: all_have("sections", |it| !it.sections.is_empty()),
            has_sections_after: sides[1].iter().all(|run| !run.timed.sections.is_empty()),
            has_states: all_have("thread states", |it| it.states.is_some()),
            has_frames: all_have("frames", |it| !it.times.frames.is_empty()),
        };
        if comparable.has_frames {
            comparable.check_frames(remarks);
        }
        let sections = comparable.runs().flat_map(|it| &it.sections);
        let mut open = sections.filter(|(_, it)| it.is_mostly_unfinished());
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
        let runs = self.runs().filter(|_| self.has_sections_after);
        let names: BTreeSet<&String> = runs.flat_map(|it| it.sections.keys()).collect();
        let none = Calls::default();
        let times = (names.iter()).map(|name| self.runs().map(|run| section(run, name)).collect());
        let times = judge_all(judge, chance, times.collect());
        let mut changes: Vec<_> = (names.into_iter().zip(times))
            .map(|(name, time)| SectionChange {
                name: name.clone(),
                calls: self.sides.map(|runs| {
                    mean(runs, |it| {
                        it.timed.sections.get(name).unwrap_or(&none).count as f64
                    })
                }),
                moved: shift_of(name),
                time: time.with_move(shift_of(name)),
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
        let read = |sums: Vec<Sum>| sums.into_iter().map(Reading::of_time).collect();
        let (keys, times): (Vec<_>, Vec<_>) =
            all.into_iter().map(|(key, sums)| (key, read(sums))).unzip();
        let mut changes: Vec<_> = (keys.into_iter().zip(judge_all(judge, chance, times)))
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
        let before = || self.sides[0].iter().map(|run| &run.timed);
        let left_out_before = before()
            .map(|it| it.times.longest_unseen())
            .fold(0.0, f64::max);
        let budget_before = before().map(|it| it.budget as f64).fold(0.0, f64::max);
        let excused = |run: &Timed| run.times.excused_from(budget_before / MS);
        let excused_before = before().map(excused).fold(0.0, f64::max);
        let read = |figure: FrameFigure, run: &Timed| {
            let mut reading = figure.read(&run.times.frames);
            if figure == FrameFigure::Longest {
                // A long frame across the edge that both builds have is part of the scenario.
                let known = reading.value.max(left_out_before * RUN_TO_RUN);
                if run.times.longest_unseen() > known {
                    reading.slack[1] =
                        run.times.longest_unseen() - reading.value.max(left_out_before);
                }
            } else if figure == FrameFigure::Janky {
                // So is a slower pace, such as a menu's.
                reading.slack[1] = (excused(run) - excused_before).max(0.0);
            }
            reading
        };
        let compare = |figure: FrameFigure| {
            let readings: Vec<_> = self.runs().map(|run| read(figure, run)).collect();
            let chance = chance / FrameFigure::ALL.len() as f64;
            (figure, judge.timed(&readings, chance))
        };
        let figures = FrameFigure::ALL.into_iter().filter(|_| self.has_frames);
        figures.map(compare).collect()
    }
}

fn section(run: &Timed, name: &str) -> Reading {
    let calls = run.sections.get(name);
    let open_end = match calls {
        Some(calls) if calls.is_mostly_unfinished() => {
            Some("it was unfinished when a run ended; record for longer")
        }
        None if run.unseen_markers.factor > 1.0 => {
            Some("its markers may be among those that were lost; record again")
        }
        _ => None,
    };
    let time = calls.map(|it| it.time).unwrap_or_default();
    Reading {
        open_end,
        ..Reading::of_time(time).times(run.unseen_calls(name))
    }
}

/// Tests a table of times, which share `chance`. Each has a reading for each run.
fn judge_all(judge: &Judge, chance: f64, times: Vec<Vec<Reading>>) -> Vec<Change> {
    let divide = |runs: Vec<Reading>| -> Vec<Reading> {
        let runs = runs.into_iter().zip(&judge.per_run);
        runs.map(|(reading, &per_run)| reading.times(per_run))
            .collect()
    };
    let readings: Vec<_> = times.into_iter().map(divide).collect();
    let sizes: Vec<f64> = (readings.iter().map(|it| mean(it, |it| it.value))).collect();
    (readings.iter().zip(share_out(chance, &sizes)))
        .map(|(readings, chance)| judge.timed(readings, chance))
        .collect()
}
