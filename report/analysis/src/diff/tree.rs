//! One call tree for all runs of both sides.

use std::ops::AddAssign;

use rustc_hash::FxHashMap;

use super::judge::Judge;
use super::sum::Sum;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub parent: Option<u32>,
    /// A root's place, and any other node's function.
    pub label: u32,
}

#[derive(Default)]
pub(super) struct Tree {
    /// Parents come before their children.
    pub nodes: Vec<Node>,
    /// For each run, the samples that end at a node. A node may be listed more than once.
    pub sums: Vec<Vec<(u32, Sum)>>,
    numbers: FxHashMap<Node, u32>,
}

impl Tree {
    /// A function that calls itself stays one node, since compilers split and unroll at will.
    pub fn node(&mut self, parent: Option<u32>, label: u32) -> u32 {
        if let Some(parent) = parent
            && self.function(parent as usize) == Some(label as usize)
        {
            return parent;
        }
        let node = Node { parent, label };
        *self.numbers.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            self.nodes.len() as u32 - 1
        })
    }

    pub fn parent(&self, node: usize) -> Option<usize> {
        self.nodes[node].parent.map(|it| it as usize)
    }

    pub fn function(&self, node: usize) -> Option<usize> {
        self.parent(node).map(|_| self.nodes[node].label as usize)
    }

    /// The place of each node.
    pub fn places(&self) -> Vec<usize> {
        let mut places: Vec<usize> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            places.push((node.parent).map_or(node.label as usize, |it| places[it as usize]));
        }
        places
    }

    /// Turns each node's own value into that of its subtree.
    pub fn with_callees<T: AddAssign + Copy>(&self, mut values: Vec<T>) -> Vec<T> {
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if let Some(parent) = node.parent {
                let value = values[index];
                values[parent as usize] += value;
            }
        }
        values
    }

    /// Each node's own mean amount, before and after.
    pub fn own_means(&self, judge: &Judge) -> Vec<[f64; 2]> {
        let mut means = vec![[0.0; 2]; self.nodes.len()];
        for (run, sums) in self.sums.iter().enumerate() {
            let (side, factor) = judge.part_of(run);
            for &(node, sum) in sums {
                means[node as usize][side] += sum.amount * factor;
            }
        }
        means
    }

    /// Adds the nodes' subtrees up in `count` groups. A group has a sum for each run in a row.
    pub fn gather(&self, count: usize, group_of: impl Fn(usize) -> Option<usize>) -> Vec<Sum> {
        let runs = self.sums.len();
        let mut groups = vec![Sum::default(); count * runs];
        for (run, sums) in self.sums.iter().enumerate() {
            let mut own = vec![Sum::default(); self.nodes.len()];
            (sums.iter()).for_each(|&(node, sum)| own[node as usize] += sum);
            for (node, sum) in self.with_callees(own).into_iter().enumerate() {
                if let Some(group) = group_of(node) {
                    groups[group * runs + run] += sum;
                }
            }
        }
        groups
    }

    /// Each node's function, unless a caller has the same: recursion must count once.
    pub fn outermost(&self, function_count: usize) -> Vec<Option<usize>> {
        let mut first_child = vec![None; self.nodes.len()];
        let mut next_sibling = vec![None; self.nodes.len()];
        let mut pending = Vec::new();
        for (node, sibling) in next_sibling.iter_mut().enumerate() {
            match self.parent(node) {
                Some(parent) => *sibling = first_child[parent].replace(node as u32),
                None => pending.push((node as u32, true)),
            }
        }
        let mut is_open = vec![false; function_count];
        let mut outermost = vec![None; self.nodes.len()];
        while let Some((number, is_entering)) = pending.pop() {
            let node = number as usize;
            if !is_entering {
                outermost[node].inspect(|&function: &usize| is_open[function] = false);
                pending.extend(next_sibling[node].map(|it| (it, true)));
                continue;
            }
            outermost[node] = self.function(node).filter(|&it| !is_open[it]);
            outermost[node].inspect(|&function| is_open[function] = true);
            pending.push((number, false));
            pending.extend(first_child[node].map(|it| (it, true)));
        }
        outermost
    }
}
