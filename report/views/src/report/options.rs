//! What a report shows.

use frameperf_analysis::aggregate::Direction;

use super::keys::SortKey;
use crate::styled::{Palette, TextOut};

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
    /// CSV is plain even on a terminal.
    pub(super) fn palette(&self, out: &dyn TextOut) -> Palette {
        match self.csv {
            Some(_) => Palette::Plain,
            None => out.palette(),
        }
    }

    pub(super) fn counts_callers(&self) -> bool {
        self.children || self.call_graph.is_some()
    }

    /// The direction of the trees, if any are printed.
    pub fn printed_trees(&self) -> Option<Direction> {
        self.call_graph
            .filter(|_| self.csv.is_none() && self.sort.contains(&SortKey::Symbol))
    }
}
