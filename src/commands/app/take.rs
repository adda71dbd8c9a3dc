//! Brings one recording home, with the frames and the start-up that were seen beside it.

use std::path::Path;

use anyhow::{Context, Result};
use frameperf_device::{Session, attach_frames, attach_startup, fetch, keep, tidy_frames};
use frameperf_perfdata::Draft;

/// A recording that has come home.
pub struct Take<'a> {
    pub path: &'a Path,
    pub has_startup: bool,
}

impl<'a> Take<'a> {
    pub fn fetch(session: &mut Session, path: &'a Path) -> Result<Self> {
        let draft = Draft::beside(path)?;
        fetch(session, &draft)?;
        let has_startup = attach_startup(session, &draft)
            .and_then(|has_startup| {
                attach_frames(session, &draft, path, has_startup).map(|()| has_startup)
            })
            .context("the recording is still on the device, for `frameperf app --resume`")?;
        keep(session, draft)?;
        tidy_frames(session, path);
        Ok(Take { path, has_startup })
    }
}
