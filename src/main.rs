//! The `frameperf` command. Only `main` picks the exit status: 0 done, 1 failed, 2 wrong usage.

mod cli;
mod collection;
mod commands;
mod device_args;
mod input;
mod memory;
mod messages;
mod output;
mod progress;
mod sources;
mod tui;
mod view_args;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};

use crate::cli::Cli;

fn main() -> ExitCode {
    // anstream would colour even a dumb terminal wherever `CI` is set.
    let is_forced = std::env::var_os("CLICOLOR_FORCE").is_some_and(|it| !it.is_empty());
    if !is_forced && std::env::var_os("TERM").is_some_and(|it| it == "dumb") {
        anstream::ColorChoice::Never.write_global();
    }
    let arguments = commands::respell(std::env::args_os().collect());
    let matches = Cli::command().get_matches_from(arguments);
    input::note_named_files(&matches);
    let cli = Cli::from_arg_matches(&matches);
    let cli = cli.unwrap_or_else(|error| error.format(&mut Cli::command()).exit());
    match cli.run() {
        Ok(status) => ExitCode::from(status),
        Err(error) => {
            messages::error(format_args!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}
