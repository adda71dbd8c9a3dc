//! The call tree of some samples: their distinct stacks, merged by label within each group.

use std::mem::replace;
use std::ops::Range;

use frameperf_profile::{Id, Stack};
use frameperf_symbols::lookup::prefetch;

use super::groups::{Bucket, Depth, Group, Grouping, buckets};
use super::labels::{Label, Labels};
use super::merger::{Draft, Merger, NONE};
use super::weight::{Moments, Weight};
use crate::select::Selected;

/// How many samples, and how many drafts, have their rows fetched before they are needed.
const ENDS_AT_A_TIME: usize = 128;
const DRAFTS_AHEAD: usize = 64;

/// One label, reached by one path from an outermost frame.
#[derive(Debug, Clone, Copy)]
pub struct Node {
    pub label: Id<Label>,
    parent: u32,
    /// How many nodes its subtree has, itself included.
    size: u32,
    /// The weight of all nodes before it. Differences give a node's own and its subtree's.
    samples_before: u32,
    events_before: u64,
}

impl Node {
    pub fn parent(&self) -> Option<usize> {
        (self.parent != NONE).then_some(self.parent as usize)
    }

    pub fn has_children(&self) -> bool {
        self.size > 1
    }
}

/// A forest in depth-first order: a node's subtree follows it directly, so a walk is a scan.
#[derive(Debug, Default)]
pub struct CallTree {
    pub nodes: Vec<Node>,
    pub groups: Vec<Group>,
    pub total: Weight,
    /// The sum over all nodes before each. Empty unless moments were asked for.
    moments_before: Vec<Moments>,
}

impl CallTree {
    /// Takes samples by their index. They must be of one event, or the sums mean nothing.
    /// Also sums [`Moments`], if the samples come with their excess. Either all do or none.
    pub fn with_moments(
        selected: &Selected,
        samples: impl Iterator<Item = (usize, Option<f64>)>,
        labels: &Labels,
        grouping: Grouping,
        depth: Depth,
    ) -> Self {
        let buckets = buckets(selected, samples, grouping);
        Self::grow(selected, buckets, labels, depth, None)
    }

    /// Of whole stacks, with the node at which each sample's ends, at the sample's index.
    pub fn with_ends(
        selected: &Selected,
        samples: impl Iterator<Item = usize>,
        labels: &Labels,
        grouping: Grouping,
    ) -> (Self, Vec<u32>) {
        let buckets = buckets(selected, samples.map(|sample| (sample, None)), grouping);
        let mut ends = vec![0; selected.rows().len()];
        let tree = Self::grow(selected, buckets, labels, Depth::Whole, Some(&mut ends));
        (tree, ends)
    }

    pub(super) fn grow(
        selected: &Selected,
        buckets: Vec<Bucket>,
        labels: &Labels,
        depth: Depth,
        mut ends: Option<&mut [u32]>,
    ) -> Self {
        let mut merger = Merger::new(selected, labels, depth);
        let mut tree = Self::default();
        for bucket in buckets {
            let (start, before) = (tree.nodes.len(), tree.total);
            merger.merge(&bucket.samples);
            let places = place(&mut merger.nodes, &mut tree.nodes);
            tree.add_weights(selected, &bucket, start, |stack| {
                places[merger.node_of(stack)]
            });
            if let Some(ends) = &mut ends {
                for sample in bucket.samples.iter().map(|&it| it as usize) {
                    ends[sample] = places[merger.node_of(selected.sample(sample).stack)];
                }
            }
            let mut total = tree.total;
            total -= before;
            tree.groups.push(Group {
                total,
                nodes: start..tree.nodes.len(),
                ..bucket.group
            });
        }
        tree
    }

    pub fn has_moments(&self) -> bool {
        !self.moments_before.is_empty()
    }

    /// The samples that end at a node.
    #[inline]
    pub fn own(&self, node: usize) -> Weight {
        self.weigh(node..node + 1)
    }

    /// The samples that end at a node or below it.
    #[inline]
    pub fn subtree(&self, node: usize) -> Weight {
        self.weigh(node..node + self.nodes[node].size as usize)
    }

    #[inline]
    fn weigh(&self, nodes: Range<usize>) -> Weight {
        let before = |index: usize| {
            self.nodes.get(index).map_or(self.total, |node| Weight {
                events: node.events_before,
                samples: node.samples_before.into(),
                moments: self.moments_before.get(index).copied().unwrap_or_default(),
            })
        };
        let mut weight = before(nodes.end);
        weight -= before(nodes.start);
        weight
    }

    /// A group's outermost frames.
    pub fn roots(&self, group: &Group) -> impl Iterator<Item = usize> + '_ {
        self.siblings(group.nodes.clone())
    }

    pub fn children(&self, node: usize) -> impl Iterator<Item = usize> + '_ {
        self.siblings(node + 1..node + self.nodes[node].size as usize)
    }

    fn siblings(&self, span: Range<usize>) -> impl Iterator<Item = usize> + '_ {
        let within = move |node: usize| (node < span.end).then_some(node);
        std::iter::successors(within(span.start), move |&node| {
            within(node + self.nodes[node].size as usize)
        })
    }

    /// Weighs the last group, whose nodes begin at `start`.
    fn add_weights(
        &mut self,
        selected: &Selected,
        bucket: &Bucket,
        start: usize,
        node_of: impl Fn(Id<Stack>) -> u32,
    ) {
        // Each node first holds its own weight, and then the sum of those before it.
        if !bucket.excesses.is_empty() {
            self.moments_before
                .resize(self.nodes.len(), Moments::default());
        }
        let mut excesses = bucket.excesses.iter();
        let mut ends = Vec::with_capacity(ENDS_AT_A_TIME);
        for batch in bucket.samples.chunks(ENDS_AT_A_TIME) {
            let samples = batch.iter().map(|&it| selected.sample(it as usize));
            ends.extend(samples.map(|it| (node_of(it.stack) as usize, it.weight)));
            ends.iter()
                .for_each(|&(node, _)| prefetch(&self.nodes, node));
            for (node, events) in ends.drain(..) {
                if let Some(&excess) = excesses.next() {
                    self.moments_before[node] += Moments::of_sample(events, excess);
                }
                let node = &mut self.nodes[node];
                node.samples_before += 1;
                node.events_before = node.events_before.saturating_add(events);
            }
        }
        let mut total = self.total;
        for (index, node) in self.nodes.iter_mut().enumerate().skip(start) {
            let before = total;
            let moments = self.moments_before.get_mut(index);
            total += Weight {
                events: replace(&mut node.events_before, before.events),
                samples: replace(&mut node.samples_before, before.samples as u32).into(),
                moments: moments.map_or(Moments::default(), |own| replace(own, before.moments)),
            };
        }
        self.total = total;
    }
}

/// Appends the drafts in depth-first order, and returns the place of each.
fn place(drafts: &mut [Draft], ordered: &mut Vec<Node>) -> Vec<u32> {
    // Backwards, a subtree is complete when its root is reached, and goes before its later
    // siblings. So this first holds how far from its parent's end each one starts.
    let mut places = vec![0; drafts.len()];
    let mut in_roots = 0;
    for index in (0..drafts.len()).rev() {
        if let Some(soon) = drafts.get(index.wrapping_sub(DRAFTS_AHEAD)) {
            prefetch(drafts, soon.parent as usize);
        }
        let Draft { parent, size, .. } = drafts[index];
        let filled = drafts.get_mut(parent as usize).map(|it| &mut it.size);
        places[index] = match filled {
            Some(filled) => {
                *filled += size;
                *filled - 1
            }
            None => {
                in_roots += size;
                in_roots
            }
        };
    }

    let end = ordered.len() + drafts.len();
    for (index, draft) in drafts.iter().enumerate() {
        if let Some(soon) = drafts.get(index + DRAFTS_AHEAD) {
            prefetch(drafts, soon.parent as usize);
            prefetch(&places, soon.parent as usize);
        }
        let parent = draft.parent as usize;
        let parent_end = drafts.get(parent).map(|it| places[parent] + it.size);
        places[index] = parent_end.unwrap_or(end as u32) - places[index];
    }

    let blank = Node {
        label: Id::new(0),
        parent: NONE,
        size: 0,
        samples_before: 0,
        events_before: 0,
    };
    ordered.resize(end, blank);
    for (index, draft) in drafts.iter().enumerate() {
        if let Some(soon) = drafts.get(index + DRAFTS_AHEAD) {
            prefetch(&places, soon.parent as usize);
            prefetch(ordered, places[index + DRAFTS_AHEAD] as usize);
        }
        ordered[places[index] as usize] = Node {
            label: draft.label,
            parent: places.get(draft.parent as usize).copied().unwrap_or(NONE),
            size: draft.size,
            ..blank
        };
    }
    places
}
