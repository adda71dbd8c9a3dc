//! Reads the runs of two builds and compares them, for `diff` and for `html`.

mod files;
mod reading;
mod repeats;
mod side_args;

use std::path::{Path, PathBuf};

use anyhow::Result;
use frameperf_analysis::diff::{Diff, Gate, Outcome, Per};
use frameperf_views::diff::page::Remarks;

pub use self::reading::Reading;
pub use self::side_args::SideArgs;
use super::gates;
use crate::view_args::parse_percentage;
use crate::{messages, output, progress};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Comparing")]
pub struct ComparingArgs {
    /// The runs after the change; all other recordings are then those before it
    #[arg(long, value_name = "AFTER", num_args = 1..)]
    vs: Vec<PathBuf>,
    /// Divide amounts by this, if the runs did not do the same work [default: run]
    #[arg(long, value_name = "UNIT")]
    per: Option<PerArg>,
    /// List this many rows of each table
    #[arg(long, value_name = "N", default_value_t = 10)]
    pub limit: usize,
    /// Leave frames under P% of the total out of the flame graph
    #[arg(long, value_name = "P", default_value_t = 0.05, value_parser = parse_percentage)]
    pub min_share: f64,
    /// Exit with 3 if WHAT grew by more than LIMIT, such as 5% or 20ms, and with 4 if that is in
    /// doubt. WHAT is total (the default), function:NAME, section:NAME, janky, mean, p50, p90, p95,
    /// p99, longest or late (may be repeated)
    #[arg(long, value_name = "[WHAT=]LIMIT")]
    fail_above: Vec<Gate>,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum PerArg {
    Run,
    Second,
    Frame,
}

pub struct Compared {
    pub diff: Diff,
    /// Of `--fail-above`.
    pub outcomes: Vec<Outcome>,
    /// What was said about single runs.
    pub remarks: Remarks,
}

impl ComparingArgs {
    pub fn has_vs(&self) -> bool {
        !self.vs.is_empty()
    }

    /// The names of the runs before and after. If there are not two sides, says so.
    pub fn sides<'a>(&'a self, positional: &'a [PathBuf]) -> Option<[&'a [PathBuf]; 2]> {
        match (positional, &self.vs[..]) {
            ([before, after], []) => Some([before, after].map(std::slice::from_ref)),
            (before @ [_, ..], after @ [_, ..]) => Some([before, after]),
            _ => {
                messages::error(
                    "name two sides: BEFORE AFTER, or for several runs BEFORE... --vs AFTER...",
                );
                None
            }
        }
    }

    /// Refuses an `output` that is one of the runs.
    pub fn compare(
        &self,
        names: [&[PathBuf]; 2],
        reading: &Reading,
        output: Option<&Path>,
    ) -> Result<Compared> {
        let files = [files::of_side(names[0])?, files::of_side(names[1])?];
        output::spare_inputs(output)?;
        let ([before, after], remarks) = reading.runs(&files, !self.fail_above.is_empty())?;
        let per = self.per.map(|per| match per {
            PerArg::Run => Per::Run,
            PerArg::Second => Per::Second,
            PerArg::Frame => Per::Frame,
        });
        let diff = progress::during("comparing", || Diff::new(&before, &after, per))?;
        diff.notes.iter().for_each(messages::note);
        diff.warnings.iter().for_each(messages::warning);
        let outcomes = gates::collect(self.fail_above.iter().map(|gate| gate.check(&diff)))?;
        Ok(Compared {
            diff,
            outcomes,
            remarks,
        })
    }
}
