//! `frameperf html`: one page, which works offline, for exploring a recording or two builds.

mod loading;
mod sources;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use frameperf_analysis::Selected;
use frameperf_import::LoadOptions;
use frameperf_profile::Library;
use frameperf_views::diff::page;
use frameperf_views::html::{self, Options};

use self::sources::SourceSearch;
use super::comparing::{ComparingArgs, Reading, SideArgs};
use super::gates;
use crate::input::{InputArgs, with_lines, with_waits};
use crate::sources::{SourceArgs, SourceFinder};
use crate::view_args::{ThreadsArg, parse_percentage};
use crate::{messages, output};

/// The flags that mean nothing in a comparison.
const ONE_BUILD_ONLY: [&str; 9] = [
    "paths",
    "threads",
    "add_source_code",
    "source_dir",
    "ignore_source_age",
    "binary_filter",
    "min_func_percent",
    "min_callchain_percent",
    "show_arguments",
];

#[derive(Debug, clap::Args)]
#[command(
    override_usage = "frameperf html [OPTIONS] [FILE]\n       \
        frameperf html [OPTIONS] BEFORE AFTER\n       \
        frameperf html [OPTIONS] BEFORE... --vs AFTER...",
    after_help = "Examples:
  frameperf html                                  # perf.data to report.html
  frameperf html --comms RenderThread --time 2,5  # a smaller page of one thread and three seconds
  frameperf html --source-dir app/src             # with the text of the hot source lines
  frameperf html trace.txt                        # the frames and sections of a dump or a trace
  frameperf html old.data new.data                # what changed between two builds",
    mut_arg("paths", |arg| arg.num_args(1..).alias("record_file").help(
        "The recordings or the dumps to read, which are added up; - is standard input"
    )),
    group = clap::ArgGroup::new("two_builds").args(["AFTER", "vs"]).multiple(true).conflicts_with_all(ONE_BUILD_ONLY),
    mut_group("ComparingArgs", |group| group.requires("two_builds")),
    mut_group("SideArgs", |group| group.requires("two_builds")),
    mut_arg("show_art_frames", |arg| arg.alias("show_art_frames")),
)]
pub struct Args {
    /// A recording, or a dump or a trace as `frames` reads them. In a comparison, the build before
    #[arg(value_name = "FILE", conflicts_with = "paths")]
    file: Option<PathBuf>,
    /// Compare FILE with this build, as `diff` does. Each may also be a folder or a series of runs
    #[arg(id = "AFTER")]
    further_files: Vec<PathBuf>,
    /// Where the page goes; - is standard output
    #[arg(
        short,
        long,
        alias = "report_path",
        value_name = "FILE",
        default_value = "report.html"
    )]
    output: PathBuf,
    /// The page's heading [default: the recording's file name]
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// How threads are told apart in the flame graph and the trees
    #[arg(long, value_name = "BY", default_value = "name")]
    threads: ThreadsArg,
    /// Embed the text of the sampled source lines, and two lines on either side
    #[arg(long, alias = "add_source_code")]
    add_source_code: bool,
    /// Look for source files in DIR too; implies --add-source-code (may be repeated)
    #[arg(long, alias = "source_dirs", value_name = "DIR", num_args = 1..)]
    source_dir: Vec<PathBuf>,
    #[command(flatten)]
    sources: SourceArgs,
    /// Embed source only for binaries whose path contains TEXT (may be repeated)
    #[arg(long, alias = "binary_filter", value_name = "TEXT", num_args = 1..)]
    binary_filter: Vec<String>,
    /// Leave functions under P% of the selection out of the table
    #[arg(long, alias = "min_func_percent", value_name = "P", default_value_t = 0.0, value_parser = parse_percentage)]
    min_func_percent: f64,
    /// Leave branches under P% of the selection out of the trees and the flame graph
    #[arg(long, alias = "min_callchain_percent", value_name = "P", default_value_t = 0.0, value_parser = parse_percentage)]
    min_callchain_percent: f64,
    #[command(flatten)]
    idle: IdleArgs,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    comparing: ComparingArgs,
    #[command(flatten)]
    sides: SideArgs,
}

/// Flags of report_html.py that change nothing here. They are taken so that scripts keep working.
#[derive(Debug, clap::Args)]
struct IdleArgs {
    #[arg(long, hide = true, conflicts_with = "threads")]
    aggregate_by_thread_name: bool,
    #[arg(long = "no_browser", hide = true)]
    no_browser: bool,
    #[arg(long = "ndk_path", hide = true)]
    ndk_path: Option<PathBuf>,
    #[arg(long = "add_disassembly", hide = true)]
    add_disassembly: bool,
}

impl Args {
    pub fn run(&self) -> Result<u8> {
        if self.comparing.has_vs() || !self.further_files.is_empty() {
            return self.compare();
        }
        output::spare_inputs(Some(&self.output))?;
        for folder in &self.source_dir {
            let shown = folder.display();
            ensure!(
                folder.is_dir(),
                "{shown} is not a folder; --source-dir takes the root of a source tree"
            );
        }
        if self.idle.add_disassembly {
            messages::warning("the page has no disassembly; `frameperf annotate SYMBOL` prints it");
        }
        let detail = LoadOptions {
            source_evidence: self.adds_source(),
            ..with_lines(true)
        };
        let profile = loading::load(self.paths(), &self.input, detail)?;
        let selected = self.input.select(&profile, with_waits())?;
        self.write(&selected)?;
        match profile.events.is_empty() {
            true => profile.warnings.iter().for_each(messages::warning),
            false => messages::print_quality(&selected),
        }
        self.announce();
        Ok(0)
    }

    fn compare(&self) -> Result<u8> {
        let positional = [self.file.as_slice(), &self.further_files].concat();
        let Some(names) = self.comparing.sides(&positional) else {
            return Ok(2);
        };
        let reading = Reading {
            sides: &self.sides,
            symbols: &self.input.symbols,
            selection: &self.input.selection,
            frames: &self.input.frames,
        };
        let compared = (self.comparing).compare(names, &reading, Some(&self.output))?;
        let options = page::Options {
            title: self.title.as_deref(),
            limit: self.comparing.limit,
            min_share: self.comparing.min_share,
            gates: &compared.outcomes,
            remarks: &compared.remarks,
        };
        output::write(Some(&self.output), |out| {
            page::write(&compared.diff, &options, out)
        })?;
        self.announce();
        Ok(gates::report(&compared.outcomes))
    }

    fn announce(&self) {
        if self.output.as_os_str() != "-" {
            let path = self.output.display();
            messages::note(format_args!("wrote {path}; open it in a browser"));
        }
    }

    pub(super) fn write(&self, selected: &Selected) -> Result<()> {
        let finder = SourceFinder::new(&self.source_dir, self.sources);
        let search = SourceSearch::new(
            finder,
            &selected.profile.compiled_sources,
            &self.binary_filter,
        );
        let find_source =
            |library: &Library, path: &str, last_line| search.find(library, path, last_line);
        let adds_source = self.adds_source();
        let options = Options {
            title: self.title.clone().unwrap_or_else(|| self.file_names()),
            threads: self.threads.into(),
            min_function_share: self.min_func_percent,
            min_branch_share: self.min_callchain_percent,
            sources: adds_source.then(|| Box::new(find_source) as _),
        };
        output::write(Some(&self.output), |out| {
            html::write(selected, &options, out)
        })?;
        if adds_source {
            search.report();
        }
        Ok(())
    }

    fn adds_source(&self) -> bool {
        self.add_source_code || !self.source_dir.is_empty()
    }

    fn paths(&self) -> &[PathBuf] {
        match &self.file {
            Some(_) => self.file.as_slice(),
            None => &self.input.paths,
        }
    }

    fn file_names(&self) -> String {
        let names = self.paths().iter().filter_map(|it| it.file_name());
        let names: Vec<_> = names.map(|it| it.to_string_lossy()).collect();
        names.join(" + ")
    }
}
