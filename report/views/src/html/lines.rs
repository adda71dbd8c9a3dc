//! The source lines that samples hit, and on request their text.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use frameperf_analysis::Selected;
use frameperf_profile::{Id, Library, NumberedMap, Profile, Sample, SourceLine};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::calls::Calls;
use super::columns::Columns;
use crate::escape::{plain, plain_lines};

/// How many lines around a sampled one go into the page. The rest of a file stays private.
const CONTEXT: u32 = 2;
const LONGEST_LINE: usize = 240;

/// Finds a library's source file, from its compiled path and the last line that was sampled.
pub type Sources<'a> = Box<dyn Fn(&Library, &str, u32) -> Option<Source> + 'a>;

#[derive(Default)]
pub struct Source {
    pub lines: Vec<String>,
    /// Why there are none.
    pub doubts: Vec<String>,
}

#[derive(Serialize)]
pub struct File {
    path: String,
    text: BTreeMap<u32, String>,
    doubts: Vec<String>,
}

/// A function's place among the page's names, and one of its lines.
type Line = (u32, SourceLine);

pub struct Lines<'a> {
    profile: &'a Profile,
    /// The most often hit first, so that most samples need one byte for theirs.
    lines: NumberedMap<Line, Id<Library>>,
    by_location: Vec<Option<u32>>,
}

impl<'a> Lines<'a> {
    pub fn new(selected: &Selected<'a>, calls: &Calls) -> Self {
        let profile = selected.profile;
        let mut hits = profile.locations.map(|_| 0_u32);
        for sample in selected.samples() {
            hits[profile.stacks[sample.stack].location.index()] += 1;
        }
        let hit = (profile.locations.iter()).filter(|(id, _)| hits[id.index()] > 0);
        let mut lines = NumberedMap::default();
        let mut by_location = vec![None; hits.len()];
        for (id, location) in hit.sorted_by_key(|(id, _)| Reverse(hits[id.index()])) {
            if let Some(line) = calls.name_of(location.function).zip(location.line) {
                let entry = lines.entry(line);
                by_location[id.index()] = Some(entry.index() as u32);
                entry.or_insert(profile.functions[location.function].library);
            }
        }
        Self {
            profile,
            lines,
            by_location,
        }
    }

    pub fn place_of(&self, sample: Sample) -> Option<usize> {
        let location = self.profile.stacks[sample.stack].location;
        self.by_location[location.index()].map(|it| it as usize)
    }

    pub fn describe(&self, sources: Option<&Sources>, columns: &mut Columns) -> Vec<File> {
        let lines = || self.lines.keys();
        // For each file, the numbers of its sampled lines and their libraries.
        let mut files: BTreeMap<Id<String>, (BTreeSet<u32>, BTreeSet<_>)> = BTreeMap::new();
        for ((_, source), &library) in &self.lines {
            let (numbers, libraries) = files.entry(source.file).or_default();
            numbers.insert(source.line);
            libraries.insert(library);
        }
        let places: FxHashMap<_, _> = files.keys().copied().zip(0..).collect();
        columns.add_values("line-name", lines().map(|&(name, _)| name.into()));
        columns.add_values("line-file", lines().map(|(_, it)| places[&it.file]));
        columns.add_values("line-number", lines().map(|(_, it)| it.line.into()));
        let files = files.into_iter().map(|(file, (numbers, libraries))| {
            let path = &self.profile.source_files[file];
            let mut libraries = libraries.into_iter().map(|it| &self.profile.libraries[it]);
            let last = numbers.last().copied().unwrap_or(0);
            let source = sources.and_then(|find| libraries.find_map(|it| find(it, path, last)));
            let source = source.unwrap_or_default();
            File {
                path: plain(path),
                text: excerpts(&source.lines, &numbers),
                doubts: plain_lines(&source.doubts),
            }
        });
        files.collect()
    }
}

fn excerpts(source: &[String], hit: &BTreeSet<u32>) -> BTreeMap<u32, String> {
    let around = |line: u32| line.saturating_sub(CONTEXT)..=line.saturating_add(CONTEXT);
    let lines = (1..).zip(source);
    let lines = lines.filter(|&(number, _)| hit.range(around(number)).next().is_some());
    let shown = |line: &str| {
        let start: String = line.chars().take(LONGEST_LINE).collect();
        plain(&start.replace('\t', "    "))
    };
    lines.map(|(number, line)| (number, shown(line))).collect()
}
