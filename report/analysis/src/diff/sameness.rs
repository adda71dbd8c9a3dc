//! Whether a function did the same work where it fell and where it rose.
//!
//! Every thread starts in `clone`, and every task in some `run`. That one thread does less under such
//! a function and another does more is no move, unless what they call is alike too.

use std::collections::BTreeMap;

use super::tree::Tree;

/// A callee with less than this share of a change may be on one side by the chance of sampling.
const SIGNIFICANT_SHARE: f64 = 0.25;

/// Some nodes where work fell, and some where it rose.
pub(super) type Ends = [Vec<usize>; 2];

pub(super) struct Sameness<'a> {
    tree: &'a Tree,
    callees: Vec<Vec<usize>>,
}

impl<'a> Sameness<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        let mut callees = vec![Vec::new(); tree.nodes.len()];
        for node in 0..tree.nodes.len() {
            tree.parent(node).inspect(|&it| callees[it].push(node));
        }
        Self { tree, callees }
    }

    /// How much of the fall and the rise went through the same calls. `changes` include callees.
    pub fn shared_work(&self, ends: Ends, changes: &[f64]) -> f64 {
        let sizes = |ends: &Ends| {
            let sum = |side: usize| ends[side].iter().map(|&it| changes[it]).sum::<f64>();
            [(-sum(0)).max(0.0), sum(1).max(0.0)]
        };
        let significant = sizes(&ends).map(|it| it * SIGNIFICANT_SHARE);
        let (mut shared, mut pending) = (0.0, vec![ends]);
        while let Some(ends) = pending.pop() {
            let mut rest = sizes(&ends);
            for callee in self.by_callee(&ends) {
                let size = sizes(&callee);
                if size[0] > significant[0] || size[1] > significant[1] {
                    rest = [rest[0] - size[0], rest[1] - size[1]];
                    pending.extend((!size.contains(&0.0)).then_some(callee));
                }
            }
            shared += rest[0].min(rest[1]).max(0.0);
        }
        shared
    }

    fn by_callee(&self, ends: &Ends) -> impl Iterator<Item = Ends> + use<> {
        let mut groups: BTreeMap<u32, Ends> = BTreeMap::new();
        for (side, nodes) in ends.iter().enumerate() {
            for &callee in nodes.iter().flat_map(|&it| &self.callees[it]) {
                groups.entry(self.tree.nodes[callee].label).or_default()[side].push(callee);
            }
        }
        groups.into_values()
    }
}
