//! The tables of `frameperf diff`.

use std::io;

use frameperf_analysis::diff::{
    Change, Diff, FrameFigure, FunctionChange, SectionChange, Side, Verdict,
};
use frameperf_symbols::printable;

use super::{decimals, found_name, in_words, sampled_unit};
use crate::export::stretches::state_name;
use crate::styled::TextOut;

const MOST_FILES_LISTED: usize = 3;

/// Each table has at most `limit` rows. `verdict` is the worst outcome of `--fail-above`.
pub fn write(
    diff: &Diff,
    verdict: Option<Verdict>,
    limit: usize,
    out: &mut dyn TextOut,
) -> io::Result<()> {
    let mut page = Page { out, limit };
    page.line(&format!("Before: {}", side(&diff.sides[0])))?;
    page.line(&format!("After:  {}", side(&diff.sides[1])))?;
    page.line(match diff.has_repeats() {
        true => "Noise is sampling error and the variation between runs.",
        false => {
            "One run a side: noise leaves out how runs vary, so a change may be the machine's."
        }
    })?;
    let unit = sampled_unit(diff);
    page.line("")?;
    page.line(&format!("Total ({unit}): {}", in_words(&diff.total)))?;
    if let Some(verdict) = verdict {
        page.line(&format!("Limits of --fail-above: {}", verdict.name()))?;
    }
    if !diff.has_changes() && verdict <= Some(Verdict::Passed) {
        page.line("Nothing changed by more than its noise.")?;
    }

    let functions = diff.functions.iter();
    let own = functions
        .clone()
        .filter(|it| it.own.before + it.own.after > 0.0);
    let own = own.map(|it| (it.own, it)).collect();
    page.table(&format!("Functions, self ({unit})"), own, function)?;
    // A function that calls nothing would only repeat its row.
    let callers = functions.filter_map(|it| {
        let children = it.children?;
        let in_callees = children.before + children.after - it.own.before - it.own.after;
        let is_news = children.is_real() && !it.own.is_real();
        (in_callees > 0.0 || is_news).then_some((children, it))
    });
    let mut callers: Vec<_> = callers.collect();
    callers.sort_by(|a, b| a.0.rank(&b.0));
    page.table(
        &format!("Functions, with children ({unit})"),
        callers,
        function,
    )?;
    page.moves(diff, &unit)?;

    let per = diff.per.name();
    let sections = diff.sections.iter().map(|it| (it.time, it)).collect();
    page.table(&format!("Sections (ms per {per})"), sections, section)?;
    let states = diff.states.iter().map(|it| (it.time, it)).collect();
    page.table(&format!("Thread states (ms per {per})"), states, |it| {
        format!("{} [{}]", state_name(it.state), it.thread)
    })?;
    page.limit = FrameFigure::ALL.len();
    let frames = diff.frames.iter().map(|it| (it.1, it.0)).collect();
    page.table("Frames (ms)", frames, |figure| match figure {
        FrameFigure::Janky => "janky, in %".to_owned(),
        _ => figure.name(),
    })
}

fn side(side: &Side) -> String {
    let files = match &side.files[..] {
        [first, .., last] if side.files.len() > MOST_FILES_LISTED => format!("{first} to {last}"),
        files => files.join(", "),
    };
    let runs = match side.files.len() {
        1 => "1 run of".to_owned(),
        count => format!("{count} runs, on average"),
    };
    let frames = (side.frames > 0.0).then(|| format!(", {:.0} frames", side.frames));
    format!(
        "{files} ({runs} {:.2} s, {:.0} samples{})",
        side.seconds,
        side.samples,
        frames.unwrap_or_default()
    )
}

fn function(function: &FunctionChange) -> String {
    let libraries = function.libraries.join(", ");
    match function.name.ends_with(&format!(" {libraries}]")) {
        true => function.name.clone(),
        false => format!("{} [{}]", function.name, libraries),
    }
}

fn section(section: &SectionChange) -> String {
    let mut text = section.name.clone();
    let [before, after] = section.calls.map(f64::round);
    if before != after {
        text += &format!(" [{before} to {after} calls]");
    }
    let amount = section.moved.abs();
    if amount > section.time.difference().abs() / 100.0 {
        let way = if section.moved > 0.0 { "in" } else { "out" };
        let places = decimals(amount);
        text += &format!(" [{amount:.places$} ms of work moved {way}]");
    }
    text
}

struct Page<'a> {
    out: &'a mut dyn TextOut,
    limit: usize,
}

impl Page<'_> {
    /// Keeps a name from reaching a terminal as a control code.
    fn line(&mut self, text: &str) -> io::Result<()> {
        writeln!(self.out, "{}", printable(text.as_bytes()))
    }

    fn heading(&mut self, text: &str) -> io::Result<()> {
        self.out.heading(&printable(text.as_bytes()))
    }

    fn table<T: Copy>(
        &mut self,
        title: &str,
        rows: Vec<(Change, T)>,
        name: impl Fn(T) -> String,
    ) -> io::Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let (shown, others) = rows.split_at(self.limit.min(rows.len()));
        let largest = shown.iter().map(|(it, _)| it.before.max(it.after));
        let places = decimals(largest.fold(0.0, f64::max));
        let mut cells = vec![["Before", "After", "Change", "%", "Noise"].map(str::to_owned)];
        cells.extend(shown.iter().map(|(change, _)| {
            [
                format!("{:.places$}", change.before),
                format!("{:.places$}", change.after),
                format!("{:+.places$}", change.difference()),
                change
                    .percent()
                    .map_or("-".into(), |it| format!("{it:+.1}")),
                format!("{:.places$}", change.noise()),
            ]
        }));
        let width = |column: usize| {
            cells
                .iter()
                .map(|row| row[column].len())
                .fold(7, usize::max)
        };
        let widths = [0, 1, 2, 3, 4].map(width);
        let labels = shown.iter().map(|&(change, subject)| {
            let found = change.is_real().then(|| found_name(&change));
            (found.unwrap_or("~"), name(subject))
        });
        self.line("")?;
        self.heading(&format!("{title}:"))?;
        let labels = [("Found", "Name".to_owned())].into_iter().chain(labels);
        for (index, (row, (found, name))) in cells.iter().zip(labels).enumerate() {
            let figures = row.iter().zip(widths);
            let figures: String = figures
                .map(|(it, width)| format!("  {it:>width$}"))
                .collect();
            let write = if index == 0 {
                Self::heading
            } else {
                Self::line
            };
            write(self, &format!("{figures}  {found:5}  {name}"))?;
        }
        self.rest(
            others.len(),
            others.iter().filter(|it| it.0.is_real()).count(),
        )
    }

    fn moves(&mut self, diff: &Diff, unit: &str) -> io::Result<()> {
        let Some(largest) = diff.moves.first() else {
            return Ok(());
        };
        self.line("")?;
        self.heading(&format!("Moved, with children ({unit}):"))?;
        let places = decimals(largest.amount);
        for it in diff.moves.iter().take(self.limit) {
            let [from, to] = [&it.from, &it.to].map(|sites| sites.join(" and "));
            let (amount, function) = (it.amount, &it.function);
            self.line(&format!(
                "  {amount:7.places$}  {function}: from {from} to {to}"
            ))?;
        }
        let others = diff.moves.len().saturating_sub(self.limit);
        self.rest(others, others)
    }

    fn rest(&mut self, count: usize, real: usize) -> io::Result<()> {
        match (count, real) {
            (0, _) => Ok(()),
            (_, 0) => self.line(&format!("  and {count} more, all within noise")),
            _ => self.line(&format!(
                "  and {count} more, {real} of them beyond noise; --limit N lists them"
            )),
        }
    }
}
