//! `frameperf run`: records a game on this machine, and says what made its frames late.

mod jvm;
mod runtimes;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::{Args as _, FromArgMatches};
use frameperf_analysis::Weighing;
use frameperf_record::{Plan, Series};
use frameperf_vulkan::Layer;

use super::app::series;
use super::{frames, hottest, html, record};
use crate::input::{with_lines, with_waits};
use crate::{messages, output};

const PAGE: &str = "report.html";
const MOST_SAMPLES_FOR_A_QUICK_PAGE: usize = 1_000_000;

#[derive(Debug, clap::Args)]
#[command(
    mut_arg("dwarf", |arg| arg.help("Record call stacks from unwind tables; the default here")),
    after_help = "Examples:
  frameperf run ./game --level 3
  frameperf run --open -p 4242 --duration 30
  frameperf run --repeat 5 -o before.data ./game --benchmark
  frameperf run java -jar game.jar
  frameperf run --frame-function Server::tick ./server"
)]
pub struct Args {
    /// Show report.html in the browser
    #[arg(long)]
    open: bool,
    /// Run the command N times, into perf-1.data, perf-2.data and so on, and answer for all runs
    #[arg(long, value_name = "N", requires = "command", conflicts_with_all = ["pids", "tids", "app"],
          value_parser = clap::value_parser!(u32).range(1..=1000))]
    repeat: Option<u32>,
    #[command(flatten)]
    record: record::Args,
}

pub fn run(args: &Args) -> Result<u8> {
    let mut plan = args.record.to_plan_for_game()?;
    jvm::prepare(&mut plan);
    runtimes::prepare(&mut plan);
    let (recording, page) = (&plan.output, Path::new(PAGE));
    // Now, and not after an hour of play.
    ensure!(
        !output::is_stream(recording) && recording.file_name() != Some(PAGE.as_ref()),
        "`run` reads its recording back and writes {PAGE}; give -o another file"
    );
    output::spare_inputs(Some(page))?;
    let symfs = plan.symfs.clone();
    let (status, recordings) = match args.repeat {
        Some(count) => record_series(plan, count)?,
        None => (record::follow(&plan)?, vec![plan.output]),
    };

    let mut flags = Vec::from_iter(recordings.iter().map(|it| ("--input=", it.as_os_str())));
    let symfs = symfs.iter().filter(|it| it.is_dir());
    flags.extend(symfs.map(|it| ("--symdir=", it.as_os_str())));
    let frames: frames::Args = as_if_given(frames::Args::augment_args, &flags)?;
    let html: html::Args = as_if_given(html::Args::augment_args, &flags)?;
    let profile = frames.input.load(with_lines(true))?;
    let selected = frames.input.select(&profile, Weighing::default())?;
    let with_waits = selected.reweighed(with_waits())?;
    let write_page = || {
        let written = html.write(&with_waits);
        if args.open && written.is_ok() {
            open(page);
        }
        written
    };
    // A page that is quick to write comes first, since a pager may hold the answer for long.
    let written = (profile.samples.len() <= MOST_SAMPLES_FOR_A_QUICK_PAGE).then(write_page);
    match frames::has_anything_to_show(&profile) {
        true => frames.show(&selected)?,
        false => hottest::print(&with_waits)?,
    }
    written.unwrap_or_else(write_page)?;
    messages::note(format_args!("wrote {PAGE}; open it in a browser"));
    Ok(status)
}

/// Ends at Ctrl-C, or with the first run whose command fails. Returns the exit status and the files.
fn record_series(mut plan: Plan, count: u32) -> Result<(u8, Vec<PathBuf>)> {
    let mut files = series::name_files(&plan.output, count)?;
    if plan.output.exists() {
        messages::warning(format_args!(
            "{} is no part of this series, but `diff` reads it in the series' place; remove it, or \
             give -o another name",
            plan.output.display()
        ));
    }
    let layer = record::install_layer(&plan);
    let variables = layer.as_ref().map(Layer::variables).unwrap_or_default();
    let mut series = Series::begin(&plan)?;
    for number in 1..=files.len() {
        plan.output.clone_from(&files[number - 1]);
        let file = plan.output.display();
        messages::note(format_args!("run {number} of {count}: {file}"));
        let outcome = series.record(&plan, &variables)?;
        let (why, status) = match outcome.has_command_failed {
            _ if series.is_interrupted() => ("was interrupted", outcome.status),
            true => ("failed", outcome.status.max(1)),
            false => continue,
        };
        messages::warning(format_args!(
            "run {number} of {count} {why}, which ends the series; remove {file} if it is not like \
             the others"
        ));
        files.truncate(number);
        return Ok((status, files));
    }
    Ok((0, files))
}

/// Another command's defaults, so that `run` shows just what that command would.
fn as_if_given<T: FromArgMatches>(
    define: fn(clap::Command) -> clap::Command,
    flags: &[(&str, &OsStr)],
) -> Result<T> {
    let words = flags
        .iter()
        .map(|&(flag, value)| [flag.as_ref(), value].join(OsStr::new("")));
    let command = define(clap::Command::new("frameperf")).no_binary_name(true);
    Ok(T::from_arg_matches(&command.try_get_matches_from(words)?)?)
}

fn open(page: &Path) {
    if let Err(error) = std::path::absolute(page).and_then(open::that_detached) {
        messages::warning(format_args!(
            "cannot start a browser: {error}; install xdg-utils, or open {PAGE} yourself"
        ));
    }
}
