//! `--time-functions`: names the functions that instrumented code calls, and reads their times.

mod code;
mod pattern;
mod timer;

use std::collections::BTreeSet;
use std::path::PathBuf;

pub use self::code::Code;
use self::code::Names;
pub use self::timer::Timer;

#[derive(Debug, clap::Args)]
pub struct TimingArgs {
    /// Count and time these functions, with * and ? as wildcards, in code that was built with
    /// -finstrument-functions and frameperf_timing.h (may be repeated)
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    time_functions: Vec<String>,

    /// Also keep each timed call of at least so many microseconds as a section
    #[arg(
        long,
        value_name = "MICROSECONDS",
        default_value_t = 100,
        requires = "time_functions"
    )]
    min_duration: u32,
}

/// What the user wants timed, and what came of it.
pub struct Timing {
    /// Each with whether it has matched.
    patterns: Vec<(String, bool)>,
    pub shortest_section: u64,
    names: Names,
    has_seen_hooks: bool,
    warnings: BTreeSet<String>,
}

impl Timing {
    pub fn new(args: &TimingArgs, symfs: Option<PathBuf>) -> Option<Timing> {
        let patterns = args.time_functions.iter().map(|it| (it.clone(), false));
        (patterns.len() > 0).then(|| Timing {
            patterns: patterns.collect(),
            shortest_section: u64::from(args.min_duration) * 1000,
            names: Names::new(symfs),
            has_seen_hooks: false,
            warnings: BTreeSet::new(),
        })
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

    fn includes(&mut self, function: &code::Function) -> bool {
        let mut is_included = false;
        for (pattern, has_matched) in &mut self.patterns {
            if pattern::names(pattern, &function.name) || *pattern == function.symbol {
                (is_included, *has_matched) = (true, true);
            }
        }
        is_included
    }
}
