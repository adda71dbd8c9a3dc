//! What changed between two builds, in time and not in shares.
//!
//! A [`Run`] is what is kept of one recording. [`checks`] refuses runs that cannot be compared,
//! [`matching`] joins the others by name into one [`tree`], [`noise`] tells changes from chance,
//! and [`moves`] finds the work that only went elsewhere.

mod checks;
mod functions;
mod gate;
mod matching;
mod missing;
mod moves;
mod names;
mod noise;
mod paths;
mod run;
mod sameness;
mod stripped;
mod tails;
#[cfg(test)]
pub(crate) mod tests;
mod timed;
mod tree;

pub use checks::Refusal;
pub use gate::{Gate, Outcome, Verdict};
pub use moves::Move;
pub use noise::{Change, FALSE_ALARMS, Finding};
pub use paths::Path;
pub use run::Run;
pub use timed::FrameFigure;

use self::matching::Matched;
use self::noise::{Budget, Judge, Scope};
use self::tree::Sum;
use crate::profile::Event;
use crate::states::State;

/// What amounts are divided by.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum Per {
    #[default]
    Run,
    Second,
    Frame,
}

impl Per {
    pub fn name(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Second => "second",
            Self::Frame => "frame",
        }
    }
}

/// The runs of one build. Figures are means over them.
#[derive(Debug)]
pub struct Side {
    pub files: Vec<String>,
    pub seconds: f64,
    pub frames: f64,
    pub samples: f64,
}

#[derive(Debug)]
pub struct FunctionChange {
    pub name: String,
    /// File names, without versions and hashes.
    pub libraries: Vec<String>,
    pub own: Change,
    /// With all that it calls. `None` unless both sides have call graphs.
    pub children: Option<Change>,
}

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

/// Sampled amounts are milliseconds if the event counts time, and else events. Lists have the
/// real changes first, and then the largest.
pub struct Diff {
    /// Before and after.
    pub sides: [Side; 2],
    pub event: Event,
    pub per: Per,
    pub total: Change,
    pub functions: Vec<FunctionChange>,
    pub moves: Vec<Move>,
    pub sections: Vec<SectionChange>,
    pub states: Vec<StateChange>,
    pub frames: Vec<(FrameFigure, Change)>,
    /// What makes the comparison doubtful, each with its remedy.
    pub warnings: Vec<String>,
    /// What was done to make the sides comparable.
    pub notes: Vec<String>,
    /// All samples, selected or not, with those that were lost.
    recording: Change,
    /// As `sections`, but also if the runs before have none at all, so that a first one is new.
    gated_sections: Vec<SectionChange>,
    matched: Matched,
    judge: Judge,
    /// For each node of the tree, the part of its own change that is a move.
    shifts: Vec<f64>,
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
        let timed = timed::Comparable::of(sides, &mut remarks);
        let budget = Budget::new(&timed, matched.has_stacks);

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
            event: before[0].event.clone(),
            per,
            total: judge.sampled(&totals, Scope::Selection, budget.total),
            recording: judge.sampled(&recorded, Scope::Recording, budget.total),
            functions: functions::compare(&matched, &judge, &budget, &moved.shifts),
            sections: if timed.has_sections {
                sections.clone()
            } else {
                Vec::new()
            },
            gated_sections: sections,
            states: timed.states(&judge, budget.states, &matched.aliases),
            frames: timed.frames(&judge, budget.frames),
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

impl Side {
    fn of(runs: &[Run]) -> Self {
        Self {
            files: runs.iter().map(|run| run.name.clone()).collect(),
            seconds: mean(runs, |run| run.seconds),
            frames: mean(runs, |run| run.timed.frames.len() as f64),
            samples: mean(runs, |run| run.samples as f64),
        }
    }
}

/// Before and after.
type Sides<'a> = [&'a [Run]; 2];

#[derive(Default)]
struct Remarks {
    warnings: Vec<String>,
    notes: Vec<String>,
}

const SIDE_NAMES: [&str; 2] = ["before", "after"];
const MS: f64 = 1e6;

/// Those before, and then those after: the order of every list with an entry for each run.
fn all_runs<'a>(sides: Sides<'a>) -> impl Iterator<Item = &'a Run> + Clone {
    sides.into_iter().flatten()
}

fn mean<T>(items: &[T], value: impl Fn(&T) -> f64) -> f64 {
    items.iter().map(value).sum::<f64>() / items.len().max(1) as f64
}
