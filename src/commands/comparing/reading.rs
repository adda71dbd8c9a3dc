//! Reads the runs of both sides, one at a time.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use frameperf_analysis::diff::Run;
use frameperf_analysis::{Quality, Selected, Weighing};
use frameperf_frames::Rules;
use frameperf_import::{KernelWindows, LoadOptions};
use frameperf_profile::Profile;
use frameperf_views::diff::page::Remarks;

use super::repeats::Repeats;
use super::side_args::{SideArgs, SideSymbols};
use crate::commands::gates;
use crate::input::{self, FrameArgs, SelectionArgs, SymbolArgs};
use crate::{messages, progress};

/// The flags that say how a run is read.
pub struct Reading<'a> {
    pub sides: &'a SideArgs,
    pub symbols: &'a SymbolArgs,
    pub selection: &'a SelectionArgs,
    pub frames: &'a FrameArgs,
}

/// What passes from one run to the next.
struct Earlier {
    has_gates: bool,
    repeats: Repeats,
    kernel_windows: KernelWindows,
    remarks: Remarks,
}

impl Reading<'_> {
    /// Before and after, and the warnings and notes that were printed on the way.
    pub(super) fn runs(
        &self,
        files: &[Vec<PathBuf>; 2],
        has_gates: bool,
    ) -> Result<([Vec<Run>; 2], Remarks)> {
        ensure!(
            self.frames.frame_data.is_empty(),
            "a dump belongs to one run; use --before-frame-data and --after-frame-data"
        );
        let mut earlier = Earlier {
            has_gates,
            repeats: Repeats::new(files, has_gates),
            kernel_windows: KernelWindows::default(),
            remarks: Remarks::default(),
        };
        let [before, after] = self.sides.split();
        let before = self.side(&files[0], &before, &mut earlier)?;
        let after = self.side(&files[1], &after, &mut earlier)?;
        Ok(([before, after], earlier.remarks))
    }

    fn side(
        &self,
        files: &[PathBuf],
        side: &SideSymbols,
        earlier: &mut Earlier,
    ) -> Result<Vec<Run>> {
        ensure!(
            side.frame_data.is_empty() || files.len() == 1,
            "a dump belongs to one run; store each in its recording with `frameperf frames --save`"
        );
        let weighing = self.symbols.to_weighing(Weighing::default());
        let selection = self.selection.to_selection(self.frames, weighing);
        let options = side.apply(self.symbols).to_options(LoadOptions {
            identifies_samples: true,
            kernel_windows: earlier.kernel_windows.clone(),
            ..LoadOptions::default()
        })?;
        let load = |path: &PathBuf| {
            let name = path.display().to_string();
            let rules = self.frames.rules(self.selection);
            let profile = match input::is_dump(path) {
                true => load_dumps(path, side.frame_data, &options, &rules)?,
                false => input::load(&[path], &options, side.frame_data, &rules)?,
            };
            if earlier.has_gates {
                gates::ensure_complete(&name, &profile)?;
            }
            if let Some(repeat) = earlier.repeats.check(path, &profile)? {
                messages::warning(&repeat);
                // It says more about the result than any other warning.
                earlier.remarks.warnings.insert(0, repeat);
            }
            let all = Selected::new(&profile, &selection).with_context(|| name.clone())?;
            let selected = all.of_leading_event();
            let run = progress::during("adding up", || Run::of(&name, &selected))?;
            let quality = Quality::of(&selected);
            for warning in quality.warnings() {
                earlier.warn(format!("{name}: {warning}"));
            }
            let mut notes = profile.notes.clone();
            if selected.len() < all.len() {
                let event = &selected.event_table()[selected.events()[0]].name;
                notes.push(format!(
                    "comparing only {event}; --event picks another event"
                ));
            }
            notes.extend((!profile.events.is_empty()).then(|| quality.summary()));
            for note in notes {
                earlier.note(format!("{name}: {note}"));
            }
            Ok(run)
        };
        files.iter().map(load).collect()
    }
}

impl Earlier {
    fn warn(&mut self, text: String) {
        messages::warning(&text);
        self.remarks.warnings.push(text);
    }

    fn note(&mut self, text: String) {
        messages::note(&text);
        self.remarks.notes.push(text);
    }
}

/// One run of a dump, and of the `others` that were taken with it.
fn load_dumps(
    path: &Path,
    others: &[PathBuf],
    options: &LoadOptions,
    rules: &Rules,
) -> Result<Profile> {
    let paths = [&[path.to_owned()], others].concat();
    let name = || path.display().to_string();
    let profile = input::load_dumps(&paths, options, rules).with_context(name)?;
    let (capture, timeline) = (&profile.capture, &profile.timeline);
    let has_times = !timeline.frames.is_empty() || !capture.totals().is_empty();
    ensure!(
        has_times || input::has_counts(capture) || input::has_stacks(&profile),
        "{}: no frames to count: {}",
        name(),
        capture.why_no_frames(timeline)
    );
    input::ensure_one_app(&profile).with_context(name)?;
    Ok(profile)
}
