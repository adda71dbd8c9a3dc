//! Reads what one page shows: recordings, or else dumps and traces.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use frameperf_import::LoadOptions;
use frameperf_profile::Profile;

use crate::input::{self, InputArgs};

pub fn load(paths: &[PathBuf], flags: &InputArgs, detail: LoadOptions) -> Result<Profile> {
    let (dumps, recordings): (Vec<_>, Vec<_>) = paths.iter().partition(|it| input::is_dump(it));
    match (dumps.first(), recordings.first()) {
        (None, _) => flags.load_from(paths, detail),
        (Some(_), None) => load_dumps(paths, flags),
        (Some(dump), Some(recording)) => {
            // A mistyped name is no recording either.
            if let Err(cause) = recording.metadata() {
                bail!("cannot read {}: {cause}", recording.display());
            }
            bail!(
                "{} is not a recording, and {} is; to join a dump to a recording, give it with --frame-data",
                dump.display(),
                recording.display()
            )
        }
    }
}

fn load_dumps(paths: &[PathBuf], flags: &InputArgs) -> Result<Profile> {
    let paths = [paths, &flags.frames.frame_data].concat();
    let profile = input::load_dumps(&paths, &flags.rules())?;
    let timeline = &profile.timeline;
    ensure!(
        !timeline.frames.is_empty() || !timeline.sections.is_empty(),
        "no frames to draw: {}",
        profile.capture.why_no_frames(timeline)
    );
    Ok(profile)
}
