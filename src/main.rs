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
mod tui;
mod view_args;

use std::process::ExitCode;

use clap::Parser;

use crate::cli::Cli;

fn main() -> ExitCode {
    // anstream would colour even a dumb terminal wherever `CI` is set.
    let is_forced = std::env::var_os("CLICOLOR_FORCE").is_some_and(|it| !it.is_empty());
    if !is_forced && std::env::var_os("TERM").is_some_and(|it| it == "dumb") {
        anstream::ColorChoice::Never.write_global();
    }
    let arguments = commands::respell(std::env::args_os().collect());
    match Cli::parse_from(arguments).run() {
        Ok(status) => ExitCode::from(status),
        Err(error) => {
            messages::error(format_args!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}
