//! `frameperf diff`: what changed between two builds.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use frameperf_analysis::diff::Verdict;
use frameperf_views::diff::{flamegraph, json, markdown, text};

use super::comparing::{Compared, ComparingArgs, Reading, SideArgs};
use super::gates;
use crate::input::{FrameArgs, SelectionArgs, SymbolArgs};
use crate::{messages, output};

#[derive(Debug, clap::Args)]
#[command(
    override_usage = "frameperf diff [OPTIONS] BEFORE AFTER\n       \
        frameperf diff [OPTIONS] BEFORE... --vs AFTER...",
    after_help = "Exit status: 0 done, 1 failed, 2 wrong usage, 3 a limit of --fail-above was exceeded,
4 a limit may be exceeded, but noise or missing data leaves it in doubt.

Examples:
  frameperf diff old.data new.data -o diff.svg
  frameperf diff old-framestats.txt new-framestats.txt
  frameperf diff old-*.data --vs new-*.data --per frame
  frameperf diff old/ new/ --fail-above 5% --fail-above section:startup=20ms
  frameperf diff old/ new/ --fail-above late=200ms --markdown > comment.md"
)]
pub struct Args {
    /// BEFORE and AFTER: each a recording, a dump, a folder of runs, or NAME.data for the
    /// series NAME-1.data, NAME-2.data, ... of --repeat in `run` or `app`
    #[arg(value_name = "RECORDING", required = true)]
    recordings: Vec<PathBuf>,
    /// Print JSON, with every row
    #[arg(long)]
    json: bool,
    /// Print a short report in Markdown, for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Also draw a differential flame graph; - is standard output, in place of the tables
    #[arg(short, long, value_name = "FILE.svg")]
    output: Option<PathBuf>,
    #[command(flatten)]
    comparing: ComparingArgs,
    #[command(flatten)]
    sides: SideArgs,
    #[command(flatten)]
    symbols: SymbolArgs,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    frames: FrameArgs,
}

impl Args {
    pub fn run(&self) -> Result<u8> {
        let Some(names) = self.comparing.sides(&self.recordings) else {
            return Ok(2);
        };
        if (self.json || self.markdown)
            && self.output.as_ref().is_some_and(|it| it.as_os_str() == "-")
        {
            let flag = if self.json { "--json" } else { "--markdown" };
            messages::error(format_args!(
                "{flag} and -o - both write to standard output; give -o a file"
            ));
            return Ok(2);
        }
        let reading = Reading {
            sides: &self.sides,
            symbols: &self.symbols,
            selection: &self.selection,
            frames: &self.frames,
        };
        let compared = (self.comparing).compare(names, &reading, self.output.as_deref())?;
        self.print(&compared)?;
        Ok(gates::report(&compared.outcomes))
    }

    fn print(&self, Compared { diff, outcomes, .. }: &Compared) -> Result<()> {
        let limit = self.comparing.limit;
        if let Some(path) = &self.output {
            ensure!(
                diff.has_samples,
                "dumps have no samples to draw a flame graph of; leave out -o"
            );
            output::write(Some(path), |out| {
                flamegraph::write(diff, self.comparing.min_share, out)
            })?;
            if path.as_os_str() == "-" {
                return Ok(());
            }
            messages::note(format_args!(
                "wrote {}; open it in a browser",
                path.display()
            ));
        }
        output::write(None, |out| match self.json {
            true => json::write(diff, outcomes, out),
            false if self.markdown => markdown::write(diff, outcomes, limit, out),
            false => text::write(diff, Verdict::worst(outcomes), limit, out),
        })
    }
}
