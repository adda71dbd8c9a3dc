//! The flames of a flame graph, pruned before any name is demangled.

use std::borrow::Cow;

use frameperf_analysis::Selected;
use frameperf_analysis::aggregate::{
    Branch, CallTree, Depth, Direction, Explorer, Fork, Labels, Weight, threshold,
};
use frameperf_profile::{Function, Id, Profile};

use super::options::Options;
use crate::export::function_labels;

/// What a flame stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    All,
    Thread,
    Function(Id<Function>),
    /// All that lies beyond the greatest depth.
    Deeper,
}

#[derive(Debug, Clone)]
pub struct Flame<'a> {
    pub subject: Subject,
    pub name: Cow<'a, str>,
    /// 0 for the flame of all samples.
    pub depth: usize,
    pub weight: Weight,
}

#[derive(Debug)]
pub struct Flames<'a> {
    /// Depth first from the flame of all samples, with siblings in the order of their names.
    pub all: Vec<Flame<'a>>,
}

impl<'a> Flames<'a> {
    /// The samples must be of one event. Either all have a jank excess, or none has.
    pub fn new(
        selected: &Selected<'a>,
        samples: impl Iterator<Item = (usize, Option<f64>)>,
        options: &Options,
    ) -> Self {
        let profile = selected.profile;
        let labels = function_labels(profile);
        let grouping = options.threads.grouping();
        let tree = CallTree::with_moments(selected, samples, &labels, grouping, Depth::Whole);
        let direction = if options.reverse {
            Direction::Callers
        } else {
            Direction::Callees
        };
        let min_events = threshold(tree.total.events, options.min_share).max(1);
        let mut grower = Grower {
            profile,
            labels: &labels,
            explorer: Explorer::new(&tree, &labels, direction, min_events),
            max_depth: options.max_depth,
            flames: Vec::new(),
        };
        grower.add(Subject::All, "all".into(), 0, tree.total);

        let mut groups: Vec<_> = (tree.groups.iter())
            .filter(|group| group.total.events >= min_events)
            .map(|group| (options.threads.name(&profile.threads[group.thread]), group))
            .collect();
        groups.sort_by(|a, b| a.0.cmp(&b.0));
        for (name, group) in groups {
            if let Some(name) = &name {
                grower.add(Subject::Thread, name.clone().into(), 1, group.total);
            }
            let fork = grower.explorer.open_group(group);
            grower.grow(fork, usize::from(name.is_some()));
        }
        Self { all: grower.flames }
    }

    pub fn total(&self) -> Weight {
        self.all[0].weight
    }
}

struct Grower<'p, 'a> {
    profile: &'p Profile,
    labels: &'a Labels,
    explorer: Explorer<'a>,
    max_depth: usize,
    flames: Vec<Flame<'p>>,
}

impl<'p> Grower<'p, '_> {
    fn add(&mut self, subject: Subject, name: Cow<'p, str>, depth: usize, weight: Weight) {
        self.flames.push(Flame {
            subject,
            name,
            depth,
            weight,
        });
    }

    /// Adds all that a fork leads to, on top of a flame at the depth `base`.
    fn grow(&mut self, fork: Fork, base: usize) {
        let mut pending = Vec::new();
        self.queue(fork, 1, &mut pending);
        while let Some((branch, depth)) = pending.pop() {
            let function = self.function(&branch);
            let name = self.profile.functions[function].name();
            let subject = Subject::Function(function);
            self.add(subject, name.into(), base + depth, branch.weight);
            let fork = self.explorer.open(&branch);
            if depth < self.max_depth {
                self.queue(fork, depth + 1, &mut pending);
            } else if !fork.branches.is_empty() {
                let name = "[deeper frames]".into();
                self.add(Subject::Deeper, name, base + depth + 1, fork.onward);
            }
        }
    }

    fn queue(&self, mut fork: Fork, depth: usize, pending: &mut Vec<(Branch, usize)>) {
        let functions = &self.profile.functions;
        (fork.branches).sort_by_key(|branch| functions[self.function(branch)].name());
        pending.extend(fork.branches.into_iter().rev().map(|it| (it, depth)));
    }

    fn function(&self, branch: &Branch) -> Id<Function> {
        self.profile.locations[self.labels.location(branch.label)].function
    }
}
