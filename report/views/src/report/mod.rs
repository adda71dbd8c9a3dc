//! The text report: a table for each event, with a call tree under each row.

mod columns;
mod keys;
mod trees;

#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::io::{self, Write};

use columns::Columns;
use frameperf_analysis::aggregate::{
    CallTree, Depth, Direction, Explorer, Labels, Row, Weight, percent, share_interval, tabulate,
    threshold,
};
use frameperf_analysis::{Excess, Selected, weighed_samples};
use frameperf_profile::{Completeness, Event, Id, Profile};
use frameperf_speed::scattered;
use trees::TreePrinter;

use crate::annotations::{Annotations, stretch_lines};
use crate::escape;

pub use keys::SortKey;

#[derive(Debug, Clone)]
pub struct Options {
    pub sort: Vec<SortKey>,
    /// Count each sample for its callers too. A call graph implies it.
    pub children: bool,
    /// Trees appear if `sort` has the symbol, and never in CSV.
    pub call_graph: Option<Direction>,
    /// Print the trees that repeat part of another.
    pub full_call_graph: bool,
    /// How many forks deep a tree goes.
    pub max_stack: Option<usize>,
    /// Hides rows under this percentage of the total, and branches under it of their parent.
    pub percent_limit: f64,
    /// Hides rows and branches under this percentage of the total.
    pub min_share: f64,
    pub sample_count: bool,
    pub event_count: bool,
    /// Event counts in place of percentages.
    pub raw_period: bool,
    /// Write CSV with this separator.
    pub csv: Option<String>,
    /// Add the frame summary and the jank column, if the recording has frames.
    pub jank: bool,
    /// Put the rows with a significant excess in janky frames first, however small their share.
    pub by_jank: bool,
    /// Add 95% intervals.
    pub confidence: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            sort: SortKey::DEFAULT.to_vec(),
            children: false,
            call_graph: None,
            full_call_graph: false,
            max_stack: None,
            percent_limit: 0.0,
            min_share: 0.0,
            sample_count: false,
            event_count: false,
            raw_period: false,
            csv: None,
            jank: true,
            by_jank: false,
            confidence: false,
        }
    }
}

impl Options {
    fn counts_callers(&self) -> bool {
        self.children || self.call_graph.is_some()
    }

    /// The direction of the trees, if any are printed.
    pub fn printed_trees(&self) -> Option<Direction> {
        self.call_graph
            .filter(|_| self.csv.is_none() && self.sort.contains(&SortKey::Symbol))
    }
}

pub fn write(selected: &Selected, options: &Options, out: &mut dyn Write) -> io::Result<()> {
    let profile = selected.profile;
    if !profile.cmdline.is_empty() {
        write_heading(&format!("Cmdline: {}", profile.cmdline), options, out)?;
    }
    write_heading(&format!("Arch: {}", profile.arch), options, out)?;

    // Only the first event gets a column for jank.
    let has_frames = options.jank && !profile.timeline.frames.is_empty();
    let leading = has_frames.then(|| selected.of_leading_event());
    let annotations = leading.as_ref().and_then(Annotations::of);
    for line in annotations.iter().flat_map(Annotations::headings) {
        write_heading(&line, options, out)?;
    }

    for line in stretch_lines(selected) {
        write_heading(&line, options, out)?;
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

/// A line above the table. In CSV it is one quoted cell if any part would be more than text.
fn write_heading(line: &str, options: &Options, out: &mut dyn Write) -> io::Result<()> {
    let line = escape::printable(line);
    let is_special = |cell: &str| escape::is_formula(cell) || cell.starts_with('"');
    match &options.csv {
        Some(separator) if line.split(separator).any(is_special) => {
            writeln!(out, "{}", escape::csv_quoted(&line))
        }
        _ => writeln!(out, "{line}"),
    }
}

/// The part of the report for one event.
struct Section<'a> {
    profile: &'a Profile,
    event: &'a Event,
    labels: &'a Labels,
    options: &'a Options,
    /// Only these functions get a row, but every sample that passes through them counts for it.
    chosen: Option<&'a [bool]>,
    tree: CallTree,
    excess: Option<&'a Excess>,
    /// The samples taken in chosen functions.
    total: Weight,
    broken_chains: u64,
}

impl<'a> Section<'a> {
    fn new(
        selected: &'a Selected<'a>,
        event: Id<Event>,
        labels: &'a Labels,
        excess: Option<&'a Excess>,
        options: &'a Options,
    ) -> (Self, Vec<Row>) {
        let profile = selected.profile;
        let depth = if options.counts_callers() {
            Depth::Whole
        } else {
            Depth::LeafOnly
        };
        let mut broken_chains = 0;
        let indices = selected.indices_with_any_leaf().filter(|&index| {
            let sample = selected.sample(index);
            let is_of_event = sample.event == event;
            broken_chains += u64::from(is_of_event && sample.completeness == Completeness::Broken);
            is_of_event
        });
        let samples = weighed_samples(indices, excess, options.confidence);
        let grouping = keys::grouping(&options.sort);
        let (tree, rows) = tabulate(
            selected,
            samples,
            labels,
            grouping,
            depth,
            options.call_graph,
        );
        let mut total = Weight::default();
        for sample in selected.samples().filter(|sample| sample.event == event) {
            total += Weight::of_sample(sample.weight, 0.0);
        }
        let section = Self {
            profile,
            chosen: selected.chosen_functions(),
            total,
            event: &selected.event_table()[event],
            labels,
            options,
            tree,
            excess,
            broken_chains,
        };
        (section, rows)
    }

    fn write(&self, rows: &[Row], out: &mut dyn Write) -> io::Result<()> {
        self.write_totals(out)?;
        let rows = self.shown_rows(rows);
        let mut columns = Columns::new(self, &rows);
        columns.write_titles(out)?;

        let min_events = threshold(self.total.events, self.options.min_share);
        let mut trees = self.options.printed_trees().map(|direction| {
            let explorer = Explorer::new(&self.tree, self.labels, direction, min_events);
            TreePrinter::new(self, explorer, min_events)
        });
        for row in scattered(&rows) {
            columns.write_row(row, out)?;
            if let Some(trees) = &mut trees {
                trees.write(row, out)?;
            }
        }
        Ok(())
    }

    fn write_totals(&self, out: &mut dyn Write) -> io::Result<()> {
        let Event {
            name, kind, config, ..
        } = self.event;
        let event = format!("Event: {name} (type {kind}, config {config})");
        write_heading(&event, self.options, out)?;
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

    /// For a share that includes callees. With chosen functions, that is no part of the total.
    fn inclusive_interval(&self, weight: Weight) -> Option<(f64, f64)> {
        let is_wanted = self.options.confidence && self.chosen.is_none();
        is_wanted.then(|| share_interval(weight, self.total))?
    }

    fn shown_rows<'r>(&self, rows: &'r [Row]) -> Vec<&'r Row> {
        let options = self.options;
        let limit = options.percent_limit.max(options.min_share);
        let min_events = threshold(self.total.events, limit);
        let jank = |row: &Row| {
            let excess = self.excess.filter(|_| options.by_jank);
            excess
                .and_then(|excess| excess.significant(row.total))
                .map(|ns| ns as u64)
        };
        let shown = rows.iter().filter(|row| {
            let function = self.profile.locations[self.labels.location(row.label)].function;
            (row.total.events >= min_events || jank(row).is_some())
                && self.chosen.is_none_or(|it| it[function.index()])
        });
        let shown: Vec<_> = shown.collect();

        let weights = |row: &Row| {
            let (total, own) = (row.total.events, row.own.events);
            Reverse((jank(row), total, !row.is_duplicate(), own))
        };
        let mut rows: Vec<_> = (shown.iter().zip(keys::ranks(self, &shown)))
            .map(|(&row, rank)| (weights(row), rank, row))
            .collect();
        // Rows that agree in all this keep their order.
        rows.sort_unstable_by_key(|&(weights, rank, row)| (weights, rank, std::ptr::from_ref(row)));
        rows.into_iter().map(|(.., row)| row).collect()
    }
}
