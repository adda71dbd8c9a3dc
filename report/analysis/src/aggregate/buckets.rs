//! Sorts samples into their groups.

use frameperf_profile::{Id, Thread};
use rustc_hash::FxHashMap;

use super::shape::{Group, Grouping};
use super::weight::Weight;
use crate::select::Selected;

pub(super) struct Bucket {
    thread: Id<Thread>,
    cpu: u16,
    /// By index, since a copy of each would cost half as much as the profile.
    pub samples: Vec<u32>,
    pub excesses: Vec<f64>,
}

impl Bucket {
    pub fn empty_group(&self) -> Group {
        Group {
            thread: self.thread,
            cpu: self.cpu,
            total: Weight::default(),
            nodes: 0..0,
        }
    }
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

    let mut buckets = Vec::new();
    let mut places = FxHashMap::default();
    for (index, excess) in samples {
        let sample = selected.sample(index);
        let thread = thread_class[sample.thread.index()];
        let cpu = if grouping.cpu { sample.cpu } else { 0 };
        let place = *places.entry((thread, cpu)).or_insert_with(|| {
            buckets.push(Bucket {
                thread: sample.thread,
                cpu,
                samples: Vec::new(),
                excesses: Vec::new(),
            });
            buckets.len() - 1
        });
        buckets[place].samples.push(index as u32);
        buckets[place].excesses.extend(excess);
    }
    buckets
}
