//! Makes one whole profile of recordings and dumps.

use std::path::{Path, PathBuf};

use frameperf_frames::Rules;
use frameperf_profile::{Owners, Profile};

use crate::error::Error;
use crate::{frames, merge, traced_schedule};

/// A recording that was read, but whose frames are not yet judged.
pub struct Part {
    path: PathBuf,
    profile: Profile,
}

impl Part {
    pub fn new(path: &Path, profile: Profile) -> Self {
        Self {
            path: path.to_owned(),
            profile,
        }
    }
}

/// Parts are known to repeat each other only if they were read with `identifies_samples`.
pub fn join(mut parts: Vec<Part>, dumps: &[PathBuf], rules: &Rules) -> Result<Profile, Error> {
    for (place, part) in parts.iter().enumerate() {
        let repeats = |it: &&Part| it.profile.sample_set.overlaps(&part.profile.sample_set);
        if let Some(earlier) = parts[..place].iter().find(repeats) {
            return Err(Error::Repeated(part.path.clone(), earlier.path.clone()));
        }
    }
    if parts.len() > 1 {
        for Part { path, profile } in &mut parts {
            profile
                .warnings
                .iter_mut()
                .for_each(|it| *it = format!("{path:?}: {it}"));
        }
    }
    let mut profile = merge::merge(parts.into_iter().map(|it| it.profile).collect());
    frames::judge(&mut profile, dumps, rules)?;
    if !profile.timeline.frames.is_empty() {
        profile.owners = Owners::new(&profile.threads, &profile.samples);
    }
    traced_schedule::complete(&mut profile);
    Ok(profile)
}
