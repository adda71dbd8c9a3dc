//! A short report for a pull request: findings, frames, and of the rest only what changed.
//!
//! Whatever comes from a recording is in a code span, so it is never markup, a link or a mention.

use std::io::{self, Write};

use frameperf_analysis::diff::{Change, Diff, Outcome, Verdict};

use super::table::{COLUMNS, Table, Tables};
use super::words;
use crate::escape::{markdown_cell, markdown_code as code};

/// A C++ name can fill a screen, and a comment on a pull request has a limit.
const LONGEST_NAME: usize = 200;

/// Each table has at most `limit` rows. `gates` are the outcomes of `--fail-above`.
pub fn write(diff: &Diff, gates: &[Outcome], limit: usize, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "### frameperf: {}\n", headline(diff, gates))?;
    for Outcome { verdict, text } in gates {
        writeln!(out, "- **Limit {}:** {}", verdict.name(), code(text))?;
    }
    for (label, side) in ["Before", "After"].iter().zip(&diff.sides) {
        writeln!(out, "- {label}: {}", code(&words::side(diff, side)))?;
    }
    for (label, unit, change) in words::totals(diff) {
        writeln!(out, "- {label} ({}): {change}", code(&unit))?;
    }
    for warning in &diff.warnings {
        writeln!(out, "- Warning: {}", code(warning))?;
    }
    let tables = Tables { diff, limit };
    table(out, &tables.findings())?;
    table(out, &tables.frames())?;
    table(out, &tables.functions(Change::is_real))?;
    table(out, &tables.sections(Change::is_real))?;
    writeln!(out, "\n`~` is within noise. {}", words::what_noise_is(diff))
}

fn headline(diff: &Diff, gates: &[Outcome]) -> String {
    let limits = Verdict::worst(gates).map_or("", |verdict| match verdict {
        Verdict::Passed => "all limits passed; ",
        Verdict::Doubtful => "a limit is in doubt; ",
        Verdict::Failed => "a limit failed; ",
    });
    let counts = [
        ("new", "new"),
        ("more", "worse"),
        ("new?", "possibly new"),
        ("less", "better"),
        ("gone", "gone"),
        ("gone?", "possibly gone"),
    ];
    let counts = counts.into_iter().filter_map(|(found, word)| {
        let all = (diff.findings.iter()).map(|it| words::found_finding(&it.late));
        let count = all.filter(|&it| it == found).count();
        (count > 0).then(|| format!("{count} {word}"))
    });
    match Vec::from_iter(counts).join(", ") {
        counts if !counts.is_empty() => format!("{limits}findings: {counts}"),
        _ if diff.has_changes() => format!("{limits}some figures changed"),
        _ => format!("{limits}nothing changed by more than its noise"),
    }
}

fn table(out: &mut dyn Write, table: &Table) -> io::Result<()> {
    if table.rows.is_empty() {
        return Ok(());
    }
    let (title, unit, columns) = (table.title, markdown_cell(&table.unit), COLUMNS.join(" | "));
    writeln!(out, "\n| {title} ({unit}) | Found | {columns} |")?;
    writeln!(out, "|---|---|{}", "--:|".repeat(COLUMNS.len()))?;
    for row in &table.rows {
        let bold = if row.change.is_real() { "**" } else { "" };
        let name = markdown_cell(&words::shortened(&row.name, LONGEST_NAME));
        let (found, figures) = (row.found, row.figures.join(" | "));
        writeln!(out, "| {name} | {bold}{found}{bold} | {figures} |")?;
    }
    let rest = table.rest.as_ref().map(|it| format!("\u{2026} {it}."));
    let mut notes = rest.as_deref().into_iter().chain(table.legend());
    notes.try_for_each(|note| writeln!(out, "\n{note}"))
}
