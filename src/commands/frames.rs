//! `frameperf frames`: jank statistics of a recording, or of dumps alone.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use frameperf_analysis::diff::Limit;
use frameperf_analysis::{NO_STATES_HINT, Selected, Weighing};
use frameperf_frames::ATTACHMENT;
use frameperf_import::LoadOptions;
use frameperf_profile::Profile;
use frameperf_views::frames::{Limits, Overview, write_json, write_text};

use super::gates;
use crate::input::{self, InputArgs};
use crate::{messages, output, progress};

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Exit status: 0 done, 1 failed, 2 wrong usage, 3 a limit of --fail-above was exceeded,
4 a limit may be exceeded, but missing frames or a pause leave it in doubt.

Examples:
  frameperf frames
  frameperf frames trace.pftrace
  frameperf frames --fps 90 --worst 3
  frameperf frames --exclude-section loading
  frameperf frames --json -o frames.json
  frameperf frames --fail-above longest=50ms --fail-above janky=2%
  adb shell dumpsys gfxinfo com.example.game framestats | frameperf frames -"
)]
pub struct Args {
    /// Read these, not a recording: a Perfetto trace, or the output of `dumpsys gfxinfo`,
    /// `dumpsys graphicsstats`, `dumpsys SurfaceFlinger --latency` or atrace; - is standard input
    #[arg(value_name = "DUMP", conflicts_with_all = ["paths", "frame_data"])]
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
    /// Exit with 3 if WHAT is above LIMIT, such as longest=50ms or janky=2%, and with 4 if that is
    /// in doubt. WHAT is janky, mean, p50, p90, p95, p99, longest or late (may be repeated)
    #[arg(long, value_name = "WHAT=LIMIT")]
    fail_above: Vec<Limit>,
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
        if !self.dumps.is_empty() {
            self.show_dumps(&self.dumps)
        } else if input::are_dumps(&self.input.paths)? {
            ensure!(!self.save, "--save writes to a recording; name one with -i");
            self.show_dumps(&[&self.input.paths[..], &self.input.frames.frame_data].concat())
        } else {
            self.show_recording()
        }
    }

    fn show_dumps(&self, paths: &[PathBuf]) -> Result<u8> {
        let rules = self.input.rules();
        let options = self.input.options(paths, input::with_lines(true))?;
        let profile = input::load_dumps(paths, &options, &rules)?;
        ensure!(
            has_anything_to_show(&profile) || input::has_counts(&profile.capture),
            "no frames to count: {}",
            profile.capture.why_no_frames(&profile.timeline)
        );
        let selected = self.input.select(&profile, Weighing::default())?;
        let (capture, timeline) = (&profile.capture, &profile.timeline);
        let (packages, has_counts) = (capture.histories(), input::has_counts(capture));
        match input::has_stacks(&profile) {
            true => messages::print_quality_of_findings(&selected),
            false => profile.warnings.iter().for_each(messages::warning),
        }
        explain_scope(&selected);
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
            &selected,
            packages,
            &rules,
            self.limits(),
        ))?;
        self.check_limits("a dump", &selected)
    }

    fn show_recording(&self) -> Result<u8> {
        let saved_in = self.save.then(|| self.only_recording()).transpose()?;
        let profile = self.input.load(LoadOptions {
            skips_wait_rows: !self.input.chooses_off_cpu(),
            ..input::with_lines(true)
        })?;
        let selected = self.input.select(&profile, Weighing::default())?;
        ensure!(
            has_anything_to_show(&profile),
            "the recording has no frames or sections; record with `frameperf run`, which says what \
             it tried, or with `frameperf app`, or join a dump with --frame-data"
        );
        if let Some(path) = saved_in {
            self.save_dumps(path)?;
        }
        self.show(&selected)?;
        self.check_limits("the recording", &selected)
    }

    /// Returns the exit status.
    fn check_limits(&self, input: &str, selected: &Selected) -> Result<u8> {
        if self.fail_above.is_empty() {
            return Ok(0);
        }
        gates::ensure_complete(input, selected.profile)?;
        input::ensure_one_app(selected.profile).context("--fail-above")?;
        let outcomes = gates::collect(self.fail_above.iter().map(|limit| limit.check(selected)))?;
        Ok(gates::report(&outcomes))
    }

    pub(super) fn show(&self, selected: &Selected) -> Result<()> {
        let findings = progress::during(progress::ANALYSING, || selected.findings());
        messages::print_quality_of_findings(selected);
        explain_scope(selected);
        if !findings.has_states && !findings.late_frames.is_empty() {
            messages::note(NO_STATES_HINT);
        }
        self.print(&Overview::of_recording(selected, self.limits()))
    }

    fn save_dumps(&self, path: &Path) -> Result<()> {
        // One by one, so that a dump that was stored before is seen to be a repeat.
        for dump in input::read_dumps(&self.input.frames.frame_data)? {
            frameperf_perfdata::add_attachment(path, ATTACHMENT, &dump.capture.encode())?;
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

/// Says what a selection does not reach.
fn explain_scope(selected: &Selected) {
    let (profile, selection) = (selected.profile, selected.selection());
    if !selection.has_scope() {
        return;
    }
    let frames = &profile.timeline.frames;
    if frames.is_empty() && input::has_counts(&profile.capture) {
        messages::warning("the device's own counts have no times, so no selection applies to them");
    } else if !frames.is_empty() && !frames.iter().any(|it| selected.counts(it)) {
        messages::warning("no whole frame is selected; widen the selection");
    }
    if !profile.timeline.sections.is_empty() || !profile.capture.timed_functions.is_empty() {
        messages::note("the table of sections and timed functions is of the whole run");
    }
}

pub(super) fn has_anything_to_show(profile: &Profile) -> bool {
    !profile.timeline.frames.is_empty() || !profile.capture.totals().is_empty()
}
