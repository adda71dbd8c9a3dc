//! The flags of `stat`.

use std::path::PathBuf;
use std::time::Duration;

use super::rows::SortKey;
use crate::args::{CpuList, TargetArgs};
use crate::kernel::settings::parse_cpu_list;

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
    pub(super) events: Vec<String>,

    /// Like -e, but these are counted together or not at all, so that their ratios hold; may be
    /// repeated
    #[arg(long = "group", value_name = "EVENTS")]
    pub(super) groups: Vec<String>,

    /// Count only on these CPUs, such as 0-3,6
    #[arg(long, value_name = "CPUS", value_parser = parse_cpu_list)]
    pub(super) cpu: Option<CpuList>,

    /// Print the counts every so many milliseconds
    #[arg(long, value_name = "MS", value_parser = parse_interval)]
    pub(super) interval: Option<Duration>,

    /// Print each interval's own counts, not the totals so far
    #[arg(long, requires = "interval")]
    pub(super) interval_only_values: bool,

    /// A row for each CPU
    #[arg(long)]
    pub(super) per_core: bool,

    /// A row for each thread that runs at the start, with those that it starts
    #[arg(long)]
    pub(super) per_thread: bool,

    /// The order of each event's rows, with --per-thread or --per-core
    #[arg(
        long,
        value_name = "KEYS",
        value_delimiter = ',',
        default_value = "count_per_thread,tid,cpu,count"
    )]
    pub(super) sort: Vec<SortKey>,

    /// Also print each counter as the kernel gave it
    #[arg(long)]
    pub(super) verbose: bool,

    /// Print comma-separated values
    #[arg(long)]
    pub(super) csv: bool,

    /// Write to this file instead of standard output
    #[arg(short = 'o', long, value_name = "FILE")]
    pub(super) output: Option<PathBuf>,

    #[command(flatten)]
    pub(super) target: TargetArgs,
}

fn parse_interval(text: &str) -> Result<Duration, &'static str> {
    let ms = text.parse::<f64>().ok();
    let interval = ms.and_then(|ms| Duration::try_from_secs_f64(ms / 1000.0).ok());
    (interval.filter(|it| !it.is_zero())).ok_or("use milliseconds above 0, such as 1000")
}
