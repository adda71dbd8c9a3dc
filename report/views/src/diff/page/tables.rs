//! The comparison's tables as markup, with the figures and words of the text.

use frameperf_analysis::diff::Diff;
use maud::{Markup, html};

use crate::diff::table::{COLUMNS, Row, Table};
use crate::diff::words;

/// A longer name unfolds on request.
const LONGEST_NAME: usize = 160;

/// Without rows it says `if_empty`, or else is left out.
pub fn section(id: &str, table: &Table, if_empty: Option<&str>) -> Markup {
    let is_empty = table.rows.is_empty() && table.rest.is_none();
    let amounts = (table.rows.iter()).map(|it| it.change.before.max(it.change.after));
    let largest = amounts.fold(f64::MIN_POSITIVE, f64::max);
    html! {
        @if !is_empty || if_empty.is_some() {
            section id=(id) {
                h2 { (table.title) small { (table.unit) } }
                @if let Some(text) = if_empty.filter(|_| is_empty) { p.aside { (text) } }
                @if !table.rows.is_empty() { (rows(table, Some(largest))) }
                (rest(table.rest.as_deref()))
                @if let Some(legend) = table.legend() { p.aside { (legend) } }
            }
        }
    }
}

/// For rows whose units differ, and which so get no bars.
pub fn figures(table: &Table) -> Markup {
    rows(table, None)
}

pub fn moves(diff: &Diff, limit: usize) -> Markup {
    let Some(largest) = diff.moves.first() else {
        return html! {};
    };
    let places = words::decimals(largest.amount);
    let others = diff.moves.len().saturating_sub(limit);
    html! {
        section #moves {
            h2 { "Moved, with children" small { (words::sampled_unit(diff)) } }
            table {
                thead { tr { th.name { "Name" } th { "Amount" } } }
                tbody {
                    @for work in diff.moves.iter().take(limit) {
                        tr.moved { (name(&words::moved(work))) td { (format!("{:.places$}", work.amount)) } }
                    }
                }
            }
            (rest(words::rest(others, others).as_deref()))
        }
    }
}

fn rest(text: Option<&str>) -> Markup {
    html! { @if let Some(text) = text { p.aside { "\u{2026} " (text) "." } } }
}

/// `full_bar` is the amount that fills a bar.
fn rows(table: &Table, full_bar: Option<f64>) -> Markup {
    html! {
        table {
            thead {
                tr {
                    th.found { "Found" }
                    th.name { "Name" }
                    @if full_bar.is_some() { th.bars aria-hidden="true" {} }
                    @for column in COLUMNS { th { (column) } }
                }
            }
            tbody {
                @for row in &table.rows {
                    tr class=(words::found_name(&row.change)) {
                        td.found { span.possible[row.found.ends_with('?')] { (row.found) } }
                        (name(&row.name))
                        @if let Some(full) = full_bar { (bars(row, full)) }
                        @for figure in &row.figures { td.figure { (figure) } }
                    }
                }
            }
        }
    }
}

fn bars(row: &Row, full: f64) -> Markup {
    html! {
        td.bars aria-hidden="true" title="Before, and under it after" {
            @for amount in [row.change.before, row.change.after] {
                i style=(format!("width:{:.1}%", 100.0 * amount / full)) {}
            }
        }
    }
}

fn name(text: &str) -> Markup {
    // A row's name ends in its library, thread or counts, in brackets.
    let space = text.rfind(" [").filter(|_| text.ends_with(']'));
    let (name, suffix) = text.split_at(space.map_or(text.len(), |it| it + 1));
    let short = words::shortened(name, LONGEST_NAME);
    html! {
        th.name scope="row" {
            @if short == name { (name) small { (suffix) } } @else {
                details { summary { (short) small { (suffix) } } p { (name.trim_end()) } }
            }
        }
    }
}
