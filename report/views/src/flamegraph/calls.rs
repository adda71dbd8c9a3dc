//! All the calls of a flame graph's samples, however narrow.

use std::{io, iter, thread};

use frameperf_analysis::Selected;
use frameperf_analysis::aggregate::{CallTree, Depth, Group, Labels};
use frameperf_profile::{Id, Profile};

use super::search_index::{Call, Callee, SearchIndex};
use crate::export::function_labels;
use crate::threads::Threads;

/// Demangling recurses deeply.
const DEMANGLER_STACK_SIZE: usize = 8 << 20;

pub struct Calls<'a> {
    pub profile: &'a Profile,
    pub labels: Labels,
    pub tree: CallTree,
    threads: Threads,
}

impl<'a> Calls<'a> {
    /// The samples must be of one event. Either all have a jank excess, or none has.
    pub fn new(
        selected: &Selected<'a>,
        samples: impl Iterator<Item = (usize, Option<f64>)>,
        threads: Threads,
    ) -> Self {
        let profile = selected.profile;
        let labels = function_labels(profile);
        let functions = Vec::from_iter(profile.functions.iter().map(|(id, _)| id));
        let tree = thread::scope(|scope| {
            // The search index needs every name, and the tree keeps only one core busy. If no
            // thread starts, each name is demangled when it is first used.
            let demangler = thread::Builder::new().stack_size(DEMANGLER_STACK_SIZE);
            _ = demangler.spawn_scoped(scope, || profile.demangle_ahead(&functions));
            CallTree::with_moments(selected, samples, &labels, threads.grouping(), Depth::Whole)
        });
        Self {
            profile,
            labels,
            tree,
            threads,
        }
    }

    pub fn search_index(&self) -> io::Result<SearchIndex> {
        let (profile, groups) = (self.profile, &self.tree.groups);
        let thread_name = |group: &Group| self.threads.name(&profile.threads[group.thread]);
        let threads = Vec::from_iter(groups.iter().map(thread_name));
        let calls = || {
            let groups = groups.iter().zip(&threads);
            groups.flat_map(|(group, thread)| self.of_group(group, thread.as_deref()))
        };
        SearchIndex::new(calls, self.tree.total.events, |label| {
            let location = self.labels.location(Id::new(label));
            profile.function_at(location).name()
        })
    }

    fn of_group<'t>(
        &self,
        group: &Group,
        thread: Option<&'t str>,
    ) -> impl Iterator<Item = Call<'t>> {
        let root = Call {
            depth: 0,
            callee: Callee::Thread(thread),
            own: 0,
        };
        let mut path = Vec::new();
        let calls = group.nodes.clone().map(move |index| {
            let node = &self.tree.nodes[index];
            while path.pop_if(|it| Some(*it) != node.parent()).is_some() {}
            path.push(index);
            Call {
                depth: path.len(),
                callee: Callee::Function(node.label.index()),
                own: self.tree.own(index).events,
            }
        });
        iter::once(root).chain(calls)
    }
}
