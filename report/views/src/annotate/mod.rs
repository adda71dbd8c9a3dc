//! One function's source lines and instructions, each with its share of the function's samples.

mod choice;
mod instructions;
mod lines;
mod shares;
mod table;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use frameperf_analysis::Selected;
use frameperf_analysis::aggregate::{Weight, percent};
use frameperf_profile::{Event, FileLine, Listing, Place};

use self::shares::Share;
use crate::escape::printable;
use crate::styled::TextOut;

pub use choice::{Candidate, NoChoice, choose};

/// A wait or a preemption would otherwise pass for an expensive call.
const WITH_WAITS: &str = ", with time off the CPU; --trace-offcpu on-cpu leaves that out";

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

fn text_of<'s>(sources: &'s Sources, line: &FileLine) -> Option<&'s str> {
    let index = line.number.checked_sub(1)? as usize;
    Some(sources.get(&line.file)?.lines.get(index)?)
}

/// `file.c:12  its text`
fn quote(sources: &Sources, line: &FileLine) -> String {
    let name = line.file.rsplit(['/', '\\']).next().unwrap_or_default();
    let text = text_of(sources, line).unwrap_or_default().trim();
    format!("{name}:{}  {text}", line.number)
}

pub struct Annotation<'a> {
    pub listing: Listing,
    function: Candidate<'a>,
    event: &'a Event,
    /// By the start of the instruction, where that is known.
    shares: BTreeMap<u64, Share<'a>>,
    sum: Share<'a>,
    selected: Weight,
    /// Samples that were taken in the middle of what the listing calls an instruction.
    out_of_step: u64,
}

impl<'a> Annotation<'a> {
    /// The selection must be the one that `function` was chosen from.
    pub fn new(selected: &'a Selected<'a>, function: Candidate<'a>) -> Self {
        let profile = selected.profile;
        let mut annotation = Self {
            listing: profile.listing(&function.functions),
            event: &selected.event_table()[selected.events()[0]],
            shares: BTreeMap::new(),
            sum: Share::default(),
            selected: Weight::default(),
            out_of_step: 0,
            function,
        };
        for sample in selected.samples() {
            annotation.selected += Weight::of_sample(sample.weight, 0.0);
        }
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
        let mut seen = BTreeSet::new();
        warnings.retain(|warning| seen.insert(warning.clone()));
        warnings
    }

    pub fn write(
        &self,
        sources: &Sources,
        options: Options,
        out: &mut dyn TextOut,
    ) -> io::Result<()> {
        let total = self.sum.total();
        let of_selection = |weight: Weight| percent(weight.events, self.selected.events);
        writeln!(out, "Function: {}", printable(self.function.name))?;
        writeln!(out, "Library: {}", printable(&self.function.library.path))?;
        let waits = self.event.includes_off_cpu.then_some(WITH_WAITS);
        let (event, waits) = (printable(&self.event.name), waits.unwrap_or_default());
        writeln!(out, "Event: {event}{waits}")?;
        writeln!(
            out,
            "Samples: {} of {} ({:.2}% self, {:.2}% in calls)",
            total.samples,
            self.selected.samples,
            of_selection(self.sum.own),
            of_selection(self.sum.calls),
        )?;
        if !options.sample_count {
            writeln!(out, "Shares below are of this function, with its calls.")?;
        }
        let printer = table::Printer { total, options };
        let has_lines = self.listing.places.values().any(|it| it.line.is_some());
        if options.source && has_lines {
            lines::write(self, sources, &printer, out)?;
        }
        // Bare addresses are still better than nothing.
        let has_instructions = !self.listing.instructions.is_empty();
        if (options.disassembly && has_instructions) || !(options.source && has_lines) {
            instructions::write(self, sources, &printer, out)?;
        }
        Ok(())
    }

    fn place(&self, address: u64) -> Option<&Place> {
        self.listing.places.get(&address)
    }
}
