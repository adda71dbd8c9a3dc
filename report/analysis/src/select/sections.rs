//! Selecting by section.

use std::ops::Range;

use frameperf_frames::section_stem;
use frameperf_profile::{Profile, Tid, Time};
use rustc_hash::FxHashMap;

use super::frames::listed;
use crate::error::Error;

/// `name` may leave out the id that ends the section's.
pub(super) fn is_called(section: &str, name: &str) -> bool {
    (section.strip_prefix(name)).is_some_and(|id| id.is_empty() || section_stem(section) == name)
}

/// When threads were inside the sections of some names. All spans are in order and apart.
#[derive(Default)]
pub(super) struct Sections {
    by_thread: FxHashMap<Tid, Vec<Range<Time>>>,
    pub of_any_thread: Vec<Range<Time>>,
}

impl Sections {
    /// `None` if no name is given.
    pub fn named(profile: &Profile, names: &[String]) -> Result<Option<Self>, Error> {
        if names.is_empty() {
            return Ok(None);
        }
        let all = &profile.timeline.sections;
        if all.is_empty() {
            return Err(Error::NoSections);
        }
        let is_unknown = |name: &&String| !all.iter().any(|it| is_called(&it.name, name));
        if let Some(name) = names.iter().find(is_unknown) {
            return Err(Error::UnknownSection {
                name: name.clone(),
                known: listed(all.iter().map(|it| section_stem(&it.name))),
            });
        }
        let chosen = (all.iter()).filter(|it| names.iter().any(|name| is_called(&it.name, name)));
        let mut chosen = Vec::from_iter(chosen);
        chosen.sort_by_key(|section| section.start);
        let mut sections = Self::default();
        for section in chosen {
            let own = sections.by_thread.entry(section.tid).or_default();
            for spans in [own, &mut sections.of_any_thread] {
                match spans.last_mut() {
                    Some(last) if section.start <= last.end => last.end = last.end.max(section.end),
                    _ => spans.push(section.start..section.end),
                }
            }
        }
        Ok(Some(sections))
    }

    pub fn of(&self, tid: Tid) -> &[Range<Time>] {
        self.by_thread.get(&tid).map_or(&[], Vec::as_slice)
    }

    /// The times in which no thread was inside.
    pub fn outside(&self) -> Vec<Range<Time>> {
        let inside = || self.of_any_thread.iter();
        let starts = [Time::ZERO].into_iter().chain(inside().map(|it| it.end));
        let ends = inside().map(|it| it.start).chain([Time::MAX]);
        starts.zip(ends).map(|(start, end)| start..end).collect()
    }
}
