//! Merges the stacks of one group by label, visiting each entry of the prefix tree about once.
//!
//! One stack's way up the prefix tree, and then down the merged one, waits for memory at every
//! turn. So a batch of stacks goes both ways in step, and only their new nodes are added in turn.

use frameperf_profile::{Id, Stack};
use frameperf_symbols::lookup::{PairMap, prefetch};

use super::groups::Depth;
use super::labels::{Label, Labels};
use crate::select::Selected;

pub(super) const NONE: u32 = u32::MAX;
/// How many stacks go in step.
const LANES: usize = 32;

/// A node whose place in the tree is not yet known.
#[derive(Clone, Copy)]
pub(super) struct Draft {
    pub label: Id<Label>,
    pub parent: u32,
    pub size: u32,
}

/// A stack on its way.
#[derive(Default)]
struct Lane {
    /// The deepest node known to lie on its path.
    node: u32,
    /// What is left of it below that node, leaf first.
    unmerged: Vec<(Id<Stack>, Id<Label>)>,
}

pub(super) struct Merger<'a> {
    selected: &'a Selected<'a>,
    labels: &'a Labels,
    depth: Depth,
    /// The group's nodes, parents before children.
    pub nodes: Vec<Draft>,
    /// Children that do not directly follow their parent. Most do, and need no look-up.
    by_edge: PairMap,
    /// Each stack's node, counted over all groups from 1, so that it never needs clearing.
    by_stack: Vec<u32>,
    /// Where this group starts in that count.
    first: u32,
    lanes: Vec<Lane>,
}

impl<'a> Merger<'a> {
    pub fn new(selected: &'a Selected<'a>, labels: &'a Labels, depth: Depth) -> Self {
        Self {
            selected,
            labels,
            depth,
            nodes: Vec::new(),
            by_edge: PairMap::default(),
            by_stack: vec![0; selected.profile.stacks.len()],
            first: 1,
            lanes: (0..LANES).map(|_| Lane::default()).collect(),
        }
    }

    /// Starts the next group, with the samples at these indices.
    pub fn merge(&mut self, samples: &[u32]) {
        self.first += self.nodes.len() as u32;
        self.nodes.clear();
        // Clearing would cost the largest group's size again for each small one.
        self.by_edge = PairMap::default();
        let mut lanes = std::mem::take(&mut self.lanes);
        for batch in samples.chunks(LANES) {
            let lanes = &mut lanes[..batch.len()];
            self.climb(batch, lanes);
            self.descend(lanes);
            lanes.iter_mut().for_each(|lane| self.extend(lane));
        }
        self.lanes = lanes;
    }

    /// The stack must be that of one of the group's samples.
    #[inline]
    pub fn node_of(&self, stack: Id<Stack>) -> usize {
        (self.by_stack[stack.index()] - self.first) as usize
    }

    /// Goes up from each sample until a stack that has its node.
    fn climb(&self, batch: &[u32], lanes: &mut [Lane]) {
        let stacks = &self.selected.profile.stacks;
        let fetch = |stack: Id<Stack>| {
            stacks.prefetch(stack);
            prefetch(&self.by_stack, stack.index());
            stack
        };
        let mut climbing = [(0, Id::new(0)); LANES];
        for (lane, &index) in batch.iter().enumerate() {
            climbing[lane] = (lane, fetch(self.selected.sample(index as usize).stack));
        }
        let mut count = batch.len();
        while count > 0 {
            for at in 0..std::mem::take(&mut count) {
                let (index, stack) = climbing[at];
                let lane = &mut lanes[index];
                if let Some(known) = self.by_stack[stack.index()].checked_sub(self.first) {
                    lane.node = known;
                    self.prefetch_next(lane);
                    continue;
                }
                let Stack { parent, location } = stacks[stack];
                lane.unmerged.push((stack, self.labels.of(location)));
                lane.node = NONE;
                if let Some(parent) = parent.filter(|_| self.depth == Depth::Whole) {
                    climbing[count] = (index, fetch(parent));
                    count += 1;
                }
            }
        }
    }

    /// Goes down as far as there are nodes.
    fn descend(&mut self, lanes: &mut [Lane]) {
        let mut descending: [usize; LANES] = std::array::from_fn(|index| index);
        let mut count = lanes.len();
        while count > 0 {
            for at in 0..std::mem::take(&mut count) {
                let lane = &mut lanes[descending[at]];
                if let Some(&(stack, label)) = lane.unmerged.last()
                    && let Some(child) = self
                        .next_child(lane.node, label)
                        .or_else(|| self.by_edge.get(edge(lane.node, label)))
                {
                    lane.unmerged.pop();
                    lane.node = child;
                    self.by_stack[stack.index()] = self.first + child;
                    self.prefetch_next(lane);
                    descending[count] = descending[at];
                    count += 1;
                }
            }
        }
    }

    /// Adds the rest of a stack, as far as an earlier one of the batch has not.
    fn extend(&mut self, lane: &mut Lane) {
        let mut parent = lane.node;
        while let Some((stack, label)) = lane.unmerged.pop() {
            let new = self.nodes.len() as u32;
            let child = match self.next_child(parent, label) {
                Some(child) => child,
                None if parent.wrapping_add(1) == new => new,
                None => self.by_edge.get_or_insert(edge(parent, label), new),
            };
            if child == new {
                self.nodes.push(Draft {
                    label,
                    parent,
                    size: 1,
                });
            }
            self.by_stack[stack.index()] = self.first + child;
            parent = child;
        }
    }

    /// The node right after `parent`, if that is its child with this label.
    #[inline]
    fn next_child(&self, parent: u32, label: Id<Label>) -> Option<u32> {
        let next = parent.wrapping_add(1);
        let node = self.nodes.get(next as usize)?;
        (node.parent == parent && node.label == label).then_some(next)
    }

    #[inline]
    fn prefetch_next(&self, lane: &Lane) {
        if let Some(&(_, label)) = lane.unmerged.last() {
            prefetch(&self.nodes, lane.node.wrapping_add(1) as usize);
            self.by_edge.prefetch(edge(lane.node, label));
        }
    }
}

fn edge(parent: u32, label: Id<Label>) -> [u32; 2] {
    [parent, label.index() as u32]
}
