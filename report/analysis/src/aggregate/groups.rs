//! Sorts samples into the groups of a tree or a table.

use std::ops::Range;

use frameperf_profile::{Id, NumberedMap, Thread};
use rustc_hash::FxHashMap;

use super::weight::Weight;
use crate::select::Selected;

/// What keeps samples apart besides their stacks. With nothing set, all are one group.
#[derive(Debug, Default, Clone, Copy)]
pub struct Grouping {
    pub name: bool,
    pub pid: bool,
    pub tid: bool,
    pub cpu: bool,
}

/// How much of each stack goes into a tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    LeafOnly,
    Whole,
}

/// Samples that agree in all that a [`Grouping`] asks.
#[derive(Debug, Clone)]
pub struct Group {
    /// The thread and the CPU of one of them, which speak for all as far as the grouping goes.
    pub thread: Id<Thread>,
    pub cpu: u16,
    pub total: Weight,
    /// Its part of [`CallTree::nodes`].
    pub nodes: Range<usize>,
}

/// A group that has no weight and no nodes yet, and its samples.
pub(super) struct Bucket {
    pub group: Group,
    /// By index, since a copy of each would cost half as much as the profile.
    pub samples: Vec<u32>,
    pub excesses: Vec<f64>,
}

pub(super) fn buckets(
    selected: &Selected,
    samples: impl Iterator<Item = (usize, Option<f64>)>,
    grouping: Grouping,
) -> Vec<Bucket> {
    let mut by_key = FxHashMap::default();
    let mut thread_class = Vec::with_capacity(selected.profile.threads.len());
    for (id, thread) in selected.profile.threads.iter() {
        let key = (
            grouping.name.then_some(&thread.name),
            grouping.pid.then_some(thread.pid),
            grouping.tid.then_some(thread.tid),
        );
        thread_class.push(*by_key.entry(key).or_insert(id));
    }

    let mut buckets = NumberedMap::default();
    for (index, excess) in samples {
        let sample = selected.sample(index);
        let thread = thread_class[sample.thread.index()];
        let cpu = if grouping.cpu { sample.cpu } else { 0 };
        let bucket = buckets.entry((thread, cpu)).or_insert_with(|| Bucket {
            group: Group {
                thread: sample.thread,
                cpu,
                total: Weight::default(),
                nodes: 0..0,
            },
            samples: Vec::new(),
            excesses: Vec::new(),
        });
        bucket.samples.push(index as u32);
        bucket.excesses.extend(excess);
    }
    buckets.into_values().collect()
}
