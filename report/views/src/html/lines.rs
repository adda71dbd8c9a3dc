//! The source lines that samples hit, and on request their text.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use frameperf_analysis::Selected;
use frameperf_profile::{Id, Library, Location, Profile, Sample, SourceLine};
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

struct Line {
    name: u32,
    source: SourceLine,
    library: Id<Library>,
}

pub struct Lines<'a> {
    profile: &'a Profile,
    /// The most often hit first, so that most samples need one byte for theirs.
    lines: Vec<Line>,
    by_location: Vec<Option<u32>>,
}

impl<'a> Lines<'a> {
    pub fn new(selected: &Selected<'a>, calls: &Calls) -> Self {
        let profile = selected.profile;
        let mut hits = profile.locations.map(|_| 0_u32);
        for sample in selected.samples() {
            hits[profile.stacks[sample.stack].location.index()] += 1;
        }
        let mut hit: Vec<(Id<Location>, &Location)> = profile.locations.iter().collect();
        hit.retain(|(id, _)| hits[id.index()] > 0);
        hit.sort_by_key(|(id, _)| Reverse(hits[id.index()]));
        let (mut lines, mut places) = (Vec::new(), FxHashMap::default());
        let mut by_location = vec![None; hits.len()];
        for (id, location) in hit {
            let Some((name, source)) = calls.name_of(location.function).zip(location.line) else {
                continue;
            };
            let place = places.entry((name, source)).or_insert_with(|| {
                let library = profile.functions[location.function].library;
                lines.push(Line {
                    name,
                    source,
                    library,
                });
                lines.len() as u32 - 1
            });
            by_location[id.index()] = Some(*place);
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
        let lines = || self.lines.iter();
        let mut files: BTreeMap<Id<String>, Vec<&Line>> = BTreeMap::new();
        for line in lines() {
            files.entry(line.source.file).or_default().push(line);
        }
        let places: FxHashMap<_, _> = files.keys().copied().zip(0..).collect();
        columns.add_values("line-name", lines().map(|it| it.name.into()));
        columns.add_values("line-file", lines().map(|it| places[&it.source.file]));
        columns.add_values("line-number", lines().map(|it| it.source.line.into()));
        let files = files.iter().map(|(&file, lines)| {
            let path = &self.profile.source_files[file];
            let libraries: BTreeSet<_> = lines.iter().map(|it| it.library).collect();
            let mut libraries = libraries.into_iter().map(|it| &self.profile.libraries[it]);
            let last = lines.iter().map(|it| it.source.line).max().unwrap_or(0);
            let source = sources.and_then(|find| libraries.find_map(|it| find(it, path, last)));
            let source = source.unwrap_or_default();
            let excerpts = excerpts(&source.lines, lines);
            File {
                path: plain(path),
                text: excerpts,
                doubts: plain_lines(&source.doubts),
            }
        });
        files.collect()
    }
}

fn excerpts(source: &[String], hit: &[&Line]) -> BTreeMap<u32, String> {
    let around = |line: u32| line.saturating_sub(CONTEXT)..=line.saturating_add(CONTEXT);
    let wanted: BTreeSet<u32> = hit.iter().flat_map(|it| around(it.source.line)).collect();
    let lines = (1..).zip(source);
    let lines = lines.filter(|(number, _)| wanted.contains(number));
    let shown = |line: &str| {
        let start: String = line.chars().take(LONGEST_LINE).collect();
        plain(&start.replace('\t', "    "))
    };
    lines.map(|(number, line)| (number, shown(line))).collect()
}
