//! The values that a selection is made of, and how users spell them.

use std::str::FromStr;

use regex_lite::Regex;

use crate::error::Error;

/// What to keep (all, if nothing is listed) and what to drop. Dropping wins.
#[derive(Debug, Clone)]
pub struct Filter<T> {
    pub include: Vec<T>,
    pub exclude: Vec<T>,
}

impl<T> Filter<T> {
    pub fn new(include: Vec<T>, exclude: Vec<T>) -> Self {
        Self { include, exclude }
    }

    pub(super) fn keeps(&self, matches: impl Fn(&T) -> bool) -> bool {
        allows(&self.include, &matches) && !self.exclude.iter().any(matches)
    }
}

pub(super) fn allows<T>(list: &[T], matches: impl Fn(&T) -> bool) -> bool {
    list.is_empty() || list.iter().any(matches)
}

impl<T> Default for Filter<T> {
    fn default() -> Self {
        Self::new(Vec::new(), Vec::new())
    }
}

/// A regular expression that may match any part of a name.
#[derive(Debug, Clone)]
pub struct NamePattern(Regex);

impl NamePattern {
    pub(super) fn is_in(&self, name: &str) -> bool {
        self.0.is_match(name)
    }
}

impl FromStr for NamePattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Regex::new(text).map(Self).map_err(|error| Error::Pattern {
            text: text.to_owned(),
            reason: error.to_string(),
        })
    }
}

/// Nanoseconds from the recording's first sample. The end is not part of the range.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TimeRange {
    pub start: u64,
    pub end: u64,
}

/// Reads `START,END` or `START-END` in seconds. Either may be left out.
impl FromStr for TimeRange {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let refuse = |reason| Error::TimeRange {
            text: text.to_owned(),
            reason,
        };
        let bounds = text.split_once(',').or_else(|| text.split_once('-'));
        let (start, end) = bounds
            .and_then(|(start, end)| nanoseconds(start, 0).zip(nanoseconds(end, u64::MAX)))
            .ok_or_else(|| refuse("write START,END in seconds, such as 1.5,3"))?;
        if start >= end {
            return Err(refuse("its end must come after its start"));
        }
        Ok(Self { start, end })
    }
}

fn nanoseconds(seconds: &str, if_empty: u64) -> Option<u64> {
    let seconds = seconds.trim();
    if seconds.is_empty() {
        return Some(if_empty);
    }
    let seconds: f64 = seconds.parse().ok()?;
    (seconds.is_finite() && seconds >= 0.0).then(|| (seconds * 1e9).round() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_time_ranges() {
        let parse = |text: &str| text.parse().ok().map(|it: TimeRange| (it.start, it.end));
        assert_eq!(parse("0.3,2"), Some((300_000_000, 2_000_000_000)));
        assert_eq!(parse("0.3-2"), parse("0.3,2"));
        assert_eq!(parse(",1"), Some((0, 1_000_000_000)));
        assert_eq!(parse("1-"), Some((1_000_000_000, u64::MAX)));
        for bad in ["", "1", "2,1", "1,1", "-1,2", "a,b", "nan,1", "1,2,3"] {
            assert_eq!(parse(bad), None, "{bad}");
        }
    }
}
