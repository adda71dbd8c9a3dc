//! Reads dumps that are given in place of a recording.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use frameperf_frames::{Capture, Rules, Source};
use frameperf_profile::Profile;

use crate::progress;

/// A profile without samples. It has frames, sections or the device's own counts.
pub fn load_dumps(paths: &[PathBuf], rules: &Rules) -> Result<Profile> {
    let dumps = progress::during("reading", || read_dumps(paths))?;
    let profile = progress::during("joining", || frameperf_import::from_dumps(dumps, rules));
    let (capture, timeline) = (&profile.capture, &profile.timeline);
    ensure!(
        !timeline.frames.is_empty() || has_counts(capture) || !capture.totals().is_empty(),
        "no frames to count: {}",
        capture.why_no_frames(timeline)
    );
    Ok(profile)
}

/// Whether the device's own summaries count any frame.
pub fn has_counts(capture: &Capture) -> bool {
    capture.histories().iter().any(|it| it.statistics.total > 0)
}

/// A profile has the frames of one app, so a verdict on it would pass over the others.
pub fn ensure_one_app(profile: &Profile) -> Result<()> {
    let mut apps = profile.capture.apps();
    apps.retain(|package, rows| !package.is_empty() && !rows.is_empty());
    if profile.timeline.source == Source::Framestats && apps.len() > 1 {
        bail!(
            "the framestats are of {} apps; dump one, with `dumpsys gfxinfo PACKAGE framestats`",
            apps.len()
        );
    }
    Ok(())
}

/// In the order in which they were taken.
pub fn read_dumps(paths: &[PathBuf]) -> Result<Vec<Capture>> {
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
