//! Prints rows of shares and text, and folds long runs of rows without samples.

use std::cmp::Reverse;
use std::io;

use frameperf_analysis::aggregate::{Weight, percent};
use frameperf_symbols::printable;

use super::annotation::Options;
use super::shares::Share;
use crate::styled::TextOut;

/// A longer run of rows without samples keeps only `CONTEXT` rows at each end.
const LONGEST_UNFOLDED: usize = 24;
const CONTEXT: usize = 5;
const MOST_DETAILS: usize = 5;
const TAB_WIDTH: usize = 4;

pub struct Row<'a> {
    /// Stands above the row, and again after a fold.
    pub caption: Option<String>,
    pub share: Share<'a>,
    /// A line number or an address.
    pub label: String,
    pub text: String,
    /// The parts of its own share that came from inlined code.
    pub inlined: Vec<(String, Weight)>,
}

pub struct Printer {
    pub total: Weight,
    pub options: Options,
}

impl Printer {
    pub fn write(
        &self,
        heading: &str,
        label_title: &str,
        rows: &[Row],
        out: &mut dyn TextOut,
    ) -> io::Result<()> {
        let labels = rows.iter().map(|row| row.label.len());
        let width = labels.fold(label_title.len(), usize::max);
        writeln!(out)?;
        out.heading(&format!(
            "   Self   Calls  {label_title:>width$}  {}",
            plain(heading)
        ))?;
        let palette = out.palette();
        let mut line = |own: &str, calls: &str, label: &str, text: &str| {
            let line = format!("{own:>7} {calls:>7}  {label:>width$}  {}", plain(text));
            writeln!(out, "{}", line.trim_end())
        };

        let is_cold = |row: &Row| row.share.total().is_empty();
        let mut caption = None;
        for run in rows.chunk_by(|a, b| is_cold(a) && is_cold(b)) {
            let folded = match run.len() > LONGEST_UNFOLDED && !self.options.full {
                true => CONTEXT..run.len() - CONTEXT,
                false => 0..0,
            };
            for (index, row) in run.iter().enumerate() {
                if folded.contains(&index) {
                    if index == folded.start {
                        let count = folded.len();
                        line("", "", "", &format!("... {count} without samples (--full)"))?;
                    }
                    caption = None;
                    continue;
                }
                if let Some(new) = row.caption.as_ref().filter(|&it| caption != Some(it)) {
                    line("", "", "", &format!("; {new}"))?;
                }
                caption = row.caption.as_ref();
                let [own, calls] = [row.share.own, row.share.calls].map(|it| {
                    let share = percent(it.events, self.total.events);
                    palette.share(share, format!("{:>7}", self.cell(it)))
                });
                line(&own, &calls, &row.label, &row.text)?;
                for detail in self.details(row) {
                    line("", "", "", &detail)?;
                }
            }
        }
        Ok(())
    }

    /// Where a row's samples went, heaviest first.
    fn details(&self, row: &Row) -> Vec<String> {
        let callees = row.share.callees.iter();
        let callees = callees.map(|(name, &weight)| (format!("calls {name}"), weight));
        let mut parts: Vec<_> = row.inlined.iter().cloned().chain(callees).collect();
        parts.sort_by_key(|(_, weight)| Reverse(weight.events));
        if parts.len() > MOST_DETAILS + 1 && !self.options.full {
            let others = parts.split_off(MOST_DETAILS);
            let sum = others.iter().map(|(_, weight)| *weight).sum();
            parts.push((format!("{} others (--full)", others.len()), sum));
        }
        let indent = &row.text[..row.text.len() - row.text.trim_start().len()];
        (parts.iter())
            .map(|(text, weight)| format!("{indent}  ^ {} {text}", self.cell(*weight)))
            .collect()
    }

    fn cell(&self, weight: Weight) -> String {
        match percent(weight.events, self.total.events) {
            _ if weight.is_empty() => String::new(),
            _ if self.options.sample_count => weight.samples.to_string(),
            share if share < 0.005 => "<0.01%".to_owned(),
            share => format!("{share:.2}%"),
        }
    }
}

/// Text with spaces for tabs, and nothing that a terminal would act on.
fn plain(text: &str) -> String {
    let (mut plain, mut column) = (String::new(), 0);
    for (index, piece) in text.split('\t').enumerate() {
        if index > 0 {
            let spaces = TAB_WIDTH - column % TAB_WIDTH;
            plain.extend(std::iter::repeat_n(' ', spaces));
        }
        plain += &printable(piece.as_bytes());
        column = piece.chars().count();
    }
    plain
}
