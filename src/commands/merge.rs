//! `frameperf merge`: several recordings of the same events as one file.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use frameperf_perfdata::{Draft, Progress, Recording};
use tempfile::NamedTempFile;

use crate::progress::{Gauge, Stage};
use crate::{messages, output};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  frameperf merge -i perf-1.data,perf-2.data -o perf.data")]
pub struct Args {
    /// The recordings to merge (may be repeated)
    #[arg(
        short,
        long,
        value_name = "FILE,...",
        value_delimiter = ',',
        required = true
    )]
    input: Vec<PathBuf>,
    /// The recording to write; an earlier one becomes FILE.old
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

impl Args {
    pub fn run(&self) -> Result<u8> {
        let path = Some(self.output.as_path());
        ensure!(
            !output::reaches_terminal(path),
            "a recording is not text; name a file with -o"
        );
        let progress = Progress::default();
        // Each input is surveyed, then copied.
        let stage = Stage::begin("merging", Gauge::passes(&progress, 2 * self.input.len()));
        let inputs = self
            .input
            .iter()
            .map(|path| Recording::open(path).map(|it| it.watched_by(&progress)))
            .collect::<Result<Vec<_>, _>>()?;
        let warnings = if output::is_stream(&self.output) {
            // The writer seeks, which a stream does not allow.
            let draft = NamedTempFile::new().context("cannot make a temporary file")?;
            let warnings = merge(&inputs, draft.path())?;
            drop(stage);
            output::write_private(path, |out| io::copy(&mut draft.reopen()?, out).map(drop))?;
            warnings
        } else {
            let draft = Draft::beside(&self.output)?;
            for replaced in [&self.output, &draft.old_path()] {
                output::refuse_input(replaced)?;
            }
            let warnings = merge(&inputs, draft.path())?;
            draft.keep()?;
            drop(stage);
            warnings
        };
        warnings.iter().for_each(messages::warning);
        Ok(0)
    }
}

fn merge(inputs: &[Recording], path: &Path) -> Result<Vec<String>> {
    let file = File::create(path).context("cannot write the merged recording")?;
    Ok(frameperf_import::merge_files(inputs, file)?)
}
