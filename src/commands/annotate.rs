//! `frameperf annotate`: one function's source lines and instructions, with their shares.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::NonEmptyStringValueParser;
use frameperf_analysis::{OffCpuMode, Weighing};
use frameperf_import::LoadOptions;
use frameperf_profile::StackForm;
use frameperf_views::annotate::{Annotation, Candidate, NoChoice, Options, Sources, choose};

use crate::input::InputArgs;
use crate::sources::{SourceArgs, SourceFinder, Wanted};
use crate::view_args::one_event;
use crate::{messages, output, progress};

const CANDIDATES_LISTED: usize = 12;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  frameperf annotate decode_texture
  frameperf annotate Mesh::draw --frames janky --no-disassembly
  frameperf annotate update --in libgame.so --symdir build --source-dir ~/game")]
pub struct Args {
    /// A function, as `report` names it; parameters and outer scopes may be left out
    #[arg(value_name = "SYMBOL", value_parser = NonEmptyStringValueParser::new())]
    symbol: String,
    /// Take the function from this library: a path, a file name or a build-id
    #[arg(long = "in", value_name = "LIBRARY")]
    library: Option<String>,
    /// Search DIR and its subfolders for source files (may be repeated)
    #[arg(long, value_name = "DIR")]
    source_dir: Vec<PathBuf>,
    #[command(flatten)]
    sources: SourceArgs,
    /// Leave out the table of source lines
    #[arg(long, conflicts_with = "no_disassembly")]
    no_source: bool,
    /// Leave out the instructions
    #[arg(long)]
    no_disassembly: bool,
    /// Also print long stretches without samples, and every callee
    #[arg(long)]
    full: bool,
    /// Print sample counts in place of percentages
    #[arg(short = 'n', long)]
    print_sample_count: bool,
    /// Write to FILE, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    input: InputArgs,
}

impl Args {
    pub fn run(&self) -> Result<u8> {
        output::spare_inputs(self.output.as_deref())?;
        for folder in &self.source_dir {
            let shown = folder.display();
            ensure!(
                folder.is_dir(),
                "{shown} is not a folder; --source-dir takes the root of a source tree"
            );
        }
        let profile = self.input.load_stacks(LoadOptions {
            listings_of: Some(self.symbol.clone()),
            ..LoadOptions::default()
        })?;
        // Merging moves a JIT method's samples to an arbitrary address of its dex method.
        let stacks = StackForm {
            jit_apart: true,
            ..StackForm::default()
        };
        let weighing = Weighing {
            stacks,
            usual_off_cpu: OffCpuMode::Mixed,
            ..Weighing::default()
        };
        let selected = one_event(&self.input.select(&profile, weighing)?);
        let function = match choose(&selected, &self.symbol, self.library.as_deref()) {
            Ok(function) => function,
            Err(refusal) => {
                // A library without symbols may be why.
                messages::print_quality(&selected);
                self.explain(&refusal);
                return Ok(1);
            }
        };
        let options = Options {
            source: !self.no_source,
            disassembly: !self.no_disassembly,
            full: self.full,
            sample_count: self.print_sample_count,
        };
        let annotation =
            progress::during(progress::ANALYSING, || Annotation::new(&selected, function));
        let mut warnings = annotation.warnings(options);
        let sources = self.read_sources(&annotation, &mut warnings);
        output::write(self.output.as_deref(), |out| {
            annotation.write(&sources, options, out)
        })?;
        warnings.iter().for_each(messages::warning);
        messages::print_quality(&selected);
        Ok(0)
    }

    fn read_sources(&self, annotation: &Annotation, warnings: &mut Vec<String>) -> Sources {
        let finder = SourceFinder::new(&self.source_dir, self.sources);
        let mut sources = Sources::new();
        for (path, last_line) in annotation.source_files() {
            let wanted = Wanted {
                path,
                last_line,
                compiled: annotation.listing.compiled_sources.of(path),
            };
            match finder.find(&wanted) {
                Ok(text) => _ = sources.insert(path.to_owned(), text),
                Err(warning) => warnings.push(warning),
            }
        }
        sources
    }

    fn explain(&self, refusal: &NoChoice) {
        let name = &self.symbol;
        let place = self.library.as_ref();
        let place = place.map_or(String::new(), |library| format!(" in {library}"));
        let unknown = format!("no sampled function{place} is named '{name}'");
        let (message, candidates) = match refusal {
            NoChoice::NotSelected => {
                let remedy = "widen the selection, or pick another --event";
                let message = format!("'{name}' is in none of the selected samples; {remedy}");
                (message, &[][..])
            }
            NoChoice::Unknown(similar) if similar.is_empty() => {
                let remedy = "`frameperf report` lists them, and --inline adds inlined ones";
                (format!("{unknown}; {remedy}"), &[][..])
            }
            NoChoice::Unknown(similar) => {
                let remedy = "--inline adds inlined ones, and these are similar:";
                (format!("{unknown}; {remedy}"), &similar[..])
            }
            NoChoice::Ambiguous(all) => {
                let (count, remedy) = (all.len(), "give a whole name, or --in LIBRARY:");
                let message = format!("'{name}' fits {count} functions; {remedy}");
                (message, &all[..])
            }
        };
        messages::error(message);
        list(candidates);
    }
}

fn list(candidates: &[Candidate]) {
    for candidate in candidates.iter().take(CANDIDATES_LISTED) {
        let (share, name, path) = (candidate.percent, candidate.name, &candidate.library.path);
        let twins = candidates.iter();
        let twins = twins.filter(|it| it.name == name && it.library.path == *path);
        let build = candidate.library.build_id.as_ref();
        let build = build.filter(|_| twins.count() > 1);
        let build = build.map_or(String::new(), |id| format!(" (build-id {id})"));
        messages::note(format_args!("{share:7.2}%  {name}  in {path}{build}"));
    }
    if candidates.len() > CANDIDATES_LISTED {
        let more = candidates.len() - CANDIDATES_LISTED;
        messages::note(format_args!("          and {more} more"));
    }
}
