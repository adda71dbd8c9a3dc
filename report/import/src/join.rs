//! Makes one whole profile of recordings and dumps.

use std::ops::Range;
use std::path::{Path, PathBuf};

use frameperf_frames::Rules;
use frameperf_profile::{Owners, Profile};

use crate::clock::Clock;
use crate::error::Error;
use crate::runs::{self, Input, Run};
use crate::{frames, idle, merge, seams, traced_schedule};

/// A recording that was read, but whose frames are not yet judged.
pub struct Part {
    pub(crate) path: PathBuf,
    pub(crate) profile: Profile,
    /// The time that its records span.
    pub(crate) records: Range<u64>,
    pub(crate) runs: Vec<Run>,
    pub(crate) is_monotonic: bool,
}

impl Part {
    /// For a profile that was built, and not read from a file.
    pub fn new(path: &Path, profile: Profile) -> Self {
        let sampled = profile.sampled_span();
        Self {
            path: path.to_owned(),
            records: sampled.start.0..sampled.end.0,
            profile,
            runs: vec![Run::default()],
            is_monotonic: true,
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
    let inputs = parts.iter().map(|it| Input {
        path: &it.path,
        records: it.records.clone(),
        capture: &it.profile.capture,
        runs: &it.runs,
    });
    let mut layout = runs::lay_out(&Vec::from_iter(inputs));
    if parts.len() > 1 {
        for (Part { path, profile, .. }, &shift) in parts.iter_mut().zip(&layout.shifts) {
            profile
                .warnings
                .iter_mut()
                .for_each(|it| *it = format!("{path:?}: {it}"));
            if shift > 0 {
                merge::shift(profile, shift);
            }
        }
    }
    let is_monotonic = parts.iter().all(|it| it.is_monotonic);
    let mut profile = merge::merge(parts.into_iter().map(|it| it.profile).collect());
    profile.warnings.append(&mut layout.warnings);
    profile.has_other_clock = !is_monotonic || layout.runs.iter().any(|it| it.moved > 0);
    let runs = runs::times(&layout.runs);
    if runs.len() > 1 {
        seams::close(&mut profile, &runs);
    }
    let clock = Clock {
        sampled: profile.sampled_span(),
        is_monotonic,
        runs: &layout.runs,
    };
    frames::judge(&mut profile, dumps, rules, &clock)?;
    if !profile.timeline.frames.is_empty() {
        profile.owners = Owners::new(&profile.threads, &profile.samples);
        if runs.len() > 1 {
            seams::name_owners(&mut profile, &runs);
        }
    }
    traced_schedule::complete(&mut profile, &runs);
    seams::forget_threads(&mut profile.schedule, &runs);
    profile.settle_states();
    idle::exempt_idle_pauses(&mut profile);
    Ok(profile)
}
