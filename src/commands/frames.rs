//! `frameperf frames`: jank statistics of a recording, or of dumps alone.

mod apps;
mod culprits;
mod json;
mod sections;
mod text;
mod verdicts;

use std::cmp::Reverse;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use frameperf_frames::{ATTACHMENT, Capture, Frame, History, Timeline};
use frameperf_report::{Profile, Selected};

use self::apps::App;
use self::culprits::Culprits;
use self::sections::Sections;
use self::verdicts::FrameVerdicts;
use crate::input::{InputArgs, Needs};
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

/// What the command prints.
struct Findings<'a> {
    timeline: &'a Timeline,
    warnings: &'a [String],
    worst: Vec<&'a Frame>,
    /// The apps that have framestats in the dumps. `timeline` is that of the first.
    apps: &'a [App],
    packages: Vec<History>,
    sections: Sections<'a>,
    /// Dumps alone have no samples to blame.
    culprits: Option<Culprits<'a>>,
    verdicts: Option<FrameVerdicts<'a>>,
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
        let apps = App::all(&capture, &timeline, &rules, self.worst);
        let shown = apps.first().map_or(&timeline, |app| &app.timeline);
        let packages = if has_counts { packages } else { Vec::new() };
        self.print(&Findings {
            apps: &apps,
            warnings: &timeline.warnings,
            ..self.findings(shown, &capture, packages)
        })
    }

    fn show_recording(&self) -> Result<()> {
        let saved_in = self.save.then(|| self.only_recording()).transpose()?;
        let profile = self.input.load(Needs {
            on_cpu: true,
            ..Needs::default()
        })?;
        let selected = self.input.select(&profile)?;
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
        let profile = selected.profile;
        messages::print_quality(selected);
        if selected.selection().is_a_stretch() {
            messages::note(
                "the counts and the tables of frames and sections are of the whole recording; the \
                 selection applies to culprits and verdicts",
            );
        }
        let mut findings = self.findings(&profile.timeline, &profile.capture, Vec::new());
        progress::during(progress::ANALYSING, || {
            findings.culprits = Culprits::of(selected, self.worst);
            findings.verdicts = FrameVerdicts::of(selected, self.worst);
        });
        if findings.verdicts.is_none() && !findings.worst.is_empty() {
            messages::note(frameperf_report::verdict::HINT);
        }
        self.print(&findings)
    }

    fn only_recording(&self) -> Result<&Path> {
        match &self.input.paths[..] {
            [path] if !output::is_stream(path) => Ok(path),
            _ => bail!("--save writes to one recording; name its file with a single -i"),
        }
    }

    fn save_dumps(&self, path: &Path) -> Result<()> {
        // One by one, so that a dump that was stored before is seen to be a repeat.
        for capture in read_dumps(&self.input.frames.frame_data)? {
            frameperf_perfdata::add_attachment(path, ATTACHMENT, &capture.encode())?;
        }
        messages::note(format_args!("stored the frames in {}", path.display()));
        Ok(())
    }

    fn findings<'a>(
        &self,
        timeline: &'a Timeline,
        capture: &'a Capture,
        packages: Vec<History>,
    ) -> Findings<'a> {
        Findings {
            timeline,
            warnings: &timeline.warnings,
            worst: worst_frames(timeline, self.worst),
            apps: &[],
            packages,
            sections: Sections::of(capture, self.sections),
            culprits: None,
            verdicts: None,
        }
    }

    fn print(&self, findings: &Findings) -> Result<()> {
        findings.sections.warn();
        let write = if self.json { json::write } else { text::write };
        output::write(self.output.as_deref(), |out| write(out, findings))
    }
}

pub(super) fn has_anything_to_show(profile: &Profile) -> bool {
    !profile.timeline.frames.is_empty() || !profile.capture.totals().is_empty()
}

fn worst_frames(timeline: &Timeline, most: usize) -> Vec<&Frame> {
    let mut worst: Vec<&Frame> = timeline.frames.iter().filter(|it| it.is_janky).collect();
    worst.sort_by_key(|it| Reverse(it.duration()));
    worst.truncate(most);
    worst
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

fn milliseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e6
}
