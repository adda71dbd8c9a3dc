//! The call tree of all the page's samples, with a root for each group of threads.
//!
//! A large profile has millions of nodes, so a node must cost about a bit. The distinct stacks are
//! listed depth first, each as how many calls it shares with the one before and how many it adds.
//! An added call is its rank among its caller's callees: mostly 0, which deflates to little.

use std::cmp::Reverse;

use frameperf_analysis::aggregate::{CallTree, Labels};
use frameperf_analysis::{Selected, is_own_code};
use frameperf_profile::{Function, Id, Location, Profile, Thread};
use rustc_hash::FxHashMap;

use super::columns::{Column, Columns};
use crate::escape::plain;
use crate::export::function_labels;
use crate::threads::Threads;

const ALL_THREADS: &str = "all threads";

/// What the page is told of each name, in the column `name-kind`.
#[derive(Clone, Copy)]
enum Kind {
    Function,
    Unresolved,
    Thread,
}

pub struct Calls {
    /// Of the functions, in order, and then of the groups of threads. A node has an index of these.
    pub names: Vec<String>,
    /// By the name of a function: whether it is the app's.
    pub is_own: Vec<bool>,
    /// By the profile's function.
    name_of: Vec<Option<u32>>,
    /// By the profile's thread.
    root_of: Vec<Option<u32>>,
    /// By the profile's sample.
    stack_of: Vec<u32>,
}

/// One node, in depth-first order.
struct Step {
    caller: Option<u32>,
    name: u32,
    /// Its index in the [`CallTree`], which has no nodes for threads.
    node: Option<usize>,
}

impl Calls {
    pub fn new(selected: &Selected, threads: Threads, columns: &mut Columns) -> Self {
        let profile = selected.profile;
        let labels = function_labels(profile);
        let (tree, mut ends) =
            CallTree::with_ends(selected, selected.indices(), &labels, threads.grouping());

        let (ids, by_label) = in_name_order(profile, &labels, &tree);
        let functions = Vec::from_iter(ids.iter().map(|&it| &profile.functions[it]));
        let is_own = Vec::from_iter(ids.iter().map(|&it| is_own_code(profile, it)));
        columns.add_values("name-own", is_own.iter().map(|&it| it.into()));
        let mut names: Vec<_> = functions.iter().map(|it| plain(it.name())).collect();
        let mut roots = FxHashMap::default();
        for group in &tree.groups {
            let name = threads.name(&profile.threads[group.thread]);
            names.push(plain(name.as_deref().unwrap_or(ALL_THREADS)));
            roots.insert(name, names.len() as u32 - 1);
        }
        let kinds = functions.iter().map(|it| match it.is_resolved {
            true => Kind::Function,
            false => Kind::Unresolved,
        });
        let kinds = kinds.chain(tree.groups.iter().map(|_| Kind::Thread));
        columns.add_values("name-kind", kinds.map(|it| it as u64));
        let libraries = functions.iter().map(|it| it.library.index() as u64);
        columns.add_values("name-library", libraries);
        let are_platforms = functions.iter().map(|it| u64::from(it.is_platforms));
        columns.add_values("name-platform", are_platforms);

        let steps = || steps(&tree, &by_label, functions.len());
        let ranks = rank_callees(steps(), names.len(), columns);
        let stack_of_node = list_stacks(&tree, steps(), &ranks, columns);
        for index in selected.indices() {
            ends[index] = stack_of_node[ends[index] as usize];
        }
        let mut name_of = vec![None; profile.functions.len()];
        for (id, location) in profile.locations.iter() {
            name_of[location.function.index()] = by_label[labels.of(id).index()];
        }
        Self {
            names,
            is_own,
            name_of,
            root_of: profile
                .threads
                .map(|it| roots.get(&threads.name(it)).copied()),
            stack_of: ends,
        }
    }

    /// `None` for a function that is in none of the page's stacks.
    pub fn name_of(&self, function: Id<Function>) -> Option<u32> {
        self.name_of[function.index()]
    }

    pub fn root_of(&self, thread: Id<Thread>) -> Option<u32> {
        self.root_of[thread.index()]
    }

    pub fn stack_of(&self, sample: usize) -> u32 {
        self.stack_of[sample]
    }
}

/// The tree's functions, and each label's place among them. The page then never compares names.
fn in_name_order(
    profile: &Profile,
    labels: &Labels,
    tree: &CallTree,
) -> (Vec<Id<Function>>, Vec<Option<u32>>) {
    let mut used: Vec<Option<Id<Location>>> = vec![None; labels.count()];
    for node in &tree.nodes {
        used[node.label.index()] = Some(labels.location(node.label));
    }
    let mut locations: Vec<_> = used.into_iter().flatten().collect();
    locations.sort_by_cached_key(|&it| profile.function_at(it).name().to_lowercase());
    let mut by_label = vec![None; labels.count()];
    for (place, &location) in locations.iter().enumerate() {
        by_label[labels.of(location).index()] = Some(place as u32);
    }
    let functions = locations
        .into_iter()
        .map(|it| profile.locations[it].function);
    (functions.collect(), by_label)
}

fn steps<'a>(
    tree: &'a CallTree,
    by_label: &'a [Option<u32>],
    functions: usize,
) -> impl Iterator<Item = Step> + 'a {
    let name = |node: usize| by_label[tree.nodes[node].label.index()].unwrap_or_default();
    let groups = tree.groups.iter().zip(functions as u32..);
    groups.flat_map(move |(group, thread)| {
        let root = Step {
            caller: None,
            name: thread,
            node: None,
        };
        let calls = group.nodes.clone().map(move |node| Step {
            caller: Some(tree.nodes[node].parent().map_or(thread, name)),
            name: name(node),
            node: Some(node),
        });
        std::iter::once(root).chain(calls)
    })
}

type Ranks = FxHashMap<(Option<u32>, u32), u32>;

/// Lists the roots and then each name's callees, the most frequent first.
fn rank_callees(steps: impl Iterator<Item = Step>, names: usize, columns: &mut Columns) -> Ranks {
    let mut uses = Ranks::default();
    for step in steps {
        *uses.entry((step.caller, step.name)).or_default() += 1;
    }
    let mut calls: Vec<_> = uses.into_iter().collect();
    calls.sort_unstable_by_key(|&((caller, name), uses)| (caller, Reverse(uses), name));
    let mut counts = vec![0; names + 1];
    let mut ranks = Ranks::default();
    for &((caller, name), _) in &calls {
        let count = &mut counts[caller.map_or(0, |it| it as usize + 1)];
        ranks.insert((caller, name), *count);
        *count += 1;
    }
    columns.add_values("callee-count", counts.into_iter().map(u64::from));
    columns.add_values("callee", calls.iter().map(|it| it.0.1.into()));
    ranks
}

/// Returns the stack that ends at each node, where one does.
fn list_stacks(
    tree: &CallTree,
    steps: impl Iterator<Item = Step>,
    ranks: &Ranks,
    columns: &mut Columns,
) -> Vec<u32> {
    let [mut shared, mut added, mut calls] = [(); 3].map(|()| Column::default());
    let mut stack_of_node = vec![0; tree.nodes.len()];
    let mut path: Vec<Option<usize>> = Vec::new();
    let (mut stacks, mut new_calls) = (0, 0);
    for step in steps {
        match step.node {
            Some(node) => while path.pop_if(|it| *it != tree.nodes[node].parent()).is_some() {},
            None => path.clear(),
        }
        path.push(step.node);
        new_calls += 1;
        calls.push(ranks[&(step.caller, step.name)].into());
        if let Some(node) = step.node.filter(|&it| !tree.own(it).is_empty()) {
            shared.push(path.len() as u64 - new_calls);
            added.push(new_calls);
            stack_of_node[node] = stacks;
            (stacks, new_calls) = (stacks + 1, 0);
        }
    }
    columns.add("stack-shared", shared);
    columns.add("stack-added", added);
    columns.add("call", calls);
    stack_of_node
}
