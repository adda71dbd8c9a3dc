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
use frameperf_analysis::aggregate::{Explorer, Labels, Row, percent, threshold};
use frameperf_profile::Event;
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
    if !profile.cmdline.is_empty() {
        write_heading(
            &format!("Cmdline: {}", printable(&profile.cmdline)),
            options,
            out,
        )?;
    }
    write_heading(&format!("Arch: {}", printable(&profile.arch)), options, out)?;

    // Only the first event gets a column for jank.
    let has_frames = options.jank && !profile.timeline.frames.is_empty();
    let leading = has_frames.then(|| selected.of_leading_event());
    let annotations = leading.as_ref().and_then(Annotations::of);
    for line in annotations.iter().flat_map(|it| it.headings(palette)) {
        write_heading(&line, options, out)?;
    }

    for line in stretch_lines(selected) {
        write_heading(&printable(&line), options, out)?;
    }

    let keys = keys::frame_keys(&options.sort, selected.chosen_functions());
    let labels = Labels::new(profile, &keys);
    for (index, &event) in selected.events().iter().enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        let is_leading = leading.as_ref().is_some_and(|it| it.events() == [event]);
        let excess = annotations
            .as_ref()
            .and_then(Annotations::excess)
            .filter(|_| is_leading);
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

        let min_events = threshold(self.total.events, self.options.min_share);
        let mut trees = self.options.printed_trees().map(|direction| {
            let explorer = Explorer::new(&self.tree, self.labels, direction, min_events);
            TreePrinter::new(self, explorer, min_events, palette)
        });
        for row in scattered(&rows) {
            columns.write_row(row, out)?;
            if let Some(trees) = &mut trees {
                trees.write(row, out)?;
            }
        }
        Ok(())
    }

    fn write_totals(&self, out: &mut dyn TextOut) -> io::Result<()> {
        let Event {
            name, kind, config, ..
        } = self.event;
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
