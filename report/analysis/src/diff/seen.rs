//! A run's findings, as far as a comparison needs them.

use super::sum::MS;
use crate::select::Selected;

/// One of a run's findings.
pub(super) struct Seen {
    pub kind: &'static str,
    pub cause: &'static str,
    /// Its index in the run's `codes`.
    pub code: Option<usize>,
    pub section: Option<String>,
    pub text: String,
    pub frames: Vec<u32>,
    pub ms: f64,
}

impl Seen {
    /// The most late time first.
    pub fn all(selected: &Selected) -> Vec<Self> {
        if selected.profile.timeline.frames.is_empty() {
            return Vec::new();
        }
        let seen = selected.findings().ranked.iter().map(|finding| Self {
            kind: finding.kind.name(),
            cause: finding.cause.name(),
            code: finding.cause.function.map(|it| it.index()),
            section: finding.cause.section.clone(),
            text: finding.cause.text(selected.profile),
            frames: finding.frames.clone(),
            ms: finding.late as f64 / MS,
        });
        seen.collect()
    }
}
