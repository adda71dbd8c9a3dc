//! The source lines that samples hit, and on request their text.

use std::collections::{BTreeMap, BTreeSet};

use frameperf_analysis::Selected;
use frameperf_profile::{Id, Library, Location, NumberedMap, Profile, SourceLine, Stack};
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
    calls: &'a Calls,
    lines: NumberedMap<Line, Id<Library>>,
    /// For each stack that has samples and a line: that of its leaf, and that of its innermost call
    /// in the app's code.
    by_stack: FxHashMap<Id<Stack>, [Option<usize>; 2]>,
}

impl<'a> Lines<'a> {
    pub fn new(selected: &Selected<'a>, calls: &'a Calls) -> Self {
        let profile = selected.profile;
        let mut lines = Self {
            profile,
            calls,
            lines: NumberedMap::default(),
            by_stack: FxHashMap::default(),
        };
        if profile.source_files.is_empty() {
            return lines;
        }
        for stack in selected.samples().map(|it| it.stack) {
            if !lines.by_stack.contains_key(&stack) {
                let leaf = &profile.locations[profile.stacks[stack].location];
                let own = lines.innermost(stack, |name| calls.is_own[name as usize]);
                let places = [
                    lines.place(leaf, leaf.line),
                    own.and_then(|it| lines.place(it, it.own_line)),
                ];
                lines.by_stack.insert(stack, places);
            }
        }
        lines
    }

    pub fn of_leaf(&self, stack: Id<Stack>) -> Option<usize> {
        self.by_stack.get(&stack)?[0]
    }

    pub fn of_own_code(&self, stack: Id<Stack>) -> Option<usize> {
        self.by_stack.get(&stack)?[1]
    }

    /// The line that the function of this name was at, whether it ran there or called another.
    pub fn in_function(&mut self, stack: Id<Stack>, name: u32) -> Option<usize> {
        let location = self.innermost(stack, |it| it == name)?;
        self.place(location, location.own_line)
    }

    fn innermost(&self, stack: Id<Stack>, passes: impl Fn(u32) -> bool) -> Option<&'a Location> {
        let mut locations = (self.profile.walk(stack)).map(|it| &self.profile.locations[it]);
        locations.find(|it| self.calls.name_of(it.function).is_some_and(&passes))
    }

    fn place(&mut self, location: &Location, line: Option<SourceLine>) -> Option<usize> {
        let entry = (self.lines).entry((self.calls.name_of(location.function)?, line?));
        let place = entry.index();
        entry.or_insert(self.profile.functions[location.function].library);
        Some(place)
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
