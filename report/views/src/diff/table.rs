//! The tables that the text and the Markdown of a comparison share.

use frameperf_analysis::diff::{Change, Diff, FrameFigure};

use super::words::{self, decimals};

/// The headings of a row's `figures`.
pub const COLUMNS: [&str; 5] = ["Before", "After", "Change", "%", "Noise"];

pub struct Table {
    pub title: &'static str,
    pub unit: String,
    pub rows: Vec<Row>,
    /// On the rows that are left out.
    pub rest: Option<String>,
}

pub struct Row {
    pub change: Change,
    pub figures: [String; 5],
    pub found: &'static str,
    pub name: String,
}

/// Makes tables of at most `limit` rows.
pub struct Tables<'a> {
    pub diff: &'a Diff,
    pub limit: usize,
}

impl Tables<'_> {
    pub fn findings(&self) -> Table {
        let rows = self.diff.findings.iter().map(|it| (it.late, it));
        let unit = format!("late {}", self.ms());
        let mut table = self.table("Findings", unit, rows, words::finding);
        (table.rows.iter_mut()).for_each(|row| row.found = words::found_finding(&row.change));
        table
    }

    pub fn functions(&self, keeps: fn(&Change) -> bool) -> Table {
        let rows = self.diff.functions.iter().map(|it| (it.own, it));
        let (rows, unit) = (rows.filter(|it| keeps(&it.0)), self.sampled());
        self.table("Functions, self", unit, rows, words::function)
    }

    pub fn callers(&self) -> Table {
        // A function that calls nothing would only repeat its row.
        let mut rows = Vec::from_iter(self.diff.functions.iter().filter_map(|it| {
            let children = it.children?;
            let in_callees = children.before + children.after - it.own.before - it.own.after;
            let is_news = children.is_real() && !it.own.is_real();
            (in_callees > 0.0 || is_news).then_some((children, it))
        }));
        rows.sort_by(|a, b| a.0.rank(&b.0));
        let title = "Functions, with children";
        self.table(title, self.sampled(), rows, words::function)
    }

    pub fn sections(&self, keeps: fn(&Change) -> bool) -> Table {
        let rows = self.diff.sections.iter().map(|it| (it.time, it));
        let rows = rows.filter(|it| keeps(&it.0));
        self.table("Sections", self.ms(), rows, words::section)
    }

    pub fn states(&self) -> Table {
        let rows = self.diff.states.iter().map(|it| (it.time, it));
        self.table("Thread states", self.ms(), rows, words::state)
    }

    /// Always whole.
    pub fn frames(&self) -> Table {
        let (diff, limit) = (self.diff, usize::MAX);
        let rows = diff.frames.iter().map(|it| (it.1, it.0));
        Self { diff, limit }.table("Frames", "ms".to_owned(), rows, |figure| match figure {
            FrameFigure::Janky => "janky, in %".to_owned(),
            _ => figure.name(),
        })
    }

    fn ms(&self) -> String {
        format!("ms per {}", self.diff.per.name())
    }

    fn sampled(&self) -> String {
        words::sampled_unit(self.diff)
    }

    fn table<T: Copy>(
        &self,
        title: &'static str,
        unit: String,
        rows: impl IntoIterator<Item = (Change, T)>,
        name: impl Fn(T) -> String,
    ) -> Table {
        let rows = Vec::from_iter(rows);
        let (shown, others) = rows.split_at(self.limit.min(rows.len()));
        let largest = shown.iter().map(|it| it.0.before.max(it.0.after));
        let places = decimals(largest.fold(0.0, f64::max));
        let rows = shown.iter().map(|&(change, subject)| Row {
            change,
            figures: [
                format!("{:.places$}", change.before),
                format!("{:.places$}", change.after),
                format!("{:+.places$}", change.difference()),
                (change.percent()).map_or("-".into(), |it| format!("{it:+.1}")),
                format!("{:.places$}", change.noise()),
            ],
            found: words::found(&change),
            name: name(subject),
        });
        let real = others.iter().filter(|it| it.0.is_real()).count();
        Table {
            title,
            unit,
            rows: rows.collect(),
            rest: words::rest(others.len(), real),
        }
    }
}

impl Table {
    /// What a `?` means, if a row has one.
    pub fn legend(&self) -> Option<&'static str> {
        self.rows.iter().any(|it| it.found.ends_with('?')).then_some(
            "A finding with ? is on one side only, but may be chance or have another name; compare more runs.",
        )
    }
}
