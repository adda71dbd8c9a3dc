//! What `--fail-above` says and how it exits, in `frames` and in `diff`.

use std::fmt::Display;

use anyhow::{Result, anyhow, ensure};
use frameperf_analysis::diff::{Outcome, Verdict};
use frameperf_profile::Profile;

use crate::messages;

/// The exit status when a limit is exceeded.
const EXCEEDED: u8 = 3;
/// The exit status when none is, but the recordings leave one in doubt.
const DOUBTFUL: u8 = 4;

/// What is missing would pass for saved time.
pub fn ensure_complete(name: impl Display, profile: &Profile) -> Result<()> {
    ensure!(
        !profile.lacks_records,
        "{name} is incomplete, so --fail-above cannot judge it; record or copy it again"
    );
    Ok(())
}

/// Fails if a limit had nothing to check.
pub fn collect(checks: impl Iterator<Item = Result<Outcome, String>>) -> Result<Vec<Outcome>> {
    let outcomes: Result<_, _> = checks.collect();
    outcomes.map_err(|reason| anyhow!("--fail-above: {reason}"))
}

/// Returns the exit status.
pub fn report(outcomes: &[Outcome]) -> u8 {
    for Outcome { verdict, text } in outcomes {
        let line = format!("{}: {text}", verdict.name());
        match verdict {
            Verdict::Passed => messages::note(line),
            Verdict::Doubtful | Verdict::Failed => messages::error(line),
        }
    }
    match Verdict::worst(outcomes) {
        None | Some(Verdict::Passed) => 0,
        Some(Verdict::Doubtful) => DOUBTFUL,
        Some(Verdict::Failed) => EXCEEDED,
    }
}
