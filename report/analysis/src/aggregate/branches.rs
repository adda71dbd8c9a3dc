//! Opens a tree of callers or callees one level at a time.

use frameperf_profile::Id;

use super::front::{Front, Part};
use super::groups::Group;
use super::labels::{Label, Labels};
use super::rows::{Direction, Row};
use super::tree::CallTree;
use super::weight::Weight;

/// A frame in a tree of callers or callees. It may stand for many nodes of the [`CallTree`].
#[derive(Debug, Clone)]
pub struct Branch {
    pub label: Id<Label>,
    pub weight: Weight,
    front: Front,
}

/// What lies one frame beyond a branch.
#[derive(Debug, Default)]
pub struct Fork {
    /// Heaviest first, less those under the explorer's minimum.
    pub branches: Vec<Branch>,
    /// The samples that go on, pruned or not. The stacks of the others end here.
    pub onward: Weight,
}

/// Follows a [`CallTree`] in one direction.
pub struct Explorer<'a> {
    tree: &'a CallTree,
    direction: Direction,
    min_events: u64,
    // Places in the list being built. Each is checked against that list, so none needs clearing.
    label_places: Vec<u32>,
    node_places: Vec<u32>,
    /// For each node being split, the place of its branch.
    branch_places: Vec<u32>,
}

impl<'a> Explorer<'a> {
    /// Branches of fewer than `min_events` are left out.
    pub fn new(tree: &'a CallTree, labels: &Labels, direction: Direction, min_events: u64) -> Self {
        Self {
            tree,
            direction,
            min_events,
            label_places: vec![0; labels.count()],
            node_places: vec![0; tree.nodes.len()],
            branch_places: Vec::new(),
        }
    }

    /// The frames that a group's stacks start with: the outermost ones, or the sampled ones.
    pub fn open_group(&mut self, group: &Group) -> Fork {
        let tree = self.tree;
        let mut front = Front::default();
        match self.direction {
            Direction::Callees => tree.roots(group).for_each(|node| front.push_whole(node)),
            Direction::Callers => (group.nodes.clone())
                .filter(|&node| !tree.own(node).is_empty())
                .for_each(|node| front.push_part(node, tree.own(node))),
        }
        self.split(front)
    }

    /// The row must have been made for this explorer's direction.
    pub fn open_row(&mut self, row: &Row) -> Fork {
        self.step(&row.occurrences)
    }

    pub fn open(&mut self, branch: &Branch) -> Fork {
        self.step(&branch.front)
    }

    fn step(&mut self, front: &Front) -> Fork {
        let next = match self.direction {
            Direction::Callees => self.children(front),
            Direction::Callers => self.parents(front),
        };
        self.split(next)
    }

    fn children(&self, front: &Front) -> Front {
        let mut children = Front::default();
        children.nodes.reserve(front.nodes.len());
        for &node in &front.nodes {
            for child in self.tree.children(node as usize) {
                children.push_whole(child);
            }
        }
        children
    }

    /// Each distinct parent once, so that paths that meet are followed together.
    fn parents(&mut self, front: &Front) -> Front {
        let mut parents = Front {
            nodes: Vec::with_capacity(front.nodes.len()),
            parts: Vec::with_capacity(front.nodes.len()),
        };
        for (&node, part) in front.nodes.iter().zip(&front.parts) {
            let Some(parent) = self.tree.nodes[node as usize].parent() else {
                continue;
            };
            let place = self.node_places[parent] as usize;
            if parents.nodes.get(place) == Some(&(parent as u32)) {
                let mut weight = part.weight();
                weight += parents.parts[place].weight();
                parents.parts[place] = Part::new(weight);
            } else {
                self.node_places[parent] = parents.nodes.len() as u32;
                parents.nodes.push(parent as u32);
                parents.parts.push(*part);
            }
        }
        parents
    }

    /// Weighs every label first, and then gathers the nodes of only those that stay.
    fn split(&mut self, front: Front) -> Fork {
        let mut branches = self.weigh(&front);
        let onward = branches.iter().map(|branch| branch.weight).sum();

        let stays = |branch: &Branch| branch.weight.events >= self.min_events;
        if let [only] = &mut branches[..] {
            only.front = front;
        } else if branches.iter().any(stays) {
            for (index, &place) in self.branch_places.iter().enumerate() {
                let branch = &mut branches[place as usize];
                if stays(branch) {
                    branch.front.nodes.push(front.nodes[index]);
                    if let Some(&part) = front.parts.get(index) {
                        branch.front.parts.push(part);
                    }
                }
            }
        }
        branches.retain(stays);
        branches.sort_by_key(|branch| std::cmp::Reverse(branch.weight.events));
        Fork { branches, onward }
    }

    /// A branch for each label, as yet without its nodes. Fills `branch_places`.
    fn weigh(&mut self, front: &Front) -> Vec<Branch> {
        let tree = self.tree;
        let mut branches: Vec<Branch> = Vec::new();
        self.branch_places.clear();
        for (index, &node) in front.nodes.iter().enumerate() {
            let label = tree.nodes[node as usize].label;
            let place = &mut self.label_places[label.index()];
            if branches
                .get(*place as usize)
                .is_none_or(|it| it.label != label)
            {
                *place = branches.len() as u32;
                branches.push(Branch {
                    label,
                    weight: Weight::default(),
                    front: Front::default(),
                });
            }
            // Moments get a loop of their own, which most trees skip.
            let weight = front.weight(index, tree);
            let sum = &mut branches[*place as usize].weight;
            sum.events = sum.events.saturating_add(weight.events);
            sum.samples += weight.samples;
            self.branch_places.push(*place);
        }
        if tree.has_moments() {
            for (index, &place) in self.branch_places.iter().enumerate() {
                branches[place as usize].weight.moments += front.weight(index, tree).moments;
            }
        }
        branches
    }
}
