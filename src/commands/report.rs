//! `frameperf report`: a table of where the samples fell, with call trees on request.

use std::mem::ManuallyDrop;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::NonEmptyStringValueParser;
use frameperf_analysis::aggregate::Direction;
use frameperf_analysis::{OffCpuMode, Weighing};
use frameperf_import::LoadOptions;
use frameperf_profile::StackForm;
use frameperf_views::report::{self, Options, SortKey};

use crate::input::{InputArgs, with_lines};
use crate::view_args::{AnnotationArgs, parse_percentage};
use crate::{messages, output, tui};

const TERMINAL_MIN_SHARE: f64 = 0.5;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  frameperf report --sort symbol
  frameperf report --tui
  frameperf report --children --sort jank,symbol
  frameperf report -g callee --symbols memcpy
  frameperf report -i run/perf.data --symdir build --sort srcline --csv -o lines.csv")]
pub struct Args {
    /// Write to FILE, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Browse the table and its trees in the terminal
    #[arg(long, visible_alias = "gui", conflicts_with_all = [
        "output", "csv", "max_stack", "percent_limit", "min_share", "print_event_count",
        "raw_period", "confidence",
    ])]
    tui: bool,
    /// Count each sample for its callers too
    #[arg(long)]
    children: bool,
    /// Print a call tree under each row; implies --children
    #[arg(short = 'g', long, value_name = "ROOT", num_args = 0..=1, default_missing_value = "caller")]
    call_graph: Option<TreeRoot>,
    /// Also print the trees that repeat part of another
    #[arg(long)]
    full_callgraph: bool,
    /// Print trees no more than N forks deep
    #[arg(long, value_name = "N")]
    max_stack: Option<usize>,
    /// Hide rows under P% of the total, and branches under P% of their parent
    #[arg(long, value_name = "P", default_value = "0", value_parser = parse_percentage)]
    percent_limit: f64,
    /// Hide rows and branches under P% of the total [default: 0.5 on a terminal, else 0]
    #[arg(long, value_name = "P", value_parser = parse_percentage)]
    min_share: Option<f64>,
    /// What makes a row: any of comm, pid, tid, cpu, dso, symbol, vaddr_in_file, srcline.
    /// With jank among them, rows are ordered by their excess in janky frames
    #[arg(
        long,
        value_name = "KEY,...",
        value_delimiter = ',',
        default_value = "comm,pid,tid,dso,symbol",
        value_parser = parse_sort
    )]
    sort: Vec<Sort>,
    /// Add a column of sample counts
    #[arg(short = 'n', long)]
    print_sample_count: bool,
    /// Add columns of event counts
    #[arg(long)]
    print_event_count: bool,
    /// Print event counts in place of percentages
    #[arg(long)]
    raw_period: bool,
    /// Write the table as CSV
    #[arg(long)]
    csv: bool,
    /// What stands between the cells of --csv
    #[arg(long, value_name = "TEXT", default_value = ",", value_parser = NonEmptyStringValueParser::new())]
    csv_separator: String,
    #[command(flatten)]
    annotations: AnnotationArgs,
    #[command(flatten)]
    input: InputArgs,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum TreeRoot {
    /// The row is the caller: show what it calls
    Caller,
    /// The row is the callee: show what calls it
    Callee,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Sort {
    Key(SortKey),
    Jank,
}

fn parse_sort(text: &str) -> Result<Sort, String> {
    match text {
        "jank" => Ok(Sort::Jank),
        key => key.parse().map(Sort::Key),
    }
}

impl Args {
    pub fn run(&self) -> Result<u8> {
        let path = self.output.as_deref();
        let prunes_unasked = self.min_share.is_none() && !self.csv && output::is_terminal(path);
        let default_share = if prunes_unasked {
            TERMINAL_MIN_SHARE
        } else {
            0.0
        };
        let options = self.to_options(self.min_share.unwrap_or(default_share));

        ensure!(
            options.jank || !options.by_jank,
            "--sort jank cannot go with --no-jank; drop one"
        );

        if self.tui {
            tui::check_terminal()?;
        }

        let source_lines = options.sort.contains(&SortKey::SourceLine);
        let profile = self.input.load_stacks(LoadOptions {
            keeps_addresses_apart: options.sort.contains(&SortKey::VaddrInFile),
            ..with_lines(source_lines)
        })?;
        ensure!(
            !options.by_jank || !profile.timeline.frames.is_empty(),
            "--sort jank needs frames, and the recording has none; --frame-data FILE joins a dump"
        );
        ensure!(
            !profile.lacks_cpus || !options.sort.contains(&SortKey::Cpu),
            frameperf_analysis::Error::NoCpus("--sort cpu")
        );
        // The process is about to end, which frees it faster.
        let profile = ManuallyDrop::new(profile);
        let as_simpleperf = Weighing {
            usual_off_cpu: OffCpuMode::UntilNextSample,
            stacks: StackForm::AS_RECORDED,
            added_counters: self.print_event_count,
            ..Weighing::default()
        };
        let selected = self.input.select(&profile, as_simpleperf)?;
        if self.tui {
            tui::run(&selected, browsing(&options))?;
            // The screen is gone, and its warnings with it.
            messages::print_quality(&selected);
            return Ok(0);
        }
        output::write(path, |out| report::write(&selected, &options, out))?;

        if options.call_graph.is_some() && options.printed_trees().is_none() {
            messages::warning("call trees need `symbol` among the --sort keys, and no --csv");
        }
        if prunes_unasked && !selected.is_empty() {
            messages::note(format_args!(
                "rows and branches under {TERMINAL_MIN_SHARE}% are hidden; --min-share 0 shows all"
            ));
        }
        messages::hint_at_verdicts(&selected);
        messages::print_quality(&selected);
        Ok(0)
    }

    fn to_options(&self, min_share: f64) -> Options {
        let keys = self.sort.iter().filter_map(|sort| match sort {
            Sort::Key(key) => Some(*key),
            Sort::Jank => None,
        });
        let keys: Vec<_> = keys.collect();
        Options {
            sort: if keys.is_empty() {
                SortKey::DEFAULT.to_vec()
            } else {
                keys
            },
            jank: !self.annotations.no_jank,
            by_jank: self.sort.contains(&Sort::Jank),
            confidence: self.annotations.confidence,
            children: self.children,
            call_graph: self.call_graph.map(|root| match root {
                TreeRoot::Caller => Direction::Callees,
                TreeRoot::Callee => Direction::Callers,
            }),
            full_call_graph: self.full_callgraph,
            max_stack: self.max_stack,
            percent_limit: self.percent_limit,
            min_share,
            sample_count: self.print_sample_count,
            event_count: self.print_event_count,
            raw_period: self.raw_period,
            csv: self.csv.then(|| self.csv_separator.clone()),
        }
    }
}

fn browsing(options: &Options) -> tui::Options {
    tui::Options {
        direction: options.call_graph.unwrap_or(Direction::Callees),
        order: match options.by_jank {
            true => tui::Order::Jank,
            false => tui::Order::Total,
        },
        jank: options.jank,
        sample_count: options.sample_count,
    }
}
