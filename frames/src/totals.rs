//! Calls and times by name, which tell one long call from many short ones.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::capture::{Capture, Closed, Slice};
use crate::ids::Pid;

/// Overhead is measured on an empty function, and in real code it can be twice that or none. Past
/// one part in so many of a time, that doubt is larger than anything else.
const OVERHEAD_LIMIT: u64 = 10;

/// A section's name without the id that ends it, as in `doFrame 1234`, `job #17` and `chunk_12`.
/// Digits that are part of a word, as in `Vec3`, are no id.
pub fn section_stem(name: &str) -> &str {
    let before_id = name.trim_end_matches(|it: char| it.is_ascii_digit());
    let stem = before_id.trim_end_matches([' ', '#', '_', '-', ':', '=']);
    let has_id = !stem.is_empty() && stem.len() < before_id.len() && before_id.len() < name.len();
    if has_id { stem } else { name }
}

/// The sections whose names differ by an id at most, or the calls of one function. Times are nanoseconds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Total<'a> {
    pub name: &'a str,
    /// Only a timed function has one.
    pub library: Option<&'a str>,
    pub calls: u64,
    /// The calls whose end was not seen. A section's time so far counts, and a function's does not.
    pub unfinished: u64,
    /// Without overhead. What is nested in a call of the same name counts once.
    pub time: u64,
    pub longest: u64,
    /// What was subtracted from `time`.
    pub overhead: u64,
    tiny_calls: u64,
}

impl Total<'_> {
    /// `None` if no call was timed to its end.
    pub fn mean(&self) -> Option<f64> {
        let timed = self.calls - self.library.map_or(0, |_| self.unfinished);
        (timed > 0).then(|| self.time as f64 / timed as f64)
    }

    /// In the total, or in most calls: a few that were preempted can swell the total at will.
    pub fn is_dominated_by_overhead(&self) -> bool {
        self.overhead > self.time / OVERHEAD_LIMIT
            || self.tiny_calls > (self.calls - self.unfinished) / 2
    }
}

impl Capture {
    /// The longest total first.
    pub fn totals(&self) -> Vec<Total<'_>> {
        self.totals_of(|_| true)
    }

    /// With the sections of some processes only.
    pub fn totals_of(&self, is_kept: impl Fn(Pid) -> bool) -> Vec<Total<'_>> {
        let slices = self.slices.iter().filter(|it| is_kept(Pid(it.pid)));
        let mut totals: Vec<_> = Self::section_totals(slices.collect())
            .chain(self.function_totals())
            .collect();
        totals.sort_by_key(|it| Reverse(it.time));
        totals
    }

    fn section_totals(mut slices: Vec<&Slice>) -> impl Iterator<Item = Total<'_>> {
        slices.retain(|it| it.closed() != Closed::ByReturn);
        slices.sort_by_key(|it| it.start);
        let mut totals: BTreeMap<&str, Total> = BTreeMap::new();
        let mut counted_until: BTreeMap<_, u64> = BTreeMap::new();
        for slice in slices {
            let stem = section_stem(&slice.name);
            let total = totals.entry(stem).or_default();
            let until = counted_until.entry((slice.pid, slice.tid, stem));
            let until = until.or_default();
            let new_time = slice.end.saturating_sub(slice.start.max(*until));
            *until = slice.end.max(*until);
            // A number that never changes is part of the name.
            let is_same = total.calls == 0 || total.name == &*slice.name;
            total.name = if is_same { &slice.name } else { stem };
            total.calls += 1;
            total.unfinished += u64::from(slice.closed() != Closed::ByEnd);
            total.time = total.time.saturating_add(new_time);
            total.longest = total.longest.max(slice.end.saturating_sub(slice.start));
        }
        totals.into_values()
    }

    fn function_totals(&self) -> impl Iterator<Item = Total<'_>> {
        let mut totals: BTreeMap<_, Total> = BTreeMap::new();
        for it in &self.timed_functions {
            let total = (totals.entry((&it.name, &it.library, it.address))).or_default();
            (total.name, total.library) = (&it.name, Some(it.library.as_str()));
            total.calls = total.calls.saturating_add(it.calls);
            total.unfinished =
                (total.unfinished).saturating_add(it.calls.saturating_sub(it.returns));
            // Subtracting too much from many tiny calls must not eat a long one.
            let time = it.elapsed.saturating_sub(it.overhead).max(it.longest);
            total.time = total.time.saturating_add(time);
            total.overhead = total.overhead.saturating_add(it.overhead);
            total.longest = total.longest.max(it.longest);
            total.tiny_calls = total.tiny_calls.saturating_add(it.tiny_calls);
        }
        totals.into_values()
    }
}
