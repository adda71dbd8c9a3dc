//! The lines on show: a row for each function, and the branches that were unfolded under it.

use std::cmp::Reverse;
use std::ops::Range;

use frameperf_analysis::aggregate::{Branch, Direction, Explorer, Label, Row, Weight, rows};
use frameperf_profile::Id;

use super::text;
use super::view::View;

/// `*` leaves lighter branches folded, in percent of the line that it was pressed on.
const LIGHTEST_UNFOLDED: u64 = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Total,
    Own,
    Jank,
}

pub struct Line {
    pub depth: usize,
    pub label: Id<Label>,
    pub total: Weight,
    /// A caller has no samples of its own in its callee's tree.
    pub own: Option<Weight>,
    pub can_unfold: bool,
    source: Source,
}

enum Source {
    Row(usize),
    Branch(Branch),
}

pub struct Outline {
    pub direction: Direction,
    /// In depth-first order.
    pub lines: Vec<Line>,
    rows: Vec<Row>,
}

impl Outline {
    pub fn new(view: &View, direction: Direction, order: Order) -> Self {
        let mut rows = rows(&view.tree, &view.labels, Some(direction));
        // Stable: among equals, a caller stays above its callee.
        rows.sort_by_cached_key(|row| {
            let first = match order {
                Order::Total => row.total.events,
                Order::Own => row.own.events,
                Order::Jank => view.jank(row.total).unwrap_or(0.0) as u64,
            };
            Reverse((first, row.total.events))
        });
        Self {
            direction,
            lines: Vec::new(),
            rows,
        }
    }

    /// Starts again from the folded rows whose function or library has `search` in its name.
    pub fn filter(&mut self, view: &View, search: &str) {
        let rows = self.rows.iter().enumerate();
        let rows = rows.filter(|(_, row)| search.is_empty() || is_found(view, row.label, search));
        let line = |(index, row): (usize, &Row)| Line {
            depth: 0,
            label: row.label,
            total: row.total,
            own: Some(row.own),
            can_unfold: row.has_tree(),
            source: Source::Row(index),
        };
        self.lines = rows.map(line).collect();
    }

    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    pub fn is_unfolded(&self, index: usize) -> bool {
        let pair = self.lines.get(index).zip(self.lines.get(index + 1));
        pair.is_some_and(|(line, next)| next.depth > line.depth)
    }

    pub fn parent(&self, index: usize) -> Option<usize> {
        let depth = self.lines.get(index)?.depth;
        self.lines[..index].iter().rposition(|it| it.depth < depth)
    }

    pub fn row_of(&self, label: Id<Label>) -> Option<usize> {
        (self.lines.iter()).position(|line| line.depth == 0 && line.label == label)
    }

    pub fn fold(&mut self, index: usize) {
        if index < self.lines.len() {
            self.lines.drain(self.below(index));
        }
    }

    /// Shows one level under a line, or with `is_deep` all that is heavy enough.
    pub fn unfold(&mut self, view: &View, index: usize, is_deep: bool) {
        let Some(top) = self.lines.get(index) else {
            return;
        };
        let mut explorer = Explorer::new(&view.tree, &view.labels, self.direction, 0);
        let lightest = top.total.events / (100 / LIGHTEST_UNFOLDED);
        let mut pending = self.children(&mut explorer, top);
        let mut shown = Vec::new();
        while let Some(line) = pending.pop() {
            if is_deep && line.total.events >= lightest {
                pending.extend(self.children(&mut explorer, &line));
            }
            shown.push(line);
        }
        self.lines.splice(self.below(index), shown);
    }

    /// Lightest first.
    fn children(&self, explorer: &mut Explorer, line: &Line) -> Vec<Line> {
        let fork = match &line.source {
            Source::Row(row) => explorer.open_row(&self.rows[*row]),
            Source::Branch(branch) => explorer.open(branch),
        };
        let child = |branch: Branch| {
            let onward = explorer.open(&branch).onward;
            let mut own = branch.weight;
            own -= onward;
            Line {
                depth: line.depth + 1,
                label: branch.label,
                total: branch.weight,
                own: (self.direction == Direction::Callees).then_some(own),
                can_unfold: !onward.is_empty(),
                source: Source::Branch(branch),
            }
        };
        fork.branches.into_iter().rev().map(child).collect()
    }

    fn below(&self, index: usize) -> Range<usize> {
        let (depth, rest) = (self.lines[index].depth, &self.lines[index + 1..]);
        let count = rest.iter().take_while(|line| line.depth > depth).count();
        index + 1..index + 1 + count
    }
}

pub fn is_found(view: &View, label: Id<Label>, search: &str) -> bool {
    let names = [view.function(label).name(), view.library(label).file_name()];
    names.iter().any(|name| text::contains(name, search))
}
