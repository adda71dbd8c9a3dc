//! A row of the table.

use frameperf_profile::Id;

use super::front::Front;
use super::labels::Label;
use super::weight::Weight;

/// One label of one group.
#[derive(Debug, Clone)]
pub struct Row {
    /// An index of [`CallTree::groups`].
    pub group: usize,
    pub label: Id<Label>,
    /// The samples taken in it.
    pub own: Weight,
    /// The samples that have it anywhere in their stack.
    pub total: Weight,
    pub(super) predecessors: Predecessors,
    /// The nodes that its tree starts from.
    pub(super) occurrences: Front,
}

impl Row {
    pub(super) fn new(group: usize, label: Id<Label>) -> Self {
        Self {
            group,
            label,
            own: Weight::default(),
            total: Weight::default(),
            predecessors: Predecessors::None,
            occurrences: Front::default(),
        }
    }

    /// Whether it has exactly one predecessor, whose tree therefore shows this row's too.
    pub fn is_duplicate(&self) -> bool {
        matches!(self.predecessors, Predecessors::One(_))
    }

    /// Whether any stack goes on beyond it, in the direction that it was made for.
    pub fn has_tree(&self) -> bool {
        !self.occurrences.is_empty()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Predecessors {
    None,
    One(usize),
    Many,
}

impl Predecessors {
    pub fn add(&mut self, row: usize) {
        *self = match *self {
            Self::None => Self::One(row),
            Self::One(known) if known == row => Self::One(row),
            _ => Self::Many,
        };
    }
}
