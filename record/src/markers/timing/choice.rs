//! Which of the instrumented functions the user wants timed.

use std::collections::BTreeSet;
use std::path::PathBuf;

use frameperf_markers::timing::Seen;

use super::code::{Code, Names};
use crate::libraries::{Function, pattern};
use crate::plan::TimedFunctions;

/// What the user wants timed, and what came of it.
pub struct Timing {
    /// Each with whether it has matched.
    patterns: Vec<(String, bool)>,
    pub shortest_section: u64,
    /// As a Java program takes them.
    pub joined_patterns: String,
    names: Names,
    pub(super) has_seen_hooks: bool,
    pub(super) has_seen_java: bool,
    pub(super) warnings: BTreeSet<String>,
}

impl Timing {
    pub fn new(wanted: &TimedFunctions, symfs: Option<PathBuf>) -> Timing {
        Timing {
            patterns: wanted
                .patterns
                .iter()
                .map(|it| (it.clone(), false))
                .collect(),
            shortest_section: wanted.shortest_section,
            names: Names::new(symfs),
            joined_patterns: wanted.patterns.join(","),
            has_seen_hooks: false,
            has_seen_java: false,
            warnings: BTreeSet::new(),
        }
    }

    /// What was not timed, once the recording is over.
    pub fn warnings(&self) -> Vec<String> {
        if !self.has_seen_hooks {
            let remedy = "build with -finstrument-functions and include frameperf_timing.h, or \
                          hook Java classes with frameperf.jar";
            return vec![format!(
                "no instrumented code ran, so none was timed; {remedy}"
            )];
        }
        let remedy = match self.has_seen_java {
            true => "spell it as package.Class.method, and mind that trivial methods get no hooks",
            false => "spell it as reports do",
        };
        let unmatched = self.patterns.iter().filter(|it| !it.1).map(|(pattern, _)| {
            format!("no instrumented function that ran matches {pattern:?}; {remedy}")
        });
        self.warnings.iter().cloned().chain(unmatched).collect()
    }

    /// Warns if the function has no symbol.
    pub(super) fn name_function(
        &mut self,
        code: &mut Code,
        pid: u32,
        seen: Seen,
    ) -> Option<Function> {
        let found = self.names.find(code, pid, seen.address, seen.time);
        let found = found.map_err(|place| {
            self.warnings.insert(format!(
                "instrumented functions in {place} have no symbol, and were not timed; give an \
                 unstripped copy with --symfs"
            ))
        });
        found.ok()
    }

    pub(super) fn includes(&mut self, function: &Function) -> bool {
        let mut is_included = false;
        for (pattern, has_matched) in &mut self.patterns {
            if pattern::names(pattern, &function.name) || *pattern == function.symbol {
                (is_included, *has_matched) = (true, true);
            }
        }
        is_included
    }
}
