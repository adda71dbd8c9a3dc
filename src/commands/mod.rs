//! The subcommands, one a file.

mod annotate;
mod app;
mod cache;
mod comparing;
mod completions;
mod diff;
mod doctor;
mod dump;
mod export;
mod flamegraph;
mod frames;
mod gates;
mod hottest;
mod html;
mod man;
mod merge;
mod query;
mod record;
mod report;
mod respell;
#[cfg(any(target_os = "linux", target_os = "android"))]
mod run;

use anyhow::Result;

#[cfg(not(any(target_os = "linux", target_os = "android")))]
use self::record as run;
pub use self::respell::respell;

// Help lists them in this order: get an answer, look closer, and then what is seldom needed.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Record a game on this machine, and name the code that made its frames late
    Run(run::Args),
    /// Profile an app or a program on an Android device, through adb
    App(app::Args),
    /// Name the code that made frames late, from a recording, a Perfetto trace or a dump
    Frames(frames::Args),
    /// Write a page for exploring frames, threads and functions in a browser, or two builds
    Html(Box<html::Args>),
    /// Draw a flame graph
    Flamegraph(flamegraph::Args),
    /// Print where the samples fell, as a table or with call trees
    Report(report::Args),
    /// Show a function's source lines and instructions with their shares
    Annotate(annotate::Args),
    /// Compare two builds: what takes more time, what takes less, and what only moved
    Diff(Box<diff::Args>),
    /// Say what this machine and the attached device can do, and why not
    Doctor(doctor::Args),
    /// Record a profile of a command, of running processes or of the whole system
    Record(record::Args),
    /// Collect the binaries of a recording, so that it can be read on any machine
    Cache(cache::Args),
    /// Write a recording in a format that other tools read
    Export(export::Args),
    /// Ask a question of a recording in SQL
    Query(query::Args),
    /// Join recordings of the same events into one file
    Merge(merge::Args),
    /// Count events, such as cycles and page faults
    Stat(record::StatArgs),
    /// List the events that can be recorded here
    List(record::ListArgs),
    /// Print a recording's header, events, features and records as they are stored
    Dump(dump::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
    /// Write the man pages into a folder
    Man(man::Args),
}

impl Command {
    /// Returns the exit status. `definition` gives the whole command line.
    pub fn run(&self, definition: fn() -> clap::Command) -> Result<u8> {
        match self {
            Self::Run(args) => run::run(args),
            Self::Record(args) => record::run(args),
            Self::App(args) => args.run(),
            Self::Doctor(args) => args.run(),
            Self::Completions(args) => args.run(definition()),
            Self::Man(args) => args.run(definition()),
            Self::Cache(args) => args.run(),
            Self::Report(args) => args.run(),
            Self::Flamegraph(args) => args.run(),
            Self::Annotate(args) => args.run(),
            Self::Html(args) => args.run(),
            Self::Frames(args) => args.run(),
            Self::Diff(args) => args.run(),
            Self::Export(args) => args.run(),
            Self::Query(args) => args.run(),
            Self::Stat(args) => record::stat(args),
            Self::List(args) => record::list(args),
            Self::Merge(args) => args.run(),
            Self::Dump(args) => args.run(),
        }
    }
}
