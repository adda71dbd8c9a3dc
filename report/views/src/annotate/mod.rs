//! One function's source lines and instructions, each with its share of the function's samples.

mod annotation;
mod choice;
mod instructions;
mod lines;
mod shares;
mod table;

#[cfg(test)]
mod tests;

use std::io;

use frameperf_analysis::aggregate::{Weight, percent};

use crate::escape::printable;
use crate::styled::TextOut;

pub use annotation::{Annotation, Options, SourceText, Sources};
pub use choice::{Candidate, NoChoice, choose};

/// A wait or a preemption would otherwise pass for an expensive call.
const WITH_WAITS: &str = ", with time off the CPU; --trace-offcpu on-cpu leaves that out";

impl Annotation<'_> {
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
}
