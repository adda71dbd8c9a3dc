//! Refuses a run that is given twice, under any name.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use frameperf_perfdata::SampleSet;
use frameperf_profile::Profile;

/// The runs that were read so far, of both sides.
pub struct Repeats {
    seen: Vec<(PathBuf, Identity)>,
    /// One run against itself truly shows no change, and tries out the flags of one side.
    allows_self_comparison: bool,
}

impl Repeats {
    pub fn new(sides: &[Vec<PathBuf>; 2], has_gates: bool) -> Self {
        Self {
            seen: Vec::new(),
            allows_self_comparison: !has_gates && sides.iter().all(|side| side.len() == 1),
        }
    }

    /// On one side a repeat would pass for runs that agree perfectly. On both it would hide a
    /// change, and a gate could not fail. Returns the warning on a repeat that is allowed.
    pub fn check(&mut self, path: &Path, profile: &Profile) -> Result<Option<String>> {
        let mut warning = None;
        let identity = Identity::of(profile);
        if let Some((earlier, _)) = self.seen.iter().find(|(_, it)| it.is_same(&identity)) {
            let repeat = format!("{path:?} is the same run as {earlier:?}");
            if !self.allows_self_comparison {
                bail!("{repeat}; give each run once, on one side");
            }
            warning = Some(format!("{repeat}, so it is compared with itself"));
        }
        self.seen.push((path.to_owned(), identity));
        Ok(warning)
    }
}

enum Identity {
    Samples(SampleSet),
    /// Of dumps alone: a hash of when their frames and sections began and ended.
    Times(u64),
}

impl Identity {
    fn of(profile: &Profile) -> Self {
        if !profile.events.is_empty() {
            return Self::Samples(profile.sample_set.clone());
        }
        let frames = profile.timeline.frames.iter().map(|it| (it.start, it.end));
        let sections = (profile.timeline.sections.iter()).map(|it| (it.start, it.end));
        let mut hasher = DefaultHasher::new();
        frames.chain(sections).for_each(|it| it.hash(&mut hasher));
        Self::Times(hasher.finish())
    }

    fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Samples(one), Self::Samples(other)) => one.is_copy_of(other),
            (Self::Times(one), Self::Times(other)) => one == other,
            _ => false,
        }
    }
}
