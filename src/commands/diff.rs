//! `frameperf diff`: what changed between two builds.

mod files;
mod repeats;
mod side_args;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use frameperf_analysis::diff::{Diff, Gate, Outcome, Per, Run, Verdict};
use frameperf_analysis::{Quality, Selected, Weighing};
use frameperf_frames::Rules;
use frameperf_import::{KernelWindows, LoadOptions};
use frameperf_profile::Profile;
use frameperf_views::diff::{flamegraph, json, markdown, text};

use self::repeats::Repeats;
use self::side_args::{SideArgs, SideSymbols};
use super::gates;
use crate::input::{self, FrameArgs, SelectionArgs, SymbolArgs};
use crate::view_args::parse_percentage;
use crate::{messages, output, progress};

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
    /// The runs after the change; all other recordings are then those before it
    #[arg(long, value_name = "AFTER", num_args = 1..)]
    vs: Vec<PathBuf>,
    /// Divide amounts by this, if the runs did not do the same work [default: run]
    #[arg(long, value_name = "UNIT")]
    per: Option<PerArg>,
    /// List this many rows of each table
    #[arg(long, value_name = "N", default_value_t = 10)]
    limit: usize,
    /// Print JSON, with every row
    #[arg(long)]
    json: bool,
    /// Print a short report in Markdown, for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Also draw a differential flame graph; - is standard output, in place of the tables
    #[arg(short, long, value_name = "FILE.svg")]
    output: Option<PathBuf>,
    /// Leave frames under P% of the total out of the flame graph
    #[arg(long, value_name = "P", default_value_t = 0.05, value_parser = parse_percentage)]
    min_share: f64,
    /// Exit with 3 if WHAT grew by more than LIMIT, such as 5% or 20ms, and with 4 if that is in
    /// doubt. WHAT is total (the default), function:NAME, section:NAME, janky, mean, p50, p90, p95,
    /// p99, longest or late (may be repeated)
    #[arg(long, value_name = "[WHAT=]LIMIT")]
    fail_above: Vec<Gate>,
    #[command(flatten)]
    sides: SideArgs,
    #[command(flatten)]
    symbols: SymbolArgs,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    frames: FrameArgs,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum PerArg {
    Run,
    Second,
    Frame,
}

impl Args {
    pub fn run(&self) -> Result<u8> {
        let files = match (&self.recordings[..], &self.vs[..]) {
            ([before, after], []) => [before, after].map(std::slice::from_ref),
            (before, after @ [_, ..]) => [before, after],
            _ => {
                messages::error(
                    "name two sides: BEFORE AFTER, or for several runs BEFORE... --vs AFTER...",
                );
                return Ok(2);
            }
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
        let files = [files::of_side(files[0])?, files::of_side(files[1])?];
        output::spare_inputs(self.output.as_deref())?;
        ensure!(
            self.frames.frame_data.is_empty(),
            "a dump belongs to one run; use --before-frame-data and --after-frame-data"
        );
        let [before, after] = self.sides.split();
        let mut repeats = Repeats::new(&files, !self.fail_above.is_empty());
        let windows = KernelWindows::default();
        let before = self.load(&files[0], &before, &mut repeats, &windows)?;
        let after = self.load(&files[1], &after, &mut repeats, &windows)?;
        let per = self.per.map(|per| match per {
            PerArg::Run => Per::Run,
            PerArg::Second => Per::Second,
            PerArg::Frame => Per::Frame,
        });
        let diff = progress::during("comparing", || Diff::new(&before, &after, per))?;
        diff.notes.iter().for_each(messages::note);
        diff.warnings.iter().for_each(messages::warning);
        let outcomes = gates::collect(self.fail_above.iter().map(|gate| gate.check(&diff)))?;

        self.print(&diff, &outcomes)?;
        Ok(gates::report(&outcomes))
    }

    fn load(
        &self,
        files: &[PathBuf],
        side: &SideSymbols,
        repeats: &mut Repeats,
        kernel_windows: &KernelWindows,
    ) -> Result<Vec<Run>> {
        ensure!(
            side.frame_data.is_empty() || files.len() == 1,
            "a dump belongs to one run; store each in its recording with `frameperf frames --save`"
        );
        let weighing = self.symbols.to_weighing(Weighing::default());
        let selection = self.selection.to_selection(&self.frames, weighing);
        let options = side.apply(&self.symbols).to_options(LoadOptions {
            identifies_samples: true,
            kernel_windows: kernel_windows.clone(),
            ..LoadOptions::default()
        })?;
        let load = |path: &PathBuf| {
            let name = path.display().to_string();
            let rules = self.frames.rules();
            let profile = match files::is_dump(path) {
                true => load_dumps(path, side.frame_data, &rules)?,
                false => input::load(&[path], &options, side.frame_data, &rules)?,
            };
            if !self.fail_above.is_empty() {
                gates::ensure_complete(&name, &profile)?;
            }
            repeats.check(path, &profile)?;
            let all = Selected::new(&profile, &selection).with_context(|| name.clone())?;
            let selected = all.of_leading_event();
            let run = progress::during("adding up", || Run::of(&name, &selected))?;
            let quality = Quality::of(&selected);
            for warning in quality.warnings() {
                messages::warning(format_args!("{name}: {warning}"));
            }
            let mut notes = profile.notes.clone();
            if selected.len() < all.len() {
                let event = &selected.event_table()[selected.events()[0]].name;
                notes.push(format!(
                    "comparing only {event}; --event picks another event"
                ));
            }
            notes.extend((!profile.events.is_empty()).then(|| quality.summary()));
            for note in notes {
                messages::note(format_args!("{name}: {note}"));
            }
            Ok(run)
        };
        files.iter().map(load).collect()
    }

    fn print(&self, diff: &Diff, outcomes: &[Outcome]) -> Result<()> {
        if let Some(path) = &self.output {
            ensure!(
                diff.has_samples,
                "dumps have no samples to draw a flame graph of; leave out -o"
            );
            output::write(Some(path), |out| {
                flamegraph::write(diff, self.min_share, out)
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
            false if self.markdown => markdown::write(diff, outcomes, self.limit, out),
            false => text::write(diff, Verdict::worst(outcomes), self.limit, out),
        })
    }
}

/// One run of a dump, and of the `others` that were taken with it.
fn load_dumps(path: &Path, others: &[PathBuf], rules: &Rules) -> Result<Profile> {
    let paths = [&[path.to_owned()], others].concat();
    let name = || path.display().to_string();
    let profile = input::load_dumps(&paths, rules).with_context(name)?;
    input::ensure_one_app(&profile).with_context(name)?;
    Ok(profile)
}
