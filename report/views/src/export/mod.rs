//! A selection in the formats of other viewers, and what those formats and SQL have in common.
//!
//! Each format holds only what the selection reaches, so that a narrow one gives a small file.

pub mod firefox;
pub mod perfetto;
pub mod pprof;
pub mod studio;

pub(crate) mod stretches;
#[cfg(test)]
mod tests;
pub(crate) mod threads;

use std::hash::Hash;

use frameperf_analysis::aggregate::{LabelKeys, Labels};
use frameperf_analysis::{Quality, Selected};
use frameperf_profile::{Completeness, Event, Numbering, Profile};
use itertools::Itertools;

use crate::escape::plain;

/// A function is a name in a library, as in a row of `report --sort dso,symbol`.
pub fn function_labels(profile: &Profile) -> Labels {
    let keys = LabelKeys {
        library: true,
        symbol: true,
        ..LabelKeys::default()
    };
    Labels::new(profile, &keys)
}

/// What the command says on standard error, for whoever gets only the file.
pub(super) fn remarks(selected: &Selected) -> Vec<String> {
    let quality = Quality::of(selected);
    let profile = selected.profile;
    let mut lines = vec![quality.summary()];
    lines.extend(quality.warnings());
    lines.extend(profile.timeline.warnings.iter().cloned());
    lines.extend(profile.notes.iter().cloned());
    lines.iter().unique().map(|line| plain(line)).collect()
}

/// The item's number from 1, and whether this is its first use.
pub(super) fn id_of<T: Hash + Eq>(known: &mut Numbering<T>, item: T) -> (u64, bool) {
    let (number, is_new) = known.insert_full(item);
    (number as u64 + 1, is_new)
}

/// Most formats have only signed integers, and a damaged file can hold any value.
pub(super) fn signed(value: u64) -> i64 {
    value.try_into().unwrap_or(i64::MAX)
}

pub(super) fn unit(event: &Event) -> &'static str {
    if event.counts_time {
        "nanoseconds"
    } else {
        "count"
    }
}

pub(super) fn completeness_name(completeness: Completeness) -> &'static str {
    match completeness {
        Completeness::Unknown => "unknown",
        Completeness::Whole => "whole",
        Completeness::Joined => "joined",
        Completeness::Cut | Completeness::Broken => "cut",
    }
}
