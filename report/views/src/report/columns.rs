//! The columns of the table, as aligned text or as CSV.

use std::io::{self, Write};

use frameperf_analysis::aggregate::{Row, percent, share_interval};
use frameperf_profile::scattered;

use super::keys::{SortKey, Value};
use super::section::Section;
use crate::annotations::excess_text;
use crate::escape;
use crate::styled::Palette;

#[derive(Clone, Copy)]
enum Column {
    TotalShare,
    OwnShare,
    TotalEvents,
    OwnEvents,
    OwnSamples,
    Key(SortKey),
    EventName,
    TotalInterval(Ends),
    OwnInterval(Ends),
    /// The excess in janky frames, for people: a dash unless it is significant.
    Jank,
    /// The excess in milliseconds, moved by this many times its margin.
    JankMs(f64),
    JankIsSignificant,
}

impl Column {
    /// What the cell is made from, if rows that agree in it can share a cached cell.
    fn subject(self, row: &Row) -> Option<u64> {
        match self {
            Self::TotalShare | Self::TotalEvents => Some(row.total.events),
            Self::OwnShare | Self::OwnEvents => Some(row.own.events),
            Self::Key(key) => Some(key.subject(row) as u64),
            _ => None,
        }
    }

    /// Where a cell is cached: one for each value of a key, and for other columns only the latest.
    fn place(self, row: &Row) -> usize {
        match self {
            Self::Key(key) => key.subject(row),
            _ => 0,
        }
    }
}

#[derive(Default, Clone)]
struct Cell {
    subject: Option<u64>,
    text: String,
}

/// Which ends of an interval a cell holds.
#[derive(Clone, Copy)]
enum Ends {
    Low,
    High,
    Both,
}

impl Ends {
    fn of(self, interval: Option<(f64, f64)>) -> String {
        match (interval, self) {
            (Some((low, high)), Self::Both) => format!("{low:.2}-{high:.2}%"),
            (Some((end, _)), Self::Low) | (Some((_, end)), Self::High) => format!("{end:.2}%"),
            (None, Self::Both) => "-".to_owned(),
            (None, _) => String::new(),
        }
    }
}

fn chosen_columns(section: &Section) -> Vec<(&'static str, Column)> {
    let options = section.options;
    let (total, own) = if options.raw_period {
        (Column::TotalEvents, Column::OwnEvents)
    } else {
        (Column::TotalShare, Column::OwnShare)
    };
    let (mut columns, counts) = if options.counts_callers() {
        let counts = vec![
            ("AccEventCount", Column::TotalEvents),
            ("SelfEventCount", Column::OwnEvents),
        ];
        (vec![("Children", total), ("Self", own)], counts)
    } else {
        let counts = vec![("EventCount", Column::OwnEvents)];
        (vec![("Overhead", own)], counts)
    };
    if options.csv.is_none() {
        if options.confidence {
            if options.counts_callers() {
                columns.insert(1, ("95% interval", Column::TotalInterval(Ends::Both)));
            }
            columns.push(("95% interval", Column::OwnInterval(Ends::Both)));
        }
        columns.extend(section.excess.map(|_| ("Jank", Column::Jank)));
    }
    if options.sample_count {
        columns.push(("Sample", Column::OwnSamples));
    }
    if options.event_count {
        columns.extend(&counts);
    }
    columns.extend(options.sort.iter().map(|&k| (k.title(), Column::Key(k))));
    if options.csv.is_some() {
        if !options.event_count {
            columns.extend(&counts);
            columns.push(("EventName", Column::EventName));
        }
        columns.extend(added_csv_columns(section));
    }
    columns
}

/// These come last, so that simpleperf's columns keep their places.
fn added_csv_columns(section: &Section) -> Vec<(&'static str, Column)> {
    let options = section.options;
    let mut columns = Vec::new();
    if options.confidence {
        let (mut low, mut high) = ("OverheadLow", "OverheadHigh");
        if options.counts_callers() {
            (low, high) = ("SelfLow", "SelfHigh");
            columns.push(("ChildrenLow", Column::TotalInterval(Ends::Low)));
            columns.push(("ChildrenHigh", Column::TotalInterval(Ends::High)));
        }
        columns.push((low, Column::OwnInterval(Ends::Low)));
        columns.push((high, Column::OwnInterval(Ends::High)));
    }
    if section.excess.is_some() {
        columns.push(("JankMs", Column::JankMs(0.0)));
        columns.push(("JankSignificant", Column::JankIsSignificant));
        if options.confidence {
            columns.push(("JankMsLow", Column::JankMs(-1.0)));
            columns.push(("JankMsHigh", Column::JankMs(1.0)));
        }
    }
    columns
}

pub(super) struct Columns<'a> {
    section: &'a Section<'a>,
    palette: Palette,
    columns: Vec<(&'static str, Column)>,
    /// Of all but the last column, which is not padded. CSV has none.
    widths: Vec<usize>,
    /// By column, then by [`Column::place`].
    cells: Vec<Vec<Cell>>,
}

impl<'a> Columns<'a> {
    pub fn new(section: &'a Section<'a>, rows: &[&Row], palette: Palette) -> Self {
        let columns = chosen_columns(section);
        let blank = |(_, column): &(_, Column)| match column {
            Column::Key(key) => vec![Cell::default(); key.subject_count(section)],
            _ => vec![Cell::default()],
        };
        let mut table = Self {
            section,
            // Escape codes would count as width.
            palette: Palette::Plain,
            cells: columns.iter().map(blank).collect(),
            columns,
            widths: Vec::new(),
        };
        if section.options.csv.is_none() {
            let padded = &table.columns[..table.columns.len() - 1];
            let mut widths: Vec<_> = padded.iter().map(|(title, _)| title.len()).collect();
            for row in scattered(rows) {
                for (index, width) in widths.iter_mut().enumerate() {
                    if table.is_stale(index, row) {
                        *width = table.renew(index, row).chars().count().max(*width);
                    }
                }
            }
            // These cells were made without their padding.
            (table.cells.iter_mut().flatten()).for_each(|cell| cell.subject = None);
            table.widths = widths;
        }
        table.palette = palette;
        table
    }

    #[inline]
    fn is_stale(&self, index: usize, row: &Row) -> bool {
        let column = self.columns[index].1;
        let subject = column.subject(row);
        subject.is_none() || subject != self.cells[index][column.place(row)].subject
    }

    fn renew(&mut self, index: usize, row: &Row) -> &str {
        let column = self.columns[index].1;
        let text = self.styled(column, row, self.laid_out(index, self.cell(column, row)));
        let subject = column.subject(row);
        let cell = &mut self.cells[index][column.place(row)];
        *cell = Cell { subject, text };
        &cell.text
    }

    fn styled(&self, column: Column, row: &Row, text: String) -> String {
        let share = |events| percent(events, self.section.total.events);
        match column {
            Column::TotalShare => self.palette.share(share(row.total.events), text),
            Column::OwnShare => self.palette.share(share(row.own.events), text),
            Column::Jank if self.is_significant(row) => self.palette.jank(text),
            _ => text,
        }
    }

    fn is_significant(&self, row: &Row) -> bool {
        (self.section.excess).is_some_and(|it| it.significant(row.total).is_some())
    }

    /// A cell as it stands in its line: with its padding, or with its separator and quotes.
    fn laid_out(&self, index: usize, mut text: String) -> String {
        if let Some(separator) = &self.section.options.csv {
            let lead = if index > 0 { separator } else { "" };
            return [lead, &escape::csv(&text, separator)].concat();
        }
        if let Some(width) = self.widths.get(index) {
            text.extend(std::iter::repeat_n(' ', width + 2 - text.chars().count()));
        }
        text
    }

    pub fn write_titles(&self, out: &mut dyn Write) -> io::Result<()> {
        let title = |index: usize| self.laid_out(index, self.columns[index].0.to_owned());
        let line: String = (0..self.columns.len()).map(title).collect();
        writeln!(out, "{}", self.palette.heading(line))
    }

    pub fn write_row(&mut self, row: &Row, out: &mut dyn Write) -> io::Result<()> {
        for index in 0..self.columns.len() {
            if self.is_stale(index, row) {
                self.renew(index, row);
            }
            let place = self.columns[index].1.place(row);
            out.write_all(self.cells[index][place].text.as_bytes())?;
        }
        out.write_all(b"\n")
    }

    fn cell(&self, column: Column, row: &Row) -> String {
        let share = |events| format!("{:.2}%", percent(events, self.section.total.events));
        let (options, excess) = (self.section.options, self.section.excess);
        match column {
            Column::TotalShare => share(row.total.events),
            Column::OwnShare => share(row.own.events),
            Column::TotalEvents => row.total.events.to_string(),
            Column::OwnEvents => row.own.events.to_string(),
            Column::OwnSamples => row.own.samples.to_string(),
            Column::Key(key) => self.text(&key.value(self.section, row)),
            Column::EventName => self.text(&Value::Text(&self.section.event.name)),
            Column::TotalInterval(ends) => ends.of(self.section.inclusive_interval(row.total)),
            Column::OwnInterval(ends) => ends.of(share_interval(row.own, self.section.total)),
            Column::Jank => {
                let text = excess.and_then(|it| excess_text(it, row.total, options.confidence));
                text.unwrap_or_else(|| "-".to_owned())
            }
            Column::JankMs(margins) => {
                let moments = row.total.moments;
                let nanoseconds = moments.excess + margins * moments.excess_margin();
                format!("{:.3}", nanoseconds / 1e6)
            }
            Column::JankIsSignificant => self.is_significant(row).to_string(),
        }
    }

    fn text(&self, value: &Value) -> String {
        match self.section.options.csv.is_some() && !matches!(value, Value::Number(_)) {
            true => escape::csv_name(value.to_string()),
            false => value.to_string(),
        }
    }
}
