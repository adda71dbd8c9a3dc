//! Sums a call tree into a row for each label of each group, in one pass over its nodes.
//!
//! A sample counts once for a row, however often the row recurs in its stack. Reading a stack in
//! the direction of the trees, the row's first occurrence is the one that counts, and the row that
//! first occurred just before it is its *predecessor*. The stack's last frame starts no tree and
//! gives its row no predecessor.

use frameperf_profile::Id;

use super::front::Front;
use super::labels::{Label, Labels};
use super::tree::CallTree;
use super::weight::Weight;

/// Which way a tree grows from its first frame.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// To the functions that it calls: `-g caller`.
    Callees,
    /// To the functions that call it: `-g callee`.
    Callers,
}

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
    predecessors: Predecessors,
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
enum Predecessors {
    None,
    One(usize),
    Many,
}

impl Predecessors {
    fn add(&mut self, row: usize) {
        *self = match *self {
            Self::None => Self::One(row),
            Self::One(known) if known == row => Self::One(row),
            _ => Self::Many,
        };
    }
}

/// The rows of a tree, unsorted. With a direction, they are ready for an explorer of it.
pub fn rows(tree: &CallTree, labels: &Labels, direction: Option<Direction>) -> Vec<Row> {
    let mut walk = Walk {
        tree,
        direction,
        rows: Vec::new(),
        path: Vec::new(),
        innermost: Vec::new(),
        recency: Recency::default(),
    };
    let mut by_label: Vec<Option<usize>> = vec![None; labels.count()];
    for (index, group) in tree.groups.iter().enumerate() {
        let first_row = walk.rows.len();
        for node in group.nodes.clone() {
            let label = tree.nodes[node].label;
            let row = by_label[label.index()].filter(|&row| row >= first_row);
            let row = row.unwrap_or_else(|| walk.add_row(index, label));
            by_label[label.index()] = Some(row);
            walk.leave_until(tree.nodes[node].parent());
            walk.enter(node, row);
        }
        walk.leave_until(None);
    }
    walk.rows
}

/// A node on the path from a root to the current node.
struct Step {
    node: usize,
    row: usize,
    /// The nearest step above with the same row.
    outer: Option<usize>,
    /// The row that was last to occur for the first time, down to here.
    newest_row: usize,
    /// The samples for which this is the row's innermost occurrence.
    innermost_for: Weight,
    /// The row's place in [`Recency`] before this step.
    former_place: Link,
}

struct Walk<'a> {
    tree: &'a CallTree,
    direction: Option<Direction>,
    rows: Vec<Row>,
    path: Vec<Step>,
    /// For each row, its deepest step on the path.
    innermost: Vec<Option<usize>>,
    recency: Recency,
}

impl Walk<'_> {
    fn add_row(&mut self, group: usize, label: Id<Label>) -> usize {
        self.rows.push(Row::new(group, label));
        self.innermost.push(None);
        self.recency.links.push(Link::default());
        self.recency.settled_at.push(0);
        self.rows.len() - 1
    }

    fn enter(&mut self, index: usize, row: usize) {
        let (own, total) = (self.tree.own(index), self.tree.subtree(index));
        let outer = self.innermost[row];
        let mut newest_row = self.path.last().map(|step| step.newest_row);
        self.rows[row].own += own;
        match outer {
            Some(outer) => self.path[outer].innermost_for -= total,
            None => {
                let entry = &mut self.rows[row];
                entry.total += total;
                if self.direction == Some(Direction::Callees)
                    && self.tree.nodes[index].has_children()
                {
                    entry.occurrences.push_whole(index);
                    if let Some(predecessor) = newest_row {
                        entry.predecessors.add(predecessor);
                    }
                }
                newest_row = None;
            }
        }

        let former_place = self.recency.links[row];
        if self.direction == Some(Direction::Callers) {
            self.settle([Some(row), former_place.older, self.recency.head]);
            self.recency.move_to_front(row, outer.is_some());
            self.recency.samples += own.samples;
        }
        self.innermost[row] = Some(self.path.len());
        self.path.push(Step {
            node: index,
            row,
            outer,
            newest_row: newest_row.unwrap_or(row),
            innermost_for: total,
            former_place,
        });
    }

    fn leave_until(&mut self, node: Option<usize>) {
        while let Some(step) = self.path.pop_if(|step| Some(step.node) != node) {
            if self.direction == Some(Direction::Callers) {
                let next = self.recency.links[step.row].older;
                self.settle([Some(step.row), next, step.former_place.older]);
                self.recency
                    .move_back(step.row, step.former_place, step.outer.is_some());
                if !self.path.is_empty() && !step.innermost_for.is_empty() {
                    let occurrences = &mut self.rows[step.row].occurrences;
                    occurrences.push_part(step.node, step.innermost_for);
                }
            }
            self.innermost[step.row] = step.outer;
        }
    }

    /// Before rows get another neighbour: if samples saw the present one, it was a predecessor.
    fn settle(&mut self, rows: [Option<usize>; 3]) {
        let recency = &mut self.recency;
        for row in rows.into_iter().flatten() {
            let was_seen = recency.settled_at[row] != recency.samples;
            recency.settled_at[row] = recency.samples;
            let has_caller = self.innermost[row].is_some_and(|depth| depth > 0);
            if let Some(newer) = recency.links[row].newer.filter(|_| was_seen && has_caller) {
                self.rows[row].predecessors.add(newer);
            }
        }
    }
}

/// The rows on the path as a linked list, by innermost occurrence: the order in which a stack read
/// from its leaf meets them. Keeping it up to date spares reading each stack, which is quadratic.
#[derive(Default)]
struct Recency {
    head: Option<usize>,
    links: Vec<Link>,
    /// The samples passed so far, and that count when each row was last settled.
    samples: u64,
    settled_at: Vec<u64>,
}

#[derive(Default, Clone, Copy)]
struct Link {
    newer: Option<usize>,
    older: Option<usize>,
}

impl Recency {
    fn move_to_front(&mut self, row: usize, is_listed: bool) {
        if is_listed {
            self.remove(row);
        }
        let front = Link {
            newer: None,
            older: self.head,
        };
        self.insert(row, front);
    }

    fn move_back(&mut self, row: usize, place: Link, was_listed: bool) {
        self.remove(row);
        if was_listed {
            self.insert(row, place);
        }
    }

    fn remove(&mut self, row: usize) {
        let Link { newer, older } = std::mem::take(&mut self.links[row]);
        self.join(newer, older);
    }

    fn insert(&mut self, row: usize, place: Link) {
        self.join(place.newer, Some(row));
        self.join(Some(row), place.older);
    }

    fn join(&mut self, newer: Option<usize>, older: Option<usize>) {
        match newer {
            Some(newer) => self.links[newer].older = older,
            None => self.head = older,
        }
        if let Some(older) = older {
            self.links[older].newer = newer;
        }
    }
}
