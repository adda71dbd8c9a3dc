//! `frameperf run`: records a game on this machine, and says what made its frames late.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::{Result, ensure};
use clap::{Args as _, FromArgMatches};

use super::{frames, hottest, html, record};
use crate::input::{with_lines, with_waits};
use crate::{messages, output};

const PAGE: &str = "report.html";

#[derive(Debug, clap::Args)]
#[command(
    mut_arg("dwarf", |arg| arg.help("Record call stacks from unwind tables; the default here")),
    after_help = "Examples:
  frameperf run ./game --level 3
  frameperf run --open -p 4242 --duration 30
  frameperf run --frame-function Server::tick ./server"
)]
pub struct Args {
    /// Show report.html in the browser
    #[arg(long)]
    open: bool,
    #[command(flatten)]
    record: record::Args,
}

pub fn run(args: &Args) -> Result<u8> {
    let plan = args.record.to_plan_for_game()?;
    let (recording, page) = (&plan.output, Path::new(PAGE));
    // Now, and not after an hour of play.
    ensure!(
        !output::is_stream(recording) && recording.file_name() != Some(PAGE.as_ref()),
        "`run` reads its recording back and writes {PAGE}; give -o another file"
    );
    output::spare_inputs(Some(page))?;
    let status = record::follow(&plan)?;

    let mut flags = vec![("--input=", recording.as_os_str())];
    let symfs = plan.symfs.iter().filter(|it| it.is_dir());
    flags.extend(symfs.map(|it| ("--symdir=", it.as_os_str())));
    let frames: frames::Args = as_if_given(frames::Args::augment_args, &flags)?;
    let html: html::Args = as_if_given(html::Args::augment_args, &flags)?;
    let profile = frames.input.load(with_lines(true))?;
    let selected = frames.input.select(&profile, with_waits())?;
    // The page comes first, since a pager may hold the answer on the screen for long.
    let written = html.write(&selected);
    if args.open && written.is_ok() {
        open(page);
    }
    match frames::has_anything_to_show(&profile) {
        true => frames.show(&selected)?,
        false => hottest::print(&selected)?,
    }
    written?;
    messages::note(format_args!("wrote {PAGE}; open it in a browser"));
    Ok(status)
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
