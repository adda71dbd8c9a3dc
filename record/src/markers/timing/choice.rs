//! Which of the instrumented functions the user wants timed.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::code::Names;
use crate::libraries::{Function, pattern};
use crate::plan::TimedFunctions;

/// What the user wants timed, and what came of it.
pub struct Timing {
    /// Each with whether it has matched.
    patterns: Vec<(String, bool)>,
    pub shortest_section: u64,
    pub(super) names: Names,
    pub(super) has_seen_hooks: bool,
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
            has_seen_hooks: false,
            warnings: BTreeSet::new(),
        }
    }

    /// What was not timed, once the recording is over.
    pub fn warnings(&self) -> Vec<String> {
        if !self.has_seen_hooks {
            let remedy = "build with -finstrument-functions and include frameperf_timing.h";
            return vec![format!(
                "no instrumented code ran, so none was timed; {remedy}"
            )];
        }
        let unmatched = self.patterns.iter().filter(|it| !it.1).map(|(pattern, _)| {
            format!("no instrumented function that ran matches {pattern:?}; spell it as reports do")
        });
        self.warnings.iter().cloned().chain(unmatched).collect()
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
