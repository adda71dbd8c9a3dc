//! `stat`: counts events instead of sampling them.

mod args;
mod counting;
mod group;
mod rows;
mod table;

use std::fs::File;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

pub use self::args::StatArgs;
use self::counting::Counting;
use self::rows::Reading;
use crate::console;
use crate::control::Control;
use crate::stop::Stop;
use crate::target::{Target, Workload, run_as};

const CHECK_INTERVAL: Duration = Duration::from_millis(2);

/// Counts as `args` ask, and returns the exit status.
pub fn stat(args: &StatArgs) -> Result<u8> {
    let scope = args.target.to_scope();
    let control = Control::new(&scope, false)?;
    let path = args.output.as_deref().filter(|_| !scope.is_in_app());
    let file = path.map(open_output).transpose()?;
    if let Some(app) = run_as::needed_for(&scope) {
        let lent = file.as_ref().map(File::try_clone).transpose()?;
        let output = lent.map_or_else(Stdio::inherit, Stdio::from);
        let status = run_as::run(app, &control, output, &[], || Ok(()));
        file.iter().for_each(drop_earlier_counts);
        return status;
    }
    let target = Target::new(&scope, &control, console::note)?;
    let mut counting = Counting::start(args, &target, scope.follows_children)?;
    let command = scope.command.split_first();
    let mut workload = command
        .map(|(name, rest)| Workload::start(name, rest, Vec::new()))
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

    let mut stop = Stop::new(&control, scope.duration);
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
            let failure = workload.as_mut().and_then(|it| it.outcome().1);
            failure.into_iter().for_each(console::warning);
            return Ok(0);
        }
    }
}

/// What the file holds stays until there are counts to replace it.
fn open_output(path: &Path) -> Result<File> {
    ensure!(
        !frameperf_perfdata::is_recording(path),
        "{path:?} is a recording, which this would destroy; give -o another name"
    );
    let mut options = File::options();
    let file = options.write(true).create(true).truncate(false).open(path);
    file.with_context(|| format!("cannot create {path:?} (choose another place with -o)"))
}

/// Ends the file after what this run has written, if anything.
fn drop_earlier_counts(mut file: &File) {
    if let Ok(written @ 1..) = file.stream_position() {
        // Devices have no length to set.
        let _ = file.set_len(written);
    }
}
