//! Groups late frames by their cause.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use frameperf_profile::{Frame, Profile, Tid};
use rustc_hash::FxHashMap;

use crate::activity::Threads;
use crate::answer::{Cause, Finding, FindingKind, Part};
use crate::explanation::{Explained, Outcome, Row};

/// A chosen frame that was late or janky.
pub type Chosen<'a> = (&'a Frame, &'a Explained);

#[derive(Default)]
struct Group<'a> {
    /// Each frame's late time, by its number.
    frames: BTreeMap<u32, f64>,
    parts: [f64; Part::ALL.len()],
    threads: Vec<Tid>,
    cause: Option<&'a Cause>,
    outcomes: Vec<&'a Outcome>,
}

/// The most late time first.
pub fn rank(profile: &Profile, frames: &[Chosen]) -> Vec<Finding> {
    let mut groups: FxHashMap<_, Group> = FxHashMap::default();
    for (frame, explained) in frames {
        for (outcome, late) in explained.outcomes.iter().filter(|it| it.1 > 0.0) {
            for (at, share) in outcome.shares.iter().enumerate() {
                // No one cause makes a game too slow: all that a frame does counts alike.
                let row = (outcome.kind != FindingKind::TooSlow).then(|| Row::of(&share.cause));
                let group = groups.entry((outcome.kind, row)).or_default();
                *group.frames.entry(frame.number).or_default() += late * share.fraction();
                group
                    .parts
                    .iter_mut()
                    .zip(share.parts)
                    .for_each(|(sum, it)| *sum += late * it);
                group.cause = Some(&share.cause);
                if at == 0 && outcome.kind == FindingKind::TooSlow {
                    group.outcomes.push(outcome);
                }
                for &tid in &share.threads {
                    if !group.threads.contains(&tid) {
                        group.threads.push(tid);
                    }
                }
            }
        }
    }
    let names = Threads::new(profile, &[]);
    let findings = groups.into_iter().filter_map(|((kind, _), group)| {
        let breakdown = breakdown(&group.outcomes);
        let mut threads: Vec<String> = Vec::new();
        for name in group.threads.iter().map(|&it| names.name(it)) {
            if !threads.contains(&name) {
                threads.push(name);
            }
        }
        let parts = group.parts.map(|it| it.round() as u64);
        let is_pause = |&number: &u32| profile.timeline.frame(number).is_some_and(|it| it.is_pause);
        Some(Finding {
            kind,
            is_possible: group.cause?.part() == Part::Unknown && group.frames.keys().all(is_pause),
            cause: breakdown.first().map(|it| &it.0).or(group.cause)?.clone(),
            threads,
            frame_times: group.frames.values().map(|it| it.round() as u64).collect(),
            frames: group.frames.into_keys().collect(),
            late: parts.iter().fold(0, |sum: u64, it| sum.saturating_add(*it)),
            parts,
            breakdown,
            throttling: Vec::new(),
        })
    });
    let mut findings = Vec::from_iter(findings.filter(|it| it.late > 0));
    findings.sort_by_key(|it| (Reverse(it.late), it.frames[0], it.kind));
    findings
}

/// Where the mean of these frames spends its time, the most first.
pub fn breakdown(outcomes: &[&Outcome]) -> Vec<(Cause, u64)> {
    let mut times: FxHashMap<&Cause, f64> = FxHashMap::default();
    for outcome in outcomes {
        for share in &outcome.shares {
            *times.entry(&share.cause).or_default() +=
                share.fraction() * outcome.examined / outcomes.len() as f64;
        }
    }
    let mut times = Vec::from_iter(
        times
            .into_iter()
            .map(|(cause, time)| (cause.clone(), time as u64)),
    );
    times.sort_by_key(|it| (Reverse(it.1), it.0.function));
    times
}
