//! The keys that rows are merged and sorted by.

use std::fmt;
use std::str::FromStr;

use frameperf_analysis::aggregate::{Grouping, LabelKeys, Row};
use frameperf_profile::{Address, Location, Profile};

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

/// Each key with its name in `--sort` and its column's title, in the order of [`SortKey`].
const KEYS: [(SortKey, &str, &str); 8] = [
    (SortKey::Comm, "comm", "Command"),
    (SortKey::Pid, "pid", "Pid"),
    (SortKey::Tid, "tid", "Tid"),
    (SortKey::Cpu, "cpu", "Cpu"),
    (SortKey::Dso, "dso", "Shared Object"),
    (SortKey::Symbol, "symbol", "Symbol"),
    (SortKey::VaddrInFile, "vaddr_in_file", "VaddrInFile"),
    (SortKey::SourceLine, "srcline", "Source Line"),
];

impl FromStr for SortKey {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = KEYS.iter().find(|(_, name, _)| *name == text);
        known.map(|&(key, ..)| key).ok_or_else(|| {
            let names = KEYS.map(|(_, name, _)| name);
            format!("the sort keys are {}, jank", names.join(", "))
        })
    }
}

impl SortKey {
    pub const DEFAULT: [Self; 5] = [Self::Comm, Self::Pid, Self::Tid, Self::Dso, Self::Symbol];

    pub(super) fn title(self) -> &'static str {
        KEYS[self as usize].2
    }

    pub(super) fn is_of_group(self) -> bool {
        matches!(self, Self::Comm | Self::Pid | Self::Tid | Self::Cpu)
    }

    /// The index of the row's group or label, whichever decides its value under this key.
    pub(super) fn subject(self, row: &Row) -> usize {
        match self.is_of_group() {
            true => row.group,
            false => row.label.index(),
        }
    }
}

/// What a row has under one key.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Value<'a> {
    Text(&'a str),
    Number(i32),
    Address(Address),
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

pub(super) fn frame_keys(keys: &[SortKey], chosen: Option<&[bool]>) -> LabelKeys {
    LabelKeys {
        library: keys.contains(&SortKey::Dso),
        symbol: keys.contains(&SortKey::Symbol),
        address: keys.contains(&SortKey::VaddrInFile),
        line: keys.contains(&SortKey::SourceLine),
        origins: Vec::new(),
        chosen: chosen.unwrap_or_default().to_vec(),
    }
}
