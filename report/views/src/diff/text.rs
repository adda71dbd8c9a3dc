//! The tables of `frameperf diff`.

use std::io;

use frameperf_analysis::diff::{Diff, Verdict};
use frameperf_symbols::printable;

use super::table::{COLUMNS, Table, Tables};
use super::words;
use crate::styled::TextOut;

/// Each table has at most `limit` rows. `verdict` is the worst outcome of `--fail-above`.
pub fn write(
    diff: &Diff,
    verdict: Option<Verdict>,
    limit: usize,
    out: &mut dyn TextOut,
) -> io::Result<()> {
    let (mut page, tables) = (Page(out), Tables { diff, limit });
    page.line(&format!("Before: {}", words::side(diff, &diff.sides[0])))?;
    page.line(&format!("After:  {}", words::side(diff, &diff.sides[1])))?;
    page.line(words::what_noise_is(diff))?;
    page.table(&tables.findings())?;

    page.line("")?;
    for (label, unit, change) in words::totals(diff) {
        page.line(&format!("{label} ({unit}): {change}"))?;
    }
    if let Some(verdict) = verdict {
        page.line(&format!("Limits of --fail-above: {}", verdict.name()))?;
    }
    if !diff.has_changes() && verdict <= Some(Verdict::Passed) {
        page.line(&format!("{}.", words::NOTHING_CHANGED))?;
    }

    page.table(&tables.functions(|it| it.before + it.after > 0.0))?;
    page.table(&tables.callers())?;
    page.moves(diff, limit)?;
    page.table(&tables.sections(|_| true))?;
    page.table(&tables.states())?;
    page.table(&tables.frames())
}

struct Page<'a>(&'a mut dyn TextOut);

impl Page<'_> {
    /// Keeps a name from reaching a terminal as a control code.
    fn line(&mut self, text: &str) -> io::Result<()> {
        writeln!(self.0, "{}", printable(text.as_bytes()))
    }

    fn heading(&mut self, text: &str) -> io::Result<()> {
        self.0.heading(&printable(text.as_bytes()))
    }

    fn footnote(&mut self, text: Option<&str>) -> io::Result<()> {
        text.map_or(Ok(()), |text| self.line(&format!("  {text}")))
    }

    fn table(&mut self, table: &Table) -> io::Result<()> {
        if table.rows.is_empty() && table.rest.is_none() {
            return Ok(());
        }
        let lengths = |column: usize| table.rows.iter().map(move |it| it.figures[column].len());
        let widths = [0, 1, 2, 3, 4].map(|column| lengths(column).fold(7, usize::max));
        let line = |figures: &[String], found: &str, name: &str| {
            let figures = figures.iter().zip(widths);
            let figures = String::from_iter(figures.map(|(it, width)| format!("  {it:>width$}")));
            format!("{figures}  {found:5}  {name}")
        };
        self.line("")?;
        self.heading(&format!("{} ({}):", table.title, table.unit))?;
        self.heading(&line(&COLUMNS.map(str::to_owned), "Found", "Name"))?;
        for row in &table.rows {
            self.line(&line(&row.figures, row.found, &row.name))?;
        }
        self.footnote(table.rest.as_deref())?;
        self.footnote(table.legend())
    }

    fn moves(&mut self, diff: &Diff, limit: usize) -> io::Result<()> {
        let Some(largest) = diff.moves.first() else {
            return Ok(());
        };
        let (unit, places) = (words::sampled_unit(diff), words::decimals(largest.amount));
        self.line("")?;
        self.heading(&format!("Moved, with children ({unit}):"))?;
        for it in diff.moves.iter().take(limit) {
            self.line(&format!("  {:7.places$}  {}", it.amount, words::moved(it)))?;
        }
        let others = diff.moves.len().saturating_sub(limit);
        self.footnote(words::rest(others, others).as_deref())
    }
}
