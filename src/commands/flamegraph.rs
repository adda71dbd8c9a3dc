//! `frameperf flamegraph`: an SVG flame graph with zoom and search.

use std::mem::ManuallyDrop;
use std::path::PathBuf;

use anyhow::Result;
use frameperf_import::LoadOptions;
use frameperf_views::flamegraph::{self, Options};

use crate::input::{InputArgs, with_waits};
use crate::view_args::{AnnotationArgs, ThreadsArg, one_event, parse_percentage};
use crate::{messages, output};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  frameperf flamegraph
  frameperf flamegraph --frames janky -o janky.svg
  frameperf flamegraph --reverse --comms RenderThread")]
pub struct Args {
    /// Where the graph goes; - is standard output
    #[arg(short, long, value_name = "FILE", default_value = "flamegraph.svg")]
    output: PathBuf,
    /// How threads are told apart
    #[arg(long, value_name = "BY", default_value = "name")]
    threads: ThreadsArg,
    /// Start from the sampled functions, and hang their callers below
    #[arg(long)]
    reverse: bool,
    /// The graph's heading
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// Leave out frames under P% of the total [default: 0.01, or what keeps the file under 2 MB]
    #[arg(long, value_name = "P", value_parser = parse_percentage)]
    min_share: Option<f64>,
    /// Draw all that lies beyond N frames as one
    #[arg(long, value_name = "N", default_value_t = Options::default().max_depth)]
    max_depth: usize,
    #[command(flatten)]
    annotations: AnnotationArgs,
    #[command(flatten)]
    input: InputArgs,
}

impl Args {
    pub fn run(&self) -> Result<u8> {
        let options = Options {
            threads: self.threads.into(),
            reverse: self.reverse,
            title: self.title.clone(),
            min_share: self.min_share,
            max_depth: self.max_depth,
            jank: !self.annotations.no_jank,
            confidence: self.annotations.confidence,
        };
        let profile = self.input.load_stacks(LoadOptions::default())?;
        // The process is about to end, which frees it faster.
        let profile = ManuallyDrop::new(profile);
        let selected = one_event(&self.input.select(&profile, with_waits())?);
        output::write(Some(&self.output), |out| {
            flamegraph::write(&selected, &options, out)
        })?;
        messages::hint_at_verdicts(&selected);
        messages::print_quality(&selected);
        if self.output.as_os_str() != "-" {
            messages::note(format_args!(
                "wrote {}; open it in a browser",
                self.output.display()
            ));
        }
        Ok(0)
    }
}
