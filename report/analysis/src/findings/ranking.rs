//! Groups late frames by their cause.

use std::cmp::Reverse;

use frameperf_profile::{Frame, Profile};
use rustc_hash::FxHashMap;

use crate::answer::{Cause, Finding, FindingKind, LateFrame, Verdict};

const FREEZE: u64 = 500_000_000;

/// The most late time first.
pub fn rank<'a>(
    profile: &Profile,
    frames: impl Iterator<Item = &'a (&'a Frame, LateFrame)>,
) -> Vec<Finding> {
    let mut groups = FxHashMap::default();
    for (frame, late) in frames {
        let kind = match frame.duration() >= FREEZE {
            true => FindingKind::Freeze,
            false => FindingKind::Hitch,
        };
        let finding = groups
            .entry((kind, &late.cause))
            .or_insert_with(|| Finding {
                kind,
                cause: late.cause.clone(),
                threads: Vec::new(),
                frames: Vec::new(),
                late: 0,
            });
        finding.frames.push(frame.number);
        finding.late = finding.late.saturating_add(late.late);
        let thread = match (&late.cause, late.culprits.first(), &late.verdict) {
            (Cause::Busy(_), Some(culprit), _) => Some(&profile.threads[culprit.thread].name),
            (Cause::Unknown { .. }, ..) | (.., None) => None,
            (.., Some(verdict)) => Some(&verdict.thread).filter(|it| *it != Verdict::NO_THREAD),
        };
        let thread = thread.filter(|it| !finding.threads.contains(it));
        finding.threads.extend(thread.cloned());
    }
    let mut findings: Vec<_> = groups.into_values().collect();
    findings.sort_by_key(|it| (Reverse(it.late), it.frames[0]));
    findings
}
