//! `stat`: counts events instead of sampling them.

mod counting;
mod group;
mod rows;
mod table;

use std::fs::File;
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use self::counting::Counting;
use self::rows::{Reading, SortKey};
use crate::args::{CpuList, TargetArgs, parse_cpu_list};
use crate::console;
use crate::control::Control;
use crate::stop::Stop;
use crate::target::{Target, Workload, run_as};

const CHECK_INTERVAL: Duration = Duration::from_millis(2);

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  frameperf stat ./game
  frameperf stat -e task-clock,page-faults --per-thread -p 4242 --duration 5
  frameperf stat --group cpu-cycles,instructions --per-core --sort count ./game")]
pub struct StatArgs {
    /// What to count; see `frameperf list` [default: cycles, instructions, branches and stalls
    /// where the CPU counts them; task-clock, context-switches and page-faults]
    #[arg(
        short = 'e',
        long = "event",
        value_name = "EVENTS",
        value_delimiter = ','
    )]
    events: Vec<String>,

    /// Like -e, but these are counted together or not at all, so that their ratios hold; may be
    /// repeated
    #[arg(long = "group", value_name = "EVENTS")]
    groups: Vec<String>,

    /// Count only on these CPUs, such as 0-3,6
    #[arg(long, value_name = "CPUS", value_parser = parse_cpu_list)]
    cpu: Option<CpuList>,

    /// Print the counts every so many milliseconds
    #[arg(long, value_name = "MS", value_parser = parse_interval)]
    interval: Option<Duration>,

    /// Print each interval's own counts, not the totals so far
    #[arg(long, requires = "interval")]
    interval_only_values: bool,

    /// A row for each CPU
    #[arg(long)]
    per_core: bool,

    /// A row for each thread that runs at the start, with those that it starts
    #[arg(long)]
    per_thread: bool,

    /// The order of each event's rows, with --per-thread or --per-core
    #[arg(
        long,
        value_name = "KEYS",
        value_delimiter = ',',
        default_value = "count_per_thread,tid,cpu,count"
    )]
    sort: Vec<SortKey>,

    /// Also print each counter as the kernel gave it
    #[arg(long)]
    verbose: bool,

    /// Print comma-separated values
    #[arg(long)]
    csv: bool,

    /// Write to this file instead of standard output
    #[arg(short = 'o', long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    target: TargetArgs,
}

fn parse_interval(text: &str) -> Result<Duration, &'static str> {
    let ms = text.parse::<f64>().ok();
    let interval = ms.and_then(|ms| Duration::try_from_secs_f64(ms / 1000.0).ok());
    (interval.filter(|it| !it.is_zero())).ok_or("use milliseconds above 0, such as 1000")
}

/// Counts as `args` ask, and returns the exit status.
pub fn stat(args: &StatArgs) -> Result<u8> {
    let control = Control::new(&args.target, false)?;
    let file = args.open_output()?;
    if run_as::is_needed(&args.target) {
        let lent = file.as_ref().map(File::try_clone).transpose()?;
        let output = lent.map_or_else(Stdio::inherit, Stdio::from);
        let status = run_as::run(&args.target, &control, output, &[], || Ok(()));
        file.iter().for_each(drop_earlier_counts);
        return status;
    }
    let target = Target::new(&args.target, &control)?;
    let mut counting = Counting::start(args, &target)?;
    let command = args.target.command.split_first();
    let mut workload = command
        .map(|(name, rest)| Workload::start(name, rest, None))
        .transpose()?;
    let started = Instant::now();
    if let Some(workload) = &workload {
        counting.name_command(workload.pid());
    }
    let mut out: Box<dyn Write> = match &file {
        Some(file) => Box::new(file),
        None => Box::new(std::io::stdout()),
    };
    counting.caveats.iter().for_each(console::note);

    let mut stop = Stop::new(&control, args.target.duration);
    let mut last_print = Duration::ZERO;
    let mut before = Vec::new();
    loop {
        std::thread::sleep(CHECK_INTERVAL);
        let elapsed = started.elapsed();
        let is_over =
            workload.as_mut().and_then(Workload::status).is_some() || stop.is_due(elapsed, &target);
        let is_due = |interval| elapsed - last_print >= interval;
        if !is_over && !args.interval.is_some_and(is_due) {
            continue;
        }
        let totals = counting
            .read()
            .context("cannot read the counters; try again")?;
        let text = if args.interval_only_values {
            table::render(
                args,
                &Reading::since(&totals, &before),
                elapsed - last_print,
            )
        } else {
            table::render(args, &totals, elapsed)
        };
        out.write_all(text.as_bytes())
            .context("cannot write the counts")?;
        file.iter().for_each(drop_earlier_counts);
        (before, last_print) = (totals, elapsed);
        if is_over {
            workload.as_mut().map(Workload::report);
            return Ok(0);
        }
    }
}

impl StatArgs {
    /// What the file holds stays until there are counts to replace it.
    fn open_output(&self) -> Result<Option<File>> {
        let Some(path) = self.output.as_ref().filter(|_| !self.target.in_app) else {
            return Ok(None);
        };
        ensure!(
            !frameperf_perfdata::is_recording(path),
            "{path:?} is a recording, which this would destroy; give -o another name"
        );
        let mut options = File::options();
        let file = options.write(true).create(true).truncate(false).open(path);
        file.map(Some)
            .with_context(|| format!("cannot create {path:?} (choose another place with -o)"))
    }
}

/// Ends the file after what this run has written, if anything.
fn drop_earlier_counts(mut file: &File) {
    if let Ok(written @ 1..) = file.stream_position() {
        // Devices have no length to set.
        let _ = file.set_len(written);
    }
}
