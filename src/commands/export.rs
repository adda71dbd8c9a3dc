//! `frameperf export`: a recording in a format that other tools read.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use frameperf_analysis::{OffCpuMode, Selected, Weighing};
use frameperf_views::export::{firefox, perfetto, pprof, studio};
use frameperf_views::{folded, script};

use crate::input::{InputArgs, with_lines};
use crate::view_args::{ThreadsArg, one_event};
use crate::{messages, output};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  frameperf export --format folded > stacks.txt
  frameperf export --format firefox -o profile.json
  frameperf export --format pprof --lines --frames janky -o janky.pb.gz
  frameperf export --format perfetto -o game.pftrace
  frameperf export --format sqlite -o profile.db")]
pub struct Args {
    /// The format to write
    #[arg(long)]
    format: Format,
    /// Write to FILE, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// How folded stacks tell threads apart [default: name]
    #[arg(long, value_name = "BY")]
    threads: Option<ThreadsArg>,
    /// In folded stacks, end the names of kernel functions with _[k]
    #[arg(long)]
    kernel: bool,
    /// In folded stacks, end the names of JIT-compiled functions with _[j]
    #[arg(long)]
    jit: bool,
    /// Add source files and lines to pprof, perfetto and sqlite (needs debug information)
    #[arg(long)]
    lines: bool,
    #[command(flatten)]
    input: InputArgs,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// A line for each distinct stack: thread;root;...;leaf WEIGHT
    Folded,
    /// Every sample with its stack, as `perf script` prints it
    Script,
    /// JSON for the Firefox Profiler, with frames and sections as markers
    Firefox,
    /// A profile for `go tool pprof`
    Pprof,
    /// A Perfetto trace of samples, frames, sections and thread states
    Perfetto,
    /// A trace for Android Studio, as `simpleperf report-sample` writes it
    Studio,
    /// The database that `frameperf query` reads
    Sqlite,
}

impl Format {
    fn weighing(self) -> Weighing {
        let usual_off_cpu = match self {
            // These two hold waits as thread states.
            Self::Perfetto | Self::Sqlite => OffCpuMode::OnCpu,
            Self::Studio => OffCpuMode::Separate,
            _ => OffCpuMode::Mixed,
        };
        Weighing {
            usual_off_cpu,
            ..Weighing::default()
        }
    }

    /// A file name for a format that is not text.
    fn binary_file(self) -> Option<&'static str> {
        match self {
            Self::Folded | Self::Script | Self::Firefox => None,
            Self::Pprof => Some("profile.pb.gz"),
            Self::Perfetto => Some("profile.pftrace"),
            Self::Studio => Some("profile.trace"),
            Self::Sqlite => Some("profile.db"),
        }
    }

    /// What to do with the file.
    fn next_step(self) -> Option<&'static str> {
        match self {
            Self::Folded | Self::Script => None,
            Self::Firefox => Some("load it at profiler.firefox.com"),
            Self::Pprof => Some("open it with `go tool pprof`"),
            Self::Perfetto => Some("open it at ui.perfetto.dev"),
            Self::Studio => Some("open it in Android Studio's profiler"),
            Self::Sqlite => Some("open it with `sqlite3`"),
        }
    }
}

impl Args {
    pub fn run(&self) -> Result<u8> {
        let path = self.output.as_deref();
        self.check()?;
        let profile = self.input.load(with_lines(self.lines))?;
        let mut selected = self.input.select(&profile, self.format.weighing())?;
        if matches!(self.format, Format::Folded | Format::Firefox) {
            selected = one_event(&selected);
        }
        output::write(path, |out| self.write(&selected, out))?;
        messages::print_quality(&selected);
        let file = path.filter(|path| path.as_os_str() != "-");
        if let (Some(file), Some(next_step)) = (file, self.format.next_step()) {
            messages::note(format_args!("wrote {}; {next_step}", file.display()));
        }
        Ok(0)
    }

    fn check(&self) -> Result<()> {
        #[cfg(not(feature = "sqlite"))]
        ensure!(self.format != Format::Sqlite, super::query::NO_SQLITE);
        ensure!(
            self.format == Format::Folded || !(self.threads.is_some() || self.kernel || self.jit),
            "--threads, --kernel and --jit go only with --format folded; leave them out"
        );
        ensure!(
            !self.lines
                || matches!(
                    self.format,
                    Format::Pprof | Format::Perfetto | Format::Sqlite
                ),
            "--lines goes only with --format pprof, perfetto or sqlite; leave it out"
        );
        let path = self.output.as_deref();
        if let Some(name) = self.format.binary_file() {
            ensure!(
                !output::reaches_terminal(path),
                "this format is binary, and would garble the terminal; write it to a file: -o {name}"
            );
        }
        output::spare_inputs(path)
    }

    fn write(&self, selected: &Selected, out: &mut dyn Write) -> io::Result<()> {
        match self.format {
            Format::Folded => folded::write(selected, &self.folded_options(), out),
            Format::Script => script::write(selected, out),
            Format::Firefox => firefox::write(selected, out),
            Format::Pprof => pprof::write(selected, out),
            Format::Perfetto => perfetto::write(selected, out),
            Format::Studio => studio::write(selected, out),
            #[cfg(feature = "sqlite")]
            Format::Sqlite => frameperf_views::sql::Database::export(selected, out),
            #[cfg(not(feature = "sqlite"))]
            Format::Sqlite => Err(io::Error::other(super::query::NO_SQLITE)),
        }
    }

    fn folded_options(&self) -> folded::Options {
        folded::Options {
            threads: self.threads.map(Into::into).unwrap_or_default(),
            mark_kernel: self.kernel,
            mark_jit: self.jit,
        }
    }
}
