//! The keys that rows are merged and sorted by.

use std::fmt;
use std::str::FromStr;

use super::Section;
use crate::profile::{Location, Profile};
use crate::views::aggregate::{FrameKeys, Grouping, Row};
use crate::views::escape::printable;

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

    /// By subject, a number that sorts as its value does. Each row comes with its subject.
    fn ordinals<'r>(
        self,
        section: &Section,
        rows: impl Iterator<Item = (u32, &'r Row)>,
    ) -> Vec<u32> {
        let subjects = self.subject_count(section);
        let mut is_seen = vec![false; subjects];
        let distinct: Vec<_> = rows
            .filter(|&(subject, _)| !std::mem::replace(&mut is_seen[subject as usize], true))
            .map(|(_, row)| row)
            .collect();
        if self == Self::Symbol {
            let (profile, labels) = (section.profile, section.labels);
            let function = |row: &&Row| profile.locations[labels.location(row.label)].function;
            profile.demangle_ahead(&distinct.iter().map(function).collect::<Vec<_>>());
        }
        let mut values: Vec<_> = (distinct.into_iter())
            .map(|row| (self.value(section, row), self.subject(row)))
            .collect();
        values.sort_unstable();
        let mut ordinals = vec![0; subjects];
        for (ordinal, equals) in (0..).zip(values.chunk_by(|a, b| a.0 == b.0)) {
            for &(_, subject) in equals {
                ordinals[subject] = ordinal;
            }
        }
        ordinals
    }

    pub(super) fn value<'a>(self, section: &Section<'a, '_>, row: &Row) -> Value<'a> {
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

/// Orders rows by the sort keys.
///
/// Many rows share each name, so the distinct values are compared beforehand, and the rows are
/// then dealt out by their rank under each key, from the last key to the first.
pub(super) fn sort<'r>(section: &Section, rows: impl Iterator<Item = &'r Row>) -> Vec<&'r Row> {
    // Rows are large, so all that the passes read of them is copied out once.
    let subjects = |row: &Row| [row.group as u32, row.label.index() as u32];
    let mut order: Vec<_> = rows.map(|row| (subjects(row), row)).collect();
    let mut dealt = order.clone();
    for &key in section.options.sort.iter().rev() {
        let side = usize::from(!key.is_of_group());
        let ordinals = key.ordinals(section, order.iter().map(|(it, row)| (it[side], *row)));
        let ordinal = |subjects: [u32; 2]| ordinals[subjects[side] as usize] as usize;
        let mut places = vec![0; ordinals.len()];
        order.iter().for_each(|entry| places[ordinal(entry.0)] += 1);
        let mut taken = 0;
        for place in &mut places {
            taken += std::mem::replace(place, taken);
        }
        for &entry in &order {
            let place = &mut places[ordinal(entry.0)];
            dealt[*place] = entry;
            *place += 1;
        }
        std::mem::swap(&mut order, &mut dealt);
    }
    order.into_iter().map(|(_, row)| row).collect()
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
