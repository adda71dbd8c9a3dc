//! `frameperf frames`: jank statistics of a recording, or of dumps alone.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use frameperf_analysis::{NO_STATES_HINT, Selected, Weighing};
use frameperf_frames::{ATTACHMENT, Capture, Timeline};
use frameperf_import::LoadOptions;
use frameperf_profile::Profile;
use frameperf_views::frames::{Limits, Overview, write_json, write_text};

use crate::input::InputArgs;
use crate::{messages, output, progress};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  frameperf frames
  frameperf frames --fps 90 --worst 3
  frameperf frames --json -o frames.json
  adb shell dumpsys gfxinfo com.example.game framestats | frameperf frames -")]
pub struct Args {
    /// Read these, not a recording: output of `dumpsys gfxinfo`, `dumpsys graphicsstats`,
    /// `dumpsys SurfaceFlinger --latency` or atrace; - is standard input
    #[arg(value_name = "DUMP", conflicts_with_all = ["paths", "frame_data", "SelectionArgs"])]
    dumps: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// List this many of the slowest janky frames
    #[arg(long, value_name = "N", default_value_t = 10)]
    worst: usize,
    /// List this many sections and timed functions, the longest total first
    #[arg(long, value_name = "N", default_value_t = 20)]
    sections: usize,
    /// Store the --frame-data dumps in the recording
    #[arg(long, requires = "frame_data", conflicts_with = "dumps")]
    save: bool,
    /// Write to FILE, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    pub(super) input: InputArgs,
}

impl Args {
    pub fn run(&self) -> Result<u8> {
        output::spare_inputs(self.output.as_deref())?;
        if self.dumps.is_empty() {
            self.show_recording()?;
        } else {
            self.show_dumps()?;
        }
        Ok(0)
    }

    fn show_dumps(&self) -> Result<()> {
        let mut capture = Capture::default();
        for part in progress::during("reading", || read_dumps(&self.dumps))? {
            capture.merge(part);
        }
        let rules = self.input.frames.rules();
        let timeline = Timeline::new(&capture, &rules);
        let packages = capture.histories();
        let has_counts = packages.iter().any(|it| it.statistics.total > 0);
        ensure!(
            !timeline.frames.is_empty() || has_counts || !capture.totals().is_empty(),
            "no frames to count: {}",
            capture.why_no_frames(&timeline)
        );
        timeline.warnings.iter().for_each(messages::warning);
        if timeline.frames.is_empty() {
            messages::note(match (has_counts, timeline.left_out) {
                (false, _) => {
                    "the trace has sections but no frames; atrace needs `gfx view` for those"
                }
                (true, 0) => {
                    "these are the device's own counts, which --fps cannot change; add \
                     `framestats` to `dumpsys gfxinfo PACKAGE` for single frames"
                }
                (true, _) => "these are the device's own counts, which --fps cannot change",
            });
        }
        let packages = if has_counts { &packages[..] } else { &[] };
        self.print(&Overview::of_dumps(
            &capture,
            &timeline,
            packages,
            &rules,
            self.limits(),
        ))
    }

    fn show_recording(&self) -> Result<()> {
        let saved_in = self.save.then(|| self.only_recording()).transpose()?;
        let profile = self.input.load(LoadOptions::default())?;
        let selected = self.input.select(&profile, Weighing::default())?;
        ensure!(
            has_anything_to_show(&profile),
            "the recording has no frames or sections; record with `frameperf run`, which says what \
             it tried, or with `frameperf app`, or join a dump with --frame-data"
        );
        if let Some(path) = saved_in {
            self.save_dumps(path)?;
        }
        self.show(&selected)
    }

    pub(super) fn show(&self, selected: &Selected) -> Result<()> {
        messages::print_quality(selected);
        if selected.selection().is_a_stretch() {
            messages::note(
                "the counts and the tables of frames and sections are of the whole recording; the \
                 selection applies to causes, culprits and verdicts",
            );
        }
        let findings = progress::during(progress::ANALYSING, || selected.findings());
        if !findings.has_states && !findings.late_frames.is_empty() {
            messages::note(NO_STATES_HINT);
        }
        self.print(&Overview::of_recording(selected, self.limits()))
    }

    fn save_dumps(&self, path: &Path) -> Result<()> {
        // One by one, so that a dump that was stored before is seen to be a repeat.
        for capture in read_dumps(&self.input.frames.frame_data)? {
            frameperf_perfdata::add_attachment(path, ATTACHMENT, &capture.encode())?;
        }
        messages::note(format_args!("stored the frames in {}", path.display()));
        Ok(())
    }

    fn only_recording(&self) -> Result<&Path> {
        match &self.input.paths[..] {
            [path] if !output::is_stream(path) => Ok(path),
            _ => bail!("--save writes to one recording; name its file with a single -i"),
        }
    }

    fn limits(&self) -> Limits {
        Limits {
            worst_frames: self.worst,
            sections: self.sections,
        }
    }

    fn print(&self, overview: &Overview) -> Result<()> {
        overview
            .overhead_warning()
            .iter()
            .for_each(messages::warning);
        output::write(self.output.as_deref(), |out| match self.json {
            true => write_json(out, overview),
            false => write_text(out, overview),
        })
    }
}

pub(super) fn has_anything_to_show(profile: &Profile) -> bool {
    !profile.timeline.frames.is_empty() || !profile.capture.totals().is_empty()
}

fn read_dumps(paths: &[PathBuf]) -> Result<Vec<Capture>> {
    let read = |path: &Path| -> Result<Capture> {
        let bytes = match path == Path::new("-") {
            true => frameperf_symbols::read_stream(io::stdin())?,
            false => frameperf_symbols::read_file(path)?,
        };
        ensure!(
            !bytes.starts_with(b"PERFILE2"),
            "it is a recording; give it with -i"
        );
        Ok(Capture::parse(&bytes)?)
    };
    let mut parts = Vec::new();
    for path in paths {
        let mut part = read(path).with_context(|| format!("cannot read {}", path.display()))?;
        // Among others that have frames, it would go unnoticed.
        if paths.len() > 1 && part.is_empty() && part.summaries.is_empty() {
            (part.warnings).push(format!("{} has no frames", path.display()));
        }
        parts.push(part);
    }
    // Gaps show only between dumps in the order that they were taken.
    parts.sort_by_key(|it| {
        let present = it.layers.first().and_then(|layer| layer.presents.last());
        (
            it.rows.last().map(|row| row.intended_vsync),
            present.copied(),
        )
    });
    Ok(parts)
}
