//! The keys that rows are merged and sorted by.

use std::fmt;
use std::str::FromStr;

use frameperf_analysis::aggregate::{FrameKeys, Grouping, Row};
use frameperf_profile::{Location, Profile};

use super::Section;
use crate::escape::printable;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SortKey {
    Comm,
    Pid,
    Tid,
    Cpu,
    Dso,
    Symbol,
    VaddrInFile,
    SourceLine,
}

const NAMES: [(&str, SortKey); 8] = [
    ("comm", SortKey::Comm),
    ("pid", SortKey::Pid),
    ("tid", SortKey::Tid),
    ("cpu", SortKey::Cpu),
    ("dso", SortKey::Dso),
    ("symbol", SortKey::Symbol),
    ("vaddr_in_file", SortKey::VaddrInFile),
    ("srcline", SortKey::SourceLine),
];

impl FromStr for SortKey {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = NAMES.iter().find(|(name, _)| *name == text);
        known.map(|&(_, key)| key).ok_or_else(|| {
            let names = NAMES.map(|(name, _)| name);
            format!("the sort keys are {}, jank", names.join(", "))
        })
    }
}

impl SortKey {
    pub const DEFAULT: [Self; 5] = [Self::Comm, Self::Pid, Self::Tid, Self::Dso, Self::Symbol];

    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Comm => "Command",
            Self::Pid => "Pid",
            Self::Tid => "Tid",
            Self::Cpu => "Cpu",
            Self::Dso => "Shared Object",
            Self::Symbol => "Symbol",
            Self::VaddrInFile => "VaddrInFile",
            Self::SourceLine => "Source Line",
        }
    }

    fn is_of_group(self) -> bool {
        matches!(self, Self::Comm | Self::Pid | Self::Tid | Self::Cpu)
    }

    /// The index of the row's group or label, whichever decides its value under this key.
    pub(super) fn subject(self, row: &Row) -> usize {
        match self.is_of_group() {
            true => row.group,
            false => row.label.index(),
        }
    }

    pub(super) fn subject_count(self, section: &Section) -> usize {
        match self.is_of_group() {
            true => section.tree.groups.len(),
            false => section.labels.count(),
        }
    }

    /// By subject, a number that sorts as its value does. `distinct` has a row for each subject.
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
            Self::Pid => Value::Number(thread.pid.cast_signed()),
            Self::Tid => Value::Number(thread.tid.cast_signed()),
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
pub(super) fn ranks(section: &Section, rows: &[&Row]) -> Vec<u64> {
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

/// Numbers that have no room for another digit first close up, which keeps their order.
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

/// What a row has under one key.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Value<'a> {
    Text(&'a str),
    Number(i32),
    Address(u64),
    Line(&'a str, u32),
}

impl<'a> Value<'a> {
    pub fn line_of(profile: &'a Profile, location: &Location) -> Self {
        match location.line {
            Some(source) => Self::Line(&profile.source_files[source.file], source.line),
            None => Self::Line("??", 0),
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => formatter.write_str(&printable(text)),
            Self::Number(number) => write!(formatter, "{number}"),
            Self::Address(address) => write!(formatter, "{address:#x}"),
            Self::Line(file, line) => write!(formatter, "{}:{line}", printable(file)),
        }
    }
}

pub(super) fn grouping(keys: &[SortKey]) -> Grouping {
    Grouping {
        name: keys.contains(&SortKey::Comm),
        pid: keys.contains(&SortKey::Pid),
        tid: keys.contains(&SortKey::Tid),
        cpu: keys.contains(&SortKey::Cpu),
    }
}

pub(super) fn frame_keys(keys: &[SortKey], chosen: Option<&[bool]>) -> FrameKeys {
    FrameKeys {
        library: keys.contains(&SortKey::Dso),
        symbol: keys.contains(&SortKey::Symbol),
        address: keys.contains(&SortKey::VaddrInFile),
        line: keys.contains(&SortKey::SourceLine),
        origins: Vec::new(),
        chosen: chosen.unwrap_or_default().to_vec(),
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
