//! The rows of one event, and their order.

use std::cmp::Reverse;

use frameperf_analysis::aggregate::{
    CallTree, Depth, Labels, Row, Weight, share_interval, tabulate, threshold,
};
use frameperf_analysis::{Excess, Selected, weighed_samples};
use frameperf_profile::{Completeness, Event, Id, Profile};

use super::keys::{self, SortKey, Value};
use super::options::Options;

/// The part of the report for one event.
pub(super) struct Section<'a> {
    pub profile: &'a Profile,
    pub event: &'a Event,
    pub labels: &'a Labels,
    pub options: &'a Options,
    /// Only these functions get a row, but every sample that passes through them counts for it.
    pub chosen: Option<&'a [bool]>,
    pub tree: CallTree,
    pub excess: Option<&'a Excess>,
    /// The samples taken in chosen functions.
    pub total: Weight,
    pub broken_chains: u64,
}

impl<'a> Section<'a> {
    pub fn new(
        selected: &'a Selected<'a>,
        event: Id<Event>,
        labels: &'a Labels,
        excess: Option<&'a Excess>,
        options: &'a Options,
    ) -> (Self, Vec<Row>) {
        let depth = if options.counts_callers() {
            Depth::Whole
        } else {
            Depth::LeafOnly
        };
        let mut broken_chains = 0;
        let indices = selected.indices_with_any_leaf().filter(|&index| {
            let sample = selected.sample(index);
            let is_of_event = sample.event == event;
            broken_chains += u64::from(is_of_event && sample.completeness == Completeness::Broken);
            is_of_event
        });
        let samples = weighed_samples(indices, excess, options.confidence);
        let (grouping, direction) = (keys::grouping(&options.sort), options.call_graph);
        let (tree, rows) = tabulate(selected, samples, labels, grouping, depth, direction);
        let of_event = selected.samples().filter(|sample| sample.event == event);
        let section = Self {
            profile: selected.profile,
            chosen: selected.chosen_functions(),
            total: of_event.map(|it| Weight::of_sample(it.weight, 0.0)).sum(),
            event: &selected.event_table()[event],
            labels,
            options,
            tree,
            excess,
            broken_chains,
        };
        (section, rows)
    }

    /// The interval of a share that includes callees. `None` with chosen functions, since the
    /// total then leaves the callees out.
    pub fn inclusive_interval(&self, weight: Weight) -> Option<(f64, f64)> {
        let is_wanted = self.options.confidence && self.chosen.is_none();
        is_wanted.then(|| share_interval(weight, self.total))?
    }

    pub fn shown_rows<'r>(&self, rows: &'r [Row]) -> Vec<&'r Row> {
        let options = self.options;
        let limit = options.percent_limit.max(options.min_share);
        let min_events = threshold(self.total.events, limit);
        let jank = |row: &Row| {
            let excess = self.excess.filter(|_| options.by_jank)?;
            excess.significant(row.total).map(|ns| ns as u64)
        };
        let shown = rows.iter().filter(|row| {
            let function = self.profile.locations[self.labels.location(row.label)].function;
            (row.total.events >= min_events || jank(row).is_some())
                && self.chosen.is_none_or(|it| it[function.index()])
        });
        let shown: Vec<_> = shown.collect();

        let weights = |row: &Row| {
            let (total, own) = (row.total.events, row.own.events);
            Reverse((jank(row), total, !row.is_duplicate(), own))
        };
        let mut rows: Vec<_> = (shown.iter().zip(ranks(self, &shown)))
            .map(|(&row, rank)| (weights(row), rank, row))
            .collect();
        // Rows that agree in all this keep their order.
        rows.sort_unstable_by_key(|&(weights, rank, row)| (weights, rank, std::ptr::from_ref(row)));
        rows.into_iter().map(|(.., row)| row).collect()
    }
}

impl SortKey {
    pub(super) fn subject_count(self, section: &Section) -> usize {
        match self.is_of_group() {
            true => section.tree.groups.len(),
            false => section.labels.count(),
        }
    }

    /// The sort position of each group or label under this key. `distinct` has a row for each.
    fn ordinals(self, section: &Section, distinct: &[&Row]) -> Vec<u32> {
        if self == Self::Symbol {
            let (profile, labels) = (section.profile, section.labels);
            let function = |row: &&Row| profile.locations[labels.location(row.label)].function;
            profile.demangle_ahead(&distinct.iter().map(function).collect::<Vec<_>>());
        }
        let mut values: Vec<_> = (distinct.iter())
            .map(|row| (self.value(section, row), self.subject(row)))
            .collect();
        values.sort_unstable();
        let mut ordinals = vec![0; self.subject_count(section)];
        for (ordinal, equals) in (0..).zip(values.chunk_by(|a, b| a.0 == b.0)) {
            for &(_, subject) in equals {
                ordinals[subject] = ordinal;
            }
        }
        ordinals
    }

    pub(super) fn value<'a>(self, section: &Section<'a>, row: &Row) -> Value<'a> {
        let profile = section.profile;
        let group = &section.tree.groups[row.group];
        let thread = &profile.threads[group.thread];
        let location = &profile.locations[section.labels.location(row.label)];
        let function = &profile.functions[location.function];
        match self {
            Self::Comm => Value::Text(&thread.name),
            Self::Pid => Value::Number(thread.pid.0.cast_signed()),
            Self::Tid => Value::Number(thread.tid.0.cast_signed()),
            Self::Cpu => Value::Number(group.cpu.into()),
            Self::Dso => Value::Text(&profile.libraries[function.library].path),
            Self::Symbol => Value::Text(function.name()),
            Self::VaddrInFile => Value::Address(location.address),
            Self::SourceLine => Value::line_of(profile, location),
        }
    }
}

/// For each row, a number that sorts as its values under all the keys do.
///
/// Many rows share each name, so only the distinct values are compared. A row's ordinals under the
/// keys are then the digits of its number.
fn ranks(section: &Section, rows: &[&Row]) -> Vec<u64> {
    // Rows are large, so all that the keys need of them is copied out once.
    let subjects: Vec<_> = (rows.iter())
        .map(|row| [row.label.index() as u32, row.group as u32])
        .collect();
    let mut ranks = vec![0; rows.len()];
    for &key in &section.options.sort {
        let subjects = subjects
            .iter()
            .map(|it| it[usize::from(key.is_of_group())] as usize);
        let mut is_seen = vec![false; key.subject_count(section)];
        let distinct: Vec<_> = (subjects.clone().zip(rows))
            .filter(|&(subject, _)| !std::mem::replace(&mut is_seen[subject], true))
            .map(|(_, &row)| row)
            .collect();
        let ordinals = key.ordinals(section, &distinct);
        let base = ordinals.iter().max().map_or(1, |&last| u64::from(last) + 1);
        add_digits(&mut ranks, base, subjects.map(|subject| ordinals[subject]));
    }
    ranks
}

/// Appends a digit to each number. If that would overflow, they are first replaced by their ranks.
fn add_digits(numbers: &mut [u64], base: u64, digits: impl Iterator<Item = u32>) {
    let limit = u64::MAX / base;
    if numbers.iter().any(|&number| number >= limit) {
        let mut sorted = numbers.to_vec();
        sorted.sort_unstable();
        for number in numbers.iter_mut() {
            *number = sorted.partition_point(|it| it < number) as u64;
        }
    }
    for (number, digit) in numbers.iter_mut().zip(digits) {
        *number = *number * base + u64::from(digit);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn more_digits_than_a_number_holds_still_sort_it() {
        const TOP: u32 = u32::MAX;
        let ascending = [
            [0, TOP, TOP, TOP],
            [TOP, 0, 0, 1],
            [TOP, 0, 1, 0],
            [TOP, TOP, 0, 0],
        ];
        let mut numbers = [0; 4];
        for place in 0..4 {
            super::add_digits(&mut numbers, 1 << 32, ascending.iter().map(|it| it[place]));
        }
        assert!(numbers.is_sorted_by(|a, b| a < b), "{numbers:?}");
    }
}
