//! A function's samples by instruction, and the source that goes with them.

use std::collections::{BTreeMap, BTreeSet};

use frameperf_analysis::Selected;
use frameperf_analysis::aggregate::Weight;
use frameperf_profile::{Address, Event, FileLine, Listing, Place};
use itertools::Itertools;

use super::choice::Candidate;
use super::shares::{self, Share};

#[derive(Debug, Clone, Copy)]
pub struct Options {
    pub source: bool,
    pub disassembly: bool,
    /// Also print long runs of rows without samples.
    pub full: bool,
    /// Sample counts in place of percentages.
    pub sample_count: bool,
}

/// The text of source files, by their path in the DWARF.
pub type Sources = BTreeMap<String, SourceText>;

#[derive(Debug, Clone)]
pub struct SourceText {
    /// Where it was read.
    pub path: String,
    pub lines: Vec<String>,
}

/// `file.c:12  its text`
pub(super) fn quote(sources: &Sources, line: &FileLine) -> String {
    let name = line.file.rsplit(['/', '\\']).next().unwrap_or_default();
    let index = (line.number as usize).wrapping_sub(1);
    let text = sources.get(&line.file).and_then(|it| it.lines.get(index));
    let text = text.map_or("", |it| it.trim());
    format!("{name}:{}  {text}", line.number)
}

/// `inlined name, file.c:12  its text`
pub(super) fn quote_inlined(sources: &Sources, call: &(String, Option<FileLine>)) -> String {
    match call {
        (name, Some(line)) => format!("inlined {name}, {}", quote(sources, line)),
        (name, None) => format!("inlined {name}"),
    }
}

pub struct Annotation<'a> {
    pub listing: Listing,
    pub(super) function: Candidate<'a>,
    pub(super) event: &'a Event,
    /// By the start of the instruction, where that is known.
    pub(super) shares: BTreeMap<Address, Share<'a>>,
    pub(super) sum: Share<'a>,
    pub(super) selected: Weight,
    /// Samples that were taken in the middle of what the listing calls an instruction.
    out_of_step: u64,
}

impl<'a> Annotation<'a> {
    /// The selection must be the one that `function` was chosen from.
    pub fn new(selected: &'a Selected<'a>, function: Candidate<'a>) -> Self {
        let weights = selected
            .samples()
            .map(|it| Weight::of_sample(it.weight, 0.0));
        let mut annotation = Self {
            listing: selected.profile.listing(&function.functions),
            event: &selected.event_table()[selected.events()[0]],
            shares: BTreeMap::new(),
            sum: Share::default(),
            selected: weights.sum(),
            out_of_step: 0,
            function,
        };
        for (address, share) in shares::by_address(selected, &annotation.function.functions) {
            let start = annotation.listing.instruction_at(address);
            let start = start.unwrap_or(address);
            if start != address {
                annotation.out_of_step += share.own.samples;
            }
            annotation.shares.entry(start).or_default().add(&share);
            annotation.sum.add(&share);
        }
        annotation
    }

    /// The files worth reading, each with its highest line: the function's, and those of sampled
    /// code that it inlined.
    pub fn source_files(&self) -> BTreeMap<&str, u32> {
        let own = (self.listing.places.values()).filter_map(|it| it.line.as_ref());
        let sampled = self.shares.keys().filter_map(|&it| self.place(it));
        let inlined = sampled.filter_map(|it| it.inlined.as_ref()?.1.as_ref());
        let lines: BTreeSet<_> = own.chain(inlined).collect();
        lines.iter().map(|it| (&*it.file, it.number)).collect()
    }

    /// What is missing from the parts that were asked for, or doubtful in them.
    pub fn warnings(&self, options: Options) -> Vec<String> {
        let mut warnings = Vec::new();
        if options.source {
            warnings.extend(self.listing.source_gaps.iter().cloned());
        }
        if options.disassembly {
            warnings.extend(self.listing.disassembly_gaps.iter().cloned());
        }
        if options.disassembly && self.out_of_step > 0 {
            warnings.push(format!(
                "{} samples lie inside an instruction, so the disassembly is out of step there, \
                 or the code was patched as it ran",
                self.out_of_step
            ));
        }
        warnings.into_iter().unique().collect()
    }

    pub(super) fn place(&self, address: Address) -> Option<&Place> {
        self.listing.places.get(&address)
    }
}
