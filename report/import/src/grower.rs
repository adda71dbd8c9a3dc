//! Numbers the distinct addresses and grows the prefix tree of stacks on a second thread, while the
//! first reads on.
//!
//! Chains go over in batches and are taken in order, so the ids are those that one thread would give.

use std::panic::resume_unwind;
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};

use frameperf_profile::{Id, Location, Stack, Table, Thread};
use frameperf_symbols::lookup::PairMap;

use crate::regions::Key;
use crate::stacks::StackTree;

/// In chains and addresses. A recording with fewer starts no thread.
const BATCH_SIZE: usize = 1 << 14;
const MOST_BATCHES_WAITING: usize = 32;
/// How many look-ups wait for memory together.
const KEYS_AHEAD: usize = 24;

/// Stacks whose locations are still nameless: each is an index of `keys`.
pub struct Grown {
    pub stacks: Table<Stack>,
    pub by_sample: Vec<Id<Stack>>,
    pub keys: Vec<Key>,
}

/// A sample's addresses, told as a change to those of its thread's previous sample.
struct Change {
    sample: u32,
    thread: Id<Thread>,
    /// How many outer addresses stay, and how many of the batch's follow them.
    kept: u32,
    added: u32,
}

#[derive(Default)]
struct Batch {
    changes: Vec<Change>,
    keys: Vec<Key>,
}

#[derive(Default)]
struct Growth {
    keys: Vec<Key>,
    numbers: PairMap,
    tree: StackTree,
    /// By thread row: the stack that ends at each location of its previous sample.
    paths: Vec<Vec<Id<Stack>>>,
    by_sample: Vec<Id<Stack>>,
}

impl Growth {
    fn number(&mut self, keys: &[Key]) -> Vec<Id<Location>> {
        let number = |(index, &key)| {
            if let Some(&soon) = keys.get(index + KEYS_AHEAD) {
                self.numbers.prefetch(soon);
            }
            let number = self.numbers.get_or_insert(key, self.keys.len() as u32) as usize;
            if number == self.keys.len() {
                self.keys.push(key);
            }
            Id::new(number)
        };
        keys.iter().enumerate().map(number).collect()
    }

    fn take(&mut self, batch: &Batch) {
        let mut rest = &self.number(&batch.keys)[..];
        for change in &batch.changes {
            let added;
            (added, rest) = rest.split_at(change.added as usize);
            let (thread, sample) = (change.thread.index(), change.sample as usize);
            if self.paths.len() <= thread {
                self.paths.resize_with(thread + 1, Vec::new);
            }
            let path = &mut self.paths[thread];
            path.truncate(change.kept as usize);
            let mut stack = path.last().copied();
            path.extend(added.iter().map(|&location| {
                let child = self.tree.child(stack, location);
                *stack.insert(child)
            }));
            if self.by_sample.len() <= sample {
                self.by_sample.resize(sample + 1, Id::new(0));
            }
            self.by_sample[sample] = stack.expect("a chain holds its sample's address");
        }
    }
}

#[derive(Default)]
pub struct Grower {
    batch: Batch,
    /// Only used if there is no worker: in a small recording, or where no thread can be started.
    growth: Growth,
    worker: Option<(SyncSender<Batch>, JoinHandle<Growth>)>,
}

impl Grower {
    /// The sample has the outer `kept` addresses of its thread's previous one, and then `added`.
    #[inline]
    pub fn add(
        &mut self,
        sample: usize,
        thread: Id<Thread>,
        kept: usize,
        added: impl ExactSizeIterator<Item = Key>,
    ) {
        self.batch.changes.push(Change {
            sample: sample as u32,
            thread,
            kept: kept as u32,
            added: added.len() as u32,
        });
        self.batch.keys.extend(added);
        if self.batch.changes.len() + self.batch.keys.len() >= BATCH_SIZE {
            if self.worker.is_none() && self.growth.by_sample.is_empty() {
                self.worker = start_worker();
            }
            self.hand_over();
        }
    }

    pub fn finish(mut self) -> Grown {
        self.hand_over();
        if let Some((batches, worker)) = self.worker {
            drop(batches);
            self.growth = worker.join().unwrap_or_else(|panic| resume_unwind(panic));
        }
        Grown {
            stacks: self.growth.tree.finish(),
            by_sample: self.growth.by_sample,
            keys: self.growth.keys,
        }
    }

    fn hand_over(&mut self) {
        let empty = Batch {
            changes: Vec::with_capacity(self.batch.changes.len()),
            keys: Vec::with_capacity(BATCH_SIZE + BATCH_SIZE / 8),
        };
        let batch = std::mem::replace(&mut self.batch, empty);
        match &self.worker {
            // Only a panic ends the worker early, and `finish` passes that on.
            Some((batches, _)) => drop(batches.send(batch)),
            None => self.growth.take(&batch),
        }
    }
}

fn start_worker() -> Option<(SyncSender<Batch>, JoinHandle<Growth>)> {
    let (sender, batches) = mpsc::sync_channel(MOST_BATCHES_WAITING);
    let worker = thread::Builder::new().spawn(move || {
        let mut growth = Growth::default();
        batches.iter().for_each(|batch| growth.take(&batch));
        growth
    });
    Some((sender, worker.ok()?))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn keeps_every_chain_and_stores_nothing_twice() {
        let mut state = 1_u64;
        let mut below = |limit: usize| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
            (state >> 33) as usize % limit
        };
        for samples in [10, 2 * BATCH_SIZE] {
            let mut grower = Grower::default();
            let mut chains = vec![Vec::new(); 3];
            let mut expected = vec![Vec::new(); samples];
            // A chain that waited to be joined comes after later ones.
            for sample in (0..samples).map(|sample| sample ^ 1) {
                let thread = below(chains.len());
                let chain = &mut chains[thread];
                let kept = below(chain.len() + 1);
                chain.truncate(kept);
                chain.extend((0..below(6) + usize::from(kept == 0)).map(|_| [7, below(4) as u32]));
                grower.add(sample, Id::new(thread), kept, chain[kept..].iter().copied());
                expected[sample] = chain.iter().rev().copied().collect();
            }
            assert_eq!(grower.worker.is_some(), samples > BATCH_SIZE);
            let Grown {
                stacks,
                by_sample,
                keys,
            } = grower.finish();
            let chain_of = |&leaf: &Id<Stack>| -> Vec<Key> {
                let path = std::iter::successors(Some(leaf), |&it| stacks[it].parent);
                path.map(|it| keys[stacks[it].location.index()]).collect()
            };
            assert!(by_sample.iter().map(chain_of).eq(expected));
            let distinct: HashSet<_> = stacks.iter().map(|(_, stack)| stack).collect();
            assert_eq!((distinct.len(), keys.len()), (stacks.len(), 4));
        }
    }
}
