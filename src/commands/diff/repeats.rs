//! Refuses a run that is given twice, under any name.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use frameperf_perfdata::SampleSet;

use crate::messages;

/// The runs that were read so far, of both sides.
pub struct Repeats {
    seen: Vec<(PathBuf, SampleSet)>,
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
    /// change, and a gate could not fail.
    pub fn check(&mut self, path: &Path, samples: SampleSet) -> Result<()> {
        if let Some((earlier, _)) = self.seen.iter().find(|(_, it)| it.is_copy_of(&samples)) {
            let repeat = format!("{path:?} is the same run as {earlier:?}");
            if !self.allows_self_comparison {
                bail!("{repeat}; give each run once, on one side");
            }
            messages::warning(format_args!("{repeat}, so it is compared with itself"));
        }
        self.seen.push((path.to_owned(), samples));
        Ok(())
    }
}
