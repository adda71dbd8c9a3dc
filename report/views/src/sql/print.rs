//! A query's rows as a table, as CSV or as JSON.

use std::io;

use itertools::Itertools;
use rusqlite::types::ValueRef;
use unicode_width::UnicodeWidthStr;

use crate::escape::{self, plain};
use crate::styled::TextOut;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Table,
    Csv,
    /// An array with an object for each row.
    Json,
}

/// CSV and JSON go out row by row. A table waits for its widest cell.
pub struct Printer<'a> {
    layout: Layout,
    out: &'a mut dyn TextOut,
    columns: Vec<String>,
    /// Whether each column has held only numbers.
    is_numeric: Vec<bool>,
    table: Vec<Vec<String>>,
    has_rows: bool,
}

impl<'a> Printer<'a> {
    pub fn start(layout: Layout, names: Vec<String>, out: &'a mut dyn TextOut) -> io::Result<Self> {
        let columns: Vec<String> = match layout {
            Layout::Table => names.iter().map(|name| one_line(name)).collect(),
            Layout::Csv => names.iter().map(|name| csv_text(name)).collect(),
            Layout::Json => distinct(names).iter().map(|it| json_text(it)).collect(),
        };
        match layout {
            Layout::Table => {}
            Layout::Csv => writeln!(out, "{}", columns.join(","))?,
            Layout::Json => write!(out, "[")?,
        }
        Ok(Self {
            layout,
            out,
            is_numeric: vec![true; columns.len()],
            columns,
            table: Vec::new(),
            has_rows: false,
        })
    }

    pub fn row(&mut self, cells: &[ValueRef]) -> io::Result<()> {
        let separator = if self.has_rows { "," } else { "" };
        self.has_rows = true;
        match self.layout {
            Layout::Table => {
                for (is_numeric, cell) in self.is_numeric.iter_mut().zip(cells) {
                    *is_numeric &= !matches!(cell, ValueRef::Text(_) | ValueRef::Blob(_));
                }
                let row = cells.iter().map(|&cell| render(cell, "NULL", one_line));
                self.table.push(row.collect());
                Ok(())
            }
            Layout::Csv => {
                let line = cells.iter().map(|&it| render(it, "", csv_text)).join(",");
                // Readers skip an empty line, which a single NULL would give.
                writeln!(self.out, "{}", if line.is_empty() { "\"\"" } else { &line })
            }
            Layout::Json => {
                let fields = self.columns.iter().zip(cells).map(|(name, &cell)| {
                    let is_infinite = matches!(cell, ValueRef::Real(real) if !real.is_finite());
                    let cell = if is_infinite { ValueRef::Null } else { cell };
                    format!("{name}: {}", render(cell, "null", json_text))
                });
                write!(self.out, "{separator}\n  {{{}}}", fields.format(", "))
            }
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self.layout {
            Layout::Table => self.write_table(),
            Layout::Csv => Ok(()),
            Layout::Json => writeln!(self.out, "{}]", if self.has_rows { "\n" } else { "" }),
        }
    }

    fn write_table(self) -> io::Result<()> {
        let rows = || std::iter::once(&self.columns).chain(&self.table);
        let width_of = |column: usize| rows().map(|row| row[column].width()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..self.columns.len()).map(width_of).collect();
        for (index, row) in rows().enumerate() {
            let mut line = String::new();
            for (column, cell) in row.iter().enumerate() {
                let padding = " ".repeat(widths[column] - cell.width());
                match self.is_numeric[column] {
                    true => line.extend([&padding, cell.as_str(), "  "]),
                    false => line.extend([cell.as_str(), &padding, "  "]),
                }
            }
            match index {
                0 => self.out.heading(line.trim_end())?,
                _ => writeln!(self.out, "{}", line.trim_end())?,
            }
        }
        Ok(())
    }
}

fn render(cell: ValueRef, null: &str, text: fn(&str) -> String) -> String {
    match cell {
        ValueRef::Null => null.to_owned(),
        ValueRef::Integer(integer) => integer.to_string(),
        ValueRef::Real(real) => format!("{real:?}"),
        ValueRef::Text(bytes) => text(&String::from_utf8_lossy(bytes)),
        ValueRef::Blob(bytes) => text(&format!("{:02x}", bytes.iter().format(""))),
    }
}

fn one_line(text: &str) -> String {
    plain(&text.replace('\n', " "))
}

fn csv_text(text: &str) -> String {
    escape::csv(&escape::csv_name(one_line(text)), ",").into_owned()
}

fn json_text(text: &str) -> String {
    let json = serde_json::to_string(text).expect("any string is valid in JSON");
    escape::inert_json(&json).into_owned()
}

/// JSON readers drop duplicate keys, so later ones become `name:2`, `name:3`.
fn distinct(names: Vec<String>) -> Vec<String> {
    let mut keys: Vec<String> = Vec::new();
    for name in names {
        let numbered = (2..).map(|count| format!("{name}:{count}"));
        let mut choices = std::iter::once(name.clone()).chain(numbered);
        keys.extend(choices.find(|key| !keys.contains(key)));
    }
    keys
}
