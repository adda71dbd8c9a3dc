//! How far the numbers of a selection can be trusted.

use std::cmp::Reverse;

use frameperf_profile::{Completeness, Id, Library, Origin, Profile};
use frameperf_symbols::art::COMPILE_WITH_NAMES;

use crate::answer::Findings;
use crate::select::Selected;

/// How many libraries with unnamed code get a warning.
const LIBRARIES_LISTED: usize = 10;
/// How many of the reader's warnings are shown in full.
const WARNINGS_LISTED: usize = 8;

/// What was lost, cut short or left unnamed.
#[derive(Debug)]
pub struct Quality<'a> {
    profile: &'a Profile,
    /// Selected or not.
    pub recorded: u64,
    pub samples: u64,
    /// Stacks that stop short of the thread's entry point.
    pub cut_stacks: u64,
    /// Stacks whose outer frames were inferred from a neighbouring sample.
    pub joined_stacks: u64,
    /// The libraries with samples at addresses that no symbol covers, worst first.
    pub unresolved: Vec<Unresolved>,
    /// Half the width of the 95% confidence interval of a 50% share, in percentage points, for the
    /// event where it is widest. Other shares have less.
    pub sampling_error: Option<f64>,
}

#[derive(Debug, Clone, Copy)]
pub struct Unresolved {
    pub library: Id<Library>,
    pub samples: u64,
}

impl<'a> Quality<'a> {
    pub fn of(selected: &Selected<'a>) -> Self {
        let profile = selected.profile;
        let (mut cut_stacks, mut joined_stacks) = (0, 0);
        let mut unresolved = profile.libraries.map(|_| 0);
        let unnamed_in = (profile.functions).map(|it| (!it.is_resolved).then_some(it.library));
        let mut weights = selected.event_table().map(|_| Weights::default());
        for (index, (sample, leaf)) in selected.indices().zip(selected.samples_and_leaves()) {
            match sample.completeness {
                Completeness::Cut | Completeness::Broken => cut_stacks += 1,
                Completeness::Joined => joined_stacks += 1,
                Completeness::Whole | Completeness::Unknown => {}
            }
            if let Some(library) = unnamed_in[leaf.index()] {
                unresolved[library.index()] += 1;
            }
            weights[sample.event.index()].add(sample.weight, selected.wait_at(index).is_some());
        }
        // How often ART sampled for a method trace, if at all, is not known.
        let sampled =
            (weights.iter().zip(selected.event_table().iter())).filter(|it| !it.1.1.is_traced);
        let sampling_error = sampled.filter_map(|it| it.0.error()).reduce(f64::max);
        let libraries = profile.libraries.iter().zip(unresolved);
        let mut unresolved: Vec<_> = libraries
            .map(|((library, _), samples)| Unresolved { library, samples })
            .filter(|entry| entry.samples > 0)
            .collect();
        unresolved.sort_by_key(|entry| Reverse(entry.samples));
        Self {
            profile,
            recorded: selected.rows().len() as u64,
            samples: selected.len() as u64,
            cut_stacks,
            joined_stacks,
            unresolved,
            sampling_error,
        }
    }

    /// One line of figures, or why there are none.
    pub fn summary(&self) -> String {
        let recorded = self.recorded;
        if recorded == 0 && self.profile.is_of_dumps {
            return "there are no stack samples; Perfetto's data source linux.perf takes those"
                .to_owned();
        }
        if recorded == 0 {
            return "the recording has no samples; record for longer or raise -f".to_owned();
        }
        if self.samples == 0 {
            return format!("the selection matches none of the {recorded} samples");
        }
        let mut parts = vec![match self.samples {
            1 if recorded == 1 => "1 sample".to_owned(),
            all if all == recorded => format!("{all} samples"),
            some => format!("{some} of {recorded} samples"),
        }];
        parts.push(format!("{} lost", self.profile.losses.samples));
        let unresolved = total(&self.unresolved);
        for (count, what) in [
            (self.cut_stacks, "with cut stacks"),
            (self.joined_stacks, "with joined stacks"),
            (unresolved, "without a symbol"),
        ] {
            if count > 0 {
                parts.push(format!("{} {what}", share(count, self.samples)));
            }
        }
        if let Some(error) = self.sampling_error {
            parts.push(format!("sampling error up to ±{error:.1} points"));
        }
        parts.join(", ")
    }

    /// What deserves a line of its own, each with its remedy.
    pub fn warnings(&self) -> Vec<String> {
        let mut lines = self.recording_warnings();
        let (worst, others) =
            (self.unresolved).split_at(self.unresolved.len().min(LIBRARIES_LISTED));
        lines.extend(
            worst
                .iter()
                .map(|it| self.describe(it.library, &self.count(it.samples))),
        );
        if !others.is_empty() {
            lines.push(format!(
                "no symbol for {} in other libraries; `report --no-show-ip --symbols unknown --sort dso -n` lists all",
                self.count(total(others))
            ));
        }
        lines
    }

    /// The same beside findings, where missing symbols matter only if they leave one without a name.
    pub fn warnings_on(&self, findings: &Findings) -> Vec<String> {
        let causes = findings.ranked.iter().map(|it| &it.cause);
        let mut functions = causes.filter_map(|it| Some(&self.profile.functions[it.function?]));
        let library = functions.find(|it| !it.is_resolved).map(|it| it.library);
        let mut lines = self.recording_warnings();
        lines.extend(library.map(|it| self.describe(it, "a finding")));
        lines
    }

    fn recording_warnings(&self) -> Vec<String> {
        let from_reader = &self.profile.warnings;
        let mut lines: Vec<_> = from_reader.iter().take(WARNINGS_LISTED).cloned().collect();
        if from_reader.len() > lines.len() {
            let more = from_reader.len() - lines.len();
            lines.push(format!("and {more} more about this recording"));
        }
        lines.extend(self.loss_warnings());
        lines
    }

    fn loss_warnings(&self) -> impl Iterator<Item = String> {
        let losses = self.profile.losses;
        let taken = self
            .recorded
            .saturating_add(losses.samples)
            .saturating_add(self.profile.thinning.left_out);
        let remedy = match self.profile.is_of_dumps {
            true => "lower the rate of linux.perf, or give it a scope",
            false => "lower -f or raise -m",
        };
        let lost = format!(
            "of {taken} samples ({}) were lost while recording; {remedy}",
            share(losses.samples, taken)
        );
        let side =
            "records of mappings and threads were lost, so some names may be wrong or missing";
        let shortened = "stacks were shortened because the recorder fell behind; lower -f";
        let throttled =
            "times the kernel throttled sampling, so totals are too low; lower -f, or raise -c";
        [
            (losses.samples, lost),
            (losses.side_records, side.to_owned()),
            (losses.shortened_stacks, shortened.to_owned()),
            (losses.throttles, throttled.to_owned()),
        ]
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{count} {what}"))
    }

    fn describe(&self, library: Id<Library>, samples: &str) -> String {
        let library = &self.profile.libraries[library];
        let is_oat = library.path.ends_with(".odex") || library.path.ends_with(".oat");
        let remedy = match library.origin {
            Origin::Unknown => return format!("no recorded mapping for {samples}"),
            Origin::Kernel => "pass that machine's /proc/kallsyms, read as root, to --kallsyms",
            Origin::Jit => "the recording has no names for this generated code",
            _ if library.path.starts_with('[') => "it has no file to take more names from",
            // The search for a file that has no names at all gives the remedy.
            _ if is_oat && library.has_binary => "it was compiled without a name for that code",
            _ if is_oat => COMPILE_WITH_NAMES,
            _ if library.has_binary => "pass the folder of its debug symbols to --symdir",
            _ => "pass the folder of an unstripped copy to --symdir",
        };
        let build = library.build_id.as_ref();
        let build = build.map_or(String::new(), |id| format!(" (build-id {id})"));
        let path = &library.path;
        format!("no symbol for {samples} in {path}{build}; {remedy}")
    }

    fn count(&self, samples: u64) -> String {
        let plural = if samples == 1 { "" } else { "s" };
        format!(
            "{samples} sample{plural} ({})",
            share(samples, self.samples)
        )
    }
}

fn total(entries: &[Unresolved]) -> u64 {
    entries.iter().map(|entry| entry.samples).sum()
}

/// A percentage that never rounds something to nothing.
fn share(part: u64, whole: u64) -> String {
    match 100.0 * part as f64 / whole.max(1) as f64 {
        percent if part > 0 && percent < 0.05 => "<0.1%".to_owned(),
        percent => format!("{percent:.1}%"),
    }
}

/// Samples of unequal weight tell less than their number suggests: Kish's effective sample size.
#[derive(Default)]
struct Weights {
    sum: f64,
    sum_of_squares: f64,
}

impl Weights {
    /// A wait is timed and not sampled, so it brings no error.
    fn add(&mut self, weight: u64, is_wait: bool) {
        self.sum += weight as f64;
        if !is_wait {
            self.sum_of_squares += (weight as f64).powi(2);
        }
    }

    fn error(&self) -> Option<f64> {
        let effective_samples = self.sum.powi(2) / self.sum_of_squares;
        (self.sum > 0.0).then(|| (1.96 * 50.0 / effective_samples.sqrt()).min(50.0))
    }
}
