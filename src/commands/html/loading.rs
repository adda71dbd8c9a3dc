//! Reads what one page shows: recordings, or else dumps and traces.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use frameperf_import::LoadOptions;
use frameperf_profile::Profile;

use crate::input::{self, InputArgs};

pub fn load(paths: &[PathBuf], flags: &InputArgs, detail: LoadOptions) -> Result<Profile> {
    let profile = flags.load_from(paths, detail)?;
    let timeline = &profile.timeline;
    let has_times = !timeline.frames.is_empty() || !timeline.sections.is_empty();
    ensure!(
        !profile.is_of_dumps || has_times || input::has_stacks(&profile),
        "no frames to draw: {}",
        profile.capture.why_no_frames(timeline)
    );
    Ok(profile)
}
