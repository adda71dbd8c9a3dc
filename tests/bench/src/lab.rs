//! A temporary folder in which one case builds, records and reports.

use std::cell::Cell;
use std::fmt;
use std::fs::{self, File};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use frameperf_testkit::Workload;
use tempfile::TempDir;

use crate::table::Row;
use crate::usage::{self, Usage};

pub fn cores() -> Result<usize> {
    Ok(std::thread::available_parallelism()?.get())
}

#[derive(Clone, clap::Args)]
pub struct Settings {
    /// Use small workloads and one round: a check of the benchmark, not figures to quote
    #[arg(long)]
    pub quick: bool,
    /// How often to repeat each measurement [default: 5]
    #[arg(long, value_name = "N")]
    rounds: Option<NonZeroUsize>,
    /// How long the `memory` case records [default: 10]
    #[arg(long, value_name = "N")]
    pub minutes: Option<NonZeroUsize>,
    /// Where to keep the large inputs between runs
    #[arg(
        long,
        value_name = "DIR",
        env = "FRAMEPERF_BENCH_INPUTS",
        default_value = "target/bench-inputs"
    )]
    pub inputs: PathBuf,
}

/// A path that prints as one word of shell.
pub struct Input(pub PathBuf);

impl fmt::Display for Input {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "'{}'", self.0.to_string_lossy().replace('\'', r"'\''"))
    }
}

/// Holds `./frameperf`, a copy that an ordinary user can reach, and the compile's source.
pub struct Lab {
    folder: TempDir,
    pub settings: Settings,
    has_missed: Cell<bool>,
}

impl Lab {
    pub fn new(settings: &Settings) -> Result<Lab> {
        let folder = TempDir::new()?;
        let frameperf = std::env::current_exe()?.with_file_name("frameperf");
        for file in [frameperf, Workload::source("compile_me.cpp")] {
            let copy = folder
                .path()
                .join(file.file_name().context("no file name")?);
            fs::copy(&file, copy).with_context(|| format!("cannot copy {}", file.display()))?;
        }
        Ok(Lab {
            folder,
            settings: settings.clone(),
            has_missed: Cell::new(false),
        })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> Result<String> {
        let bytes = fs::read(self.path(name)).with_context(|| format!("cannot read {name}"))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The size of a workload, in this mode.
    pub fn scale(&self, quick: usize, full: usize) -> usize {
        if self.settings.quick { quick } else { full }
    }

    pub fn rounds(&self) -> usize {
        self.settings.rounds.map_or(self.scale(1, 5), usize::from)
    }

    pub fn show(&self, rows: impl IntoIterator<Item = Row>) {
        for row in rows {
            println!("{row}");
            self.has_missed
                .set(self.has_missed.get() || row.misses_target());
        }
    }

    pub fn has_missed_a_target(&self) -> bool {
        self.has_missed.get()
    }

    pub fn build(&self, source: &str) -> Result<PathBuf> {
        self.build_with(source, "")
    }

    pub fn build_with(&self, source: &str, flags: &str) -> Result<PathBuf> {
        let program = Workload::new(source).flags(flags).build(self.folder.path());
        program.with_context(|| format!("no compiler for {source}"))
    }

    /// Runs a line of shell that must succeed, and returns its standard output.
    pub fn shell(&self, line: &str) -> Result<String> {
        self.run(&format!("{{ {line}; }} > shell.out"))?;
        self.read("shell.out")
    }

    /// Runs a command that must succeed. Of a pipeline, only the wall time has a meaning.
    pub fn measure(&self, command: &str) -> Result<Usage> {
        self.run(&format!("exec {command}"))
    }

    fn run(&self, line: &str) -> Result<Usage> {
        let mut shell = Command::new("bash");
        shell
            .args(["-o", "pipefail", "-c", line])
            .current_dir(self.folder.path())
            // Keeps perf away from the user's settings and build-id cache, and from symbol servers.
            .env("HOME", self.folder.path())
            .env("DEBUGINFOD_URLS", "")
            .env("LC_ALL", "C")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::create(self.path("messages"))?);
        let start = Instant::now();
        let (status, usage) = usage::watch(shell.spawn()?, start)?;
        ensure!(
            status.success(),
            "`{line}` failed ({status}): {}",
            self.read("messages")?.trim()
        );
        Ok(usage)
    }
}
