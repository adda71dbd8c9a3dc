//! The flames of a flame graph that are wide enough to draw.

use std::borrow::Cow;
use std::cmp::Reverse;

use frameperf_analysis::aggregate::{Branch, Direction, Explorer, Fork, Labels, Weight, threshold};
use frameperf_profile::{Function, Id, Profile};
use itertools::Itertools;

use super::calls::Calls;
use super::options::Options;
use super::tile::Tile;

/// In percent: the range of the least share that is drawn, where the file's size decides it.
const FINEST_SHARE: f64 = 0.01;
const COARSEST_SHARE: f64 = 0.5;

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
    /// Flames of up to so many events were left out for want of room.
    pub dropped: Option<u64>,
}

impl<'a> Flames<'a> {
    /// `room` is how many bytes their tiles may take, unless the options give a least share.
    pub fn new(calls: &Calls<'a>, options: &Options, room: usize) -> Self {
        let (profile, labels, tree) = (calls.profile, &calls.labels, &calls.tree);
        let direction = if options.reverse {
            Direction::Callers
        } else {
            Direction::Callees
        };
        let min_share = options.min_share.unwrap_or(FINEST_SHARE);
        let min_events = threshold(tree.total.events, min_share).max(1);
        let mut grower = Grower {
            profile,
            labels,
            explorer: Explorer::new(tree, labels, direction, min_events),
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
        let mut flames = Self {
            all: grower.flames,
            dropped: None,
        };
        if options.min_share.is_none() {
            flames.drop_narrowest(room);
        }
        flames
    }

    /// Of flames of one width the deepest go first, so none loses its parent.
    fn drop_narrowest(&mut self, room: usize) {
        let rank = |flame: &Flame| (Reverse(flame.weight.events), flame.depth);
        let always_drawn = threshold(self.total().events, COARSEST_SHARE);
        let mut size = 0;
        let mut ranked = self.all.iter().sorted_by_key(|it| rank(it));
        let first_dropped = ranked.find(|flame| {
            size += Tile::size(&flame.name);
            size > room && flame.weight.events < always_drawn
        });
        if let Some(first_dropped @ (Reverse(events), _)) = first_dropped.map(rank) {
            self.all.retain(|it| rank(it) < first_dropped);
            self.dropped = Some(events);
        }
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
