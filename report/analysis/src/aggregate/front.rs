//! The nodes of a call tree that one branch stands for.

use super::tree::CallTree;
use super::weight::{Moments, Weight};

#[derive(Debug, Default, Clone)]
pub(super) struct Front {
    pub nodes: Vec<u32>,
    /// One for each node; or none on the way to callees, where each node's whole subtree counts.
    pub parts: Vec<Part>,
}

impl Front {
    pub fn push_whole(&mut self, node: usize) {
        self.nodes.push(node as u32);
    }

    pub fn push_part(&mut self, node: usize, weight: Weight) {
        self.nodes.push(node as u32);
        self.parts.push(Part::new(weight));
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    #[inline]
    pub fn weight(&self, index: usize, tree: &CallTree) -> Weight {
        match self.parts.get(index) {
            Some(part) => part.weight(),
            None => tree.subtree(self.nodes[index] as usize),
        }
    }
}

/// The samples of a node that belong to a branch. Packed, for there are millions.
#[derive(Debug, Clone, Copy)]
#[repr(Rust, packed(4))]
pub(super) struct Part {
    samples: u32,
    events: u64,
    event_squares: f32,
    excess: f32,
    excess_squares: f32,
}

impl Part {
    pub fn new(weight: Weight) -> Self {
        Self {
            samples: weight.samples as u32,
            events: weight.events,
            event_squares: weight.moments.event_squares as f32,
            excess: weight.moments.excess as f32,
            excess_squares: weight.moments.excess_squares as f32,
        }
    }

    pub fn weight(self) -> Weight {
        Weight {
            events: self.events,
            samples: self.samples.into(),
            moments: Moments {
                event_squares: self.event_squares.into(),
                excess: self.excess.into(),
                excess_squares: self.excess_squares.into(),
            },
        }
    }
}
