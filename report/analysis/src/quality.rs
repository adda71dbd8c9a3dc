//! How far the numbers of a selection can be trusted.

use frameperf_profile::{Id, Library, Origin, Profile};
use frameperf_symbols::art::COMPILE_WITH_NAMES;

use crate::answer::Findings;
use crate::select::{Flaws, Selected, Unresolved};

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
    pub flaws: Flaws,
}

impl<'a> Quality<'a> {
    pub fn of(selected: &Selected<'a>) -> Self {
        Self {
            profile: selected.profile,
            recorded: selected.rows().len() as u64,
            samples: selected.len() as u64,
            flaws: selected.flaws().clone(),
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
        let unresolved = total(&self.flaws.unresolved);
        for (count, what) in [
            (self.flaws.cut_stacks, "with cut stacks"),
            (self.flaws.joined_stacks, "with joined stacks"),
            (unresolved, "without a symbol"),
        ] {
            if count > 0 {
                parts.push(format!("{} {what}", share(count, self.samples)));
            }
        }
        if let Some(error) = self.flaws.sampling_error {
            parts.push(format!("sampling error up to ±{error:.1} points"));
        }
        parts.join(", ")
    }

    /// What deserves a line of its own, each with its remedy.
    pub fn warnings(&self) -> Vec<String> {
        let mut lines = self.recording_warnings();
        let (worst, others) =
            (self.flaws.unresolved).split_at(self.flaws.unresolved.len().min(LIBRARIES_LISTED));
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
