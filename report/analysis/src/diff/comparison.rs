//! Runs the steps of a comparison, and holds its results.

use frameperf_profile::Event;

use super::chances::FALSE_ALARMS;
use super::change::Change;
use super::checks;
use super::findings::{self, FindingChange};
use super::frame_figures::{FrameFigure, FrameTime};
use super::functions::{self, FunctionChange};
use super::judge::Judge;
use super::matching::Matched;
use super::moves::{self, Move};
use super::refusal::Refusal;
use super::run::{Per, Run};
use super::sampling::Scope;
use super::sides::{Sides, all_runs, mean};
use super::sum::Sum;
use super::timed_changes::{Comparable, SectionChange, StateChange};

/// The runs of one build. Figures are means over them.
#[derive(Debug)]
pub struct Side {
    pub files: Vec<String>,
    pub seconds: f64,
    pub frames: f64,
    pub samples: f64,
    /// The frames of all its runs, from which the frame figures are read.
    pub frame_times: Vec<FrameTime>,
}

/// Sampled amounts are milliseconds if the event counts time, and else events. Lists have the
/// real changes first, and then the largest.
pub struct Diff {
    /// Before and after.
    pub sides: [Side; 2],
    /// Dumps have none: their `event`, `total` and `functions` say nothing.
    pub has_samples: bool,
    pub event: Event,
    pub per: Per,
    /// The sum of the findings' late time, if frames were compared.
    pub late: Option<Change>,
    pub findings: Vec<FindingChange>,
    pub total: Change,
    pub functions: Vec<FunctionChange>,
    pub moves: Vec<Move>,
    pub sections: Vec<SectionChange>,
    pub states: Vec<StateChange>,
    pub frames: Vec<(FrameFigure, Change)>,
    /// Reasons to distrust the comparison, each with its remedy.
    pub warnings: Vec<String>,
    /// What was done to make the sides comparable.
    pub notes: Vec<String>,
    /// Why no limit can simply pass.
    pub(super) doubt: Option<String>,
    /// All samples, selected or not, with those that were lost.
    pub(super) recording: Change,
    /// As `sections`, but also if the runs before have none at all, so that a first one is new.
    pub(super) gated_sections: Vec<SectionChange>,
    pub(super) matched: Matched,
    pub(super) judge: Judge,
    /// For each node of the tree, the part of its own change that is a move.
    pub(super) shifts: Vec<f64>,
}

impl Diff {
    /// Without `per`, amounts are those of a run, and runs of unlike set durations are refused.
    pub fn new(before: &[Run], after: &[Run], per: Option<Per>) -> Result<Self, Refusal> {
        let sides = [before, after];
        checks::refuse(sides, per)?;
        let mut remarks = checks::remarks(sides, per);
        let per = per.unwrap_or_default();
        let matched = Matched::new(sides, per, &mut remarks);
        let judge = Judge::new(sides, per);
        let timed = Comparable::of(sides, &mut remarks);
        let budget = Budget::new(sides, &timed, matched.has_stacks);
        let compare = || findings::compare(sides, &matched, &judge, budget.findings);
        let (late, findings) = timed.has_frames.then(compare).unzip();

        let totals: Vec<Sum> = (matched.tree.sums.iter())
            .map(|run| run.iter().map(|&(_, sum)| sum).sum())
            .collect();
        let moved = moves::find(&matched, &judge, budget.moves);
        let recorded: Vec<Sum> = all_runs(sides).map(|run| run.missing.recorded).collect();
        let sections = timed.sections(&judge, budget.sections, |name| {
            moved.in_section(&matched, name) * f64::from(before[0].event.counts_time)
        });
        Ok(Self {
            sides: sides.map(Side::of),
            has_samples: before[0].has_samples(),
            event: before[0].event.clone(),
            per,
            late,
            findings: findings.unwrap_or_default(),
            total: judge.sampled(&totals, Scope::Selection, budget.total),
            recording: judge.sampled(&recorded, Scope::Recording, budget.total),
            functions: functions::compare(
                &matched,
                &judge,
                [budget.own, budget.children],
                &moved.shifts,
            ),
            sections: if timed.has_sections {
                sections.clone()
            } else {
                Vec::new()
            },
            gated_sections: sections,
            states: timed.states(&judge, budget.states, &matched.aliases),
            frames: timed.frames(&judge, budget.frames),
            doubt: (after.iter())
                .find_map(|run| Some(format!("in {}, {}", run.name, run.timed.times.doubt()?))),
            moves: moved.moves,
            shifts: moved.shifts,
            warnings: remarks.warnings,
            notes: remarks.notes,
            matched,
            judge,
        })
    }

    /// Whether the variation between runs was measured. If not, noise is only that within a run.
    pub fn has_repeats(&self) -> bool {
        self.sides.iter().any(|side| side.files.len() > 1)
    }

    /// Whether anything changed or moved by more than noise.
    pub fn has_changes(&self) -> bool {
        let functions = self.functions.iter();
        let mut all = (functions.flat_map(|it| it.children.iter().chain([&it.own])))
            .chain(self.sections.iter().map(|it| &it.time))
            .chain(self.states.iter().map(|it| &it.time))
            .chain(self.frames.iter().map(|it| &it.1))
            .chain(self.findings.iter().map(|it| &it.late))
            .chain(&self.late)
            .chain([&self.total]);
        !self.moves.is_empty() || all.any(Change::is_real)
    }

    /// The unit of sampled amounts.
    pub fn unit(&self) -> &str {
        match self.event.counts_time {
            true => "ms",
            false => &self.event.name,
        }
    }
}

/// The chance of a false alarm that each family of tests may use.
struct Budget {
    total: f64,
    own: f64,
    children: f64,
    moves: f64,
    sections: f64,
    states: f64,
    frames: f64,
    findings: f64,
}

impl Budget {
    fn new(sides: Sides, timed: &Comparable, has_stacks: bool) -> Self {
        let sampled = f64::from(sides[0][0].has_samples());
        let has_findings = all_runs(sides).any(|run| !run.timed.findings.is_empty());
        let parts = [
            2.0 * sampled,
            4.0 * sampled,
            7.0 * f64::from(has_stacks),
            1.0 * sampled,
            1.5 * f64::from(timed.has_sections_after),
            1.0 * f64::from(timed.has_states),
            1.5 * f64::from(timed.has_frames),
            6.0 * f64::from(timed.has_frames && has_findings),
        ];
        let sum = parts.iter().sum::<f64>().max(1.0);
        let [
            total,
            own,
            children,
            moves,
            sections,
            states,
            frames,
            findings,
        ] = parts.map(|part| FALSE_ALARMS * part / sum);
        Self {
            total,
            own,
            children,
            moves,
            sections,
            states,
            frames,
            findings,
        }
    }
}

impl Side {
    fn of(runs: &[Run]) -> Self {
        Self {
            files: runs.iter().map(|run| run.name.clone()).collect(),
            seconds: mean(runs, |run| run.seconds),
            frames: mean(runs, |run| run.timed.times.frames.len() as f64),
            samples: mean(runs, |run| run.samples as f64),
            frame_times: (runs.iter().flat_map(|run| &run.timed.times.frames).copied()).collect(),
        }
    }
}
