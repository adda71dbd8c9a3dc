//! The text report: a table for each event, with a call tree under each row.

mod columns;
mod keys;
mod options;
mod section;
mod trees;

#[cfg(test)]
mod tests;

use std::io;

use frameperf_analysis::Selected;
use frameperf_analysis::aggregate::{Labels, Row, percent};
use frameperf_profile::scattered;

use self::columns::Columns;
use self::section::Section;
use self::trees::TreePrinter;
use crate::annotations::{Annotations, stretch_lines};
use crate::escape::{self, printable};
use crate::styled::TextOut;

pub use keys::SortKey;
pub use options::Options;

pub fn write(selected: &Selected, options: &Options, out: &mut dyn TextOut) -> io::Result<()> {
    let (profile, palette) = (selected.profile, options.palette(out));
    let mut heading = |line: &str| write_heading(line, options, out);
    if !profile.cmdline.is_empty() {
        heading(&format!("Cmdline: {}", printable(&profile.cmdline)))?;
    }
    if !profile.arch.is_empty() {
        heading(&format!("Arch: {}", printable(&profile.arch)))?;
    }

    // Only the first event gets a column for jank.
    let has_frames = options.jank && !profile.timeline.frames.is_empty();
    let leading = has_frames.then(|| selected.of_leading_event());
    let annotations = leading.as_ref().and_then(Annotations::of);
    for line in annotations.iter().flat_map(|it| it.headings(palette)) {
        heading(&line)?;
    }

    for line in stretch_lines(selected) {
        heading(&printable(&line))?;
    }

    let keys = keys::frame_keys(&options.sort, selected.chosen_functions());
    let labels = Labels::new(profile, &keys);
    for (index, &event) in selected.events().iter().enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        let is_leading = leading.as_ref().is_some_and(|it| it.events() == [event]);
        let excess = (annotations.as_ref().filter(|_| is_leading)).and_then(Annotations::excess);
        let (section, rows) = Section::new(selected, event, &labels, excess, options);
        section.write(&rows, out)?;
    }
    Ok(())
}

/// A line above the table, whose names must be printable already.
fn write_heading(line: &str, options: &Options, out: &mut dyn TextOut) -> io::Result<()> {
    match &options.csv {
        Some(separator) => writeln!(out, "{}", escape::csv_line(line, separator)),
        None => writeln!(out, "{line}"),
    }
}

impl Section<'_> {
    fn write(&self, rows: &[Row], out: &mut dyn TextOut) -> io::Result<()> {
        self.write_totals(out)?;
        let (rows, palette) = (self.shown_rows(rows), self.options.palette(out));
        let mut columns = Columns::new(self, &rows, palette);
        columns.write_titles(out)?;

        let mut trees =
            (self.options.printed_trees()).map(|it| TreePrinter::new(self, it, palette));
        for row in scattered(&rows) {
            columns.write_row(row, out)?;
            if let Some(trees) = &mut trees {
                trees.write(row, out)?;
            }
        }
        Ok(())
    }

    fn write_totals(&self, out: &mut dyn TextOut) -> io::Result<()> {
        let (name, kind, config) = (&self.event.name, self.event.kind, self.event.config);
        let event = format!("Event: {name} (type {kind}, config {config})");
        write_heading(&printable(&event), self.options, out)?;
        let total = self.total;
        writeln!(out, "Samples: {}", total.samples)?;
        if self.broken_chains > 0 && self.options.counts_callers() {
            let share = percent(self.broken_chains, total.samples);
            writeln!(out, "Error Callchains: {}, {share:.6}%", self.broken_chains)?;
        }
        let title = if self.event.includes_off_cpu {
            "Time in ns"
        } else {
            "Event count"
        };
        writeln!(out, "{title}: {}\n", total.events)
    }
}
