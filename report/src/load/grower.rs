//! Grows the prefix tree of stacks on a second thread, while the first reads on and resolves.
//!
//! Chains go over in batches and are taken in order, so the ids are those that one thread would give.

use std::panic::resume_unwind;
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};

use super::stacks::StackTree;
use crate::profile::{Id, Location, Stack, Table, Thread};

/// In chains and locations. A recording with fewer starts no thread.
const BATCH_SIZE: usize = 1 << 14;
const MOST_BATCHES_WAITING: usize = 32;

/// A sample's locations, told as a change to those of its thread's previous sample.
struct Change {
    sample: u32,
    thread: Id<Thread>,
    /// How many outer locations stay, and how many of the batch's follow them.
    kept: u32,
    added: u32,
}

#[derive(Default)]
struct Batch {
    changes: Vec<Change>,
    locations: Vec<Id<Location>>,
}

#[derive(Default)]
struct Growth {
    tree: StackTree,
    /// By thread row: the stack that ends at each location of its previous sample.
    paths: Vec<Vec<Id<Stack>>>,
    by_sample: Vec<Id<Stack>>,
}

impl Growth {
    fn take(&mut self, batch: &Batch) {
        let mut rest = &batch.locations[..];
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
    /// The sample has the outer `kept` locations of its thread's previous one, and then `added`.
    #[inline]
    pub fn add(&mut self, sample: usize, thread: Id<Thread>, kept: usize, added: &[Id<Location>]) {
        self.batch.changes.push(Change {
            sample: sample as u32,
            thread,
            kept: kept as u32,
            added: added.len() as u32,
        });
        self.batch.locations.extend_from_slice(added);
        if self.batch.changes.len() + self.batch.locations.len() >= BATCH_SIZE {
            if self.worker.is_none() && self.growth.by_sample.is_empty() {
                self.worker = start_worker();
            }
            self.hand_over();
        }
    }

    /// The tree, and the stack of each sample.
    pub fn finish(mut self) -> (Table<Stack>, Vec<Id<Stack>>) {
        self.hand_over();
        if let Some((batches, worker)) = self.worker {
            drop(batches);
            self.growth = worker.join().unwrap_or_else(|panic| resume_unwind(panic));
        }
        (self.growth.tree.finish(), self.growth.by_sample)
    }

    fn hand_over(&mut self) {
        let empty = Batch {
            changes: Vec::with_capacity(self.batch.changes.len()),
            locations: Vec::with_capacity(BATCH_SIZE),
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
    use super::*;

    #[test]
    fn gives_the_stacks_that_whole_chains_give_on_one_thread() {
        let mut state = 1_u64;
        let mut below = |limit: usize| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
            (state >> 33) as usize % limit
        };
        for samples in [10, 2 * BATCH_SIZE] {
            let (mut grower, mut tree) = (Grower::default(), StackTree::default());
            let mut chains = vec![Vec::new(); 3];
            let mut expected = vec![Id::new(0); samples];
            // A chain that waited to be joined comes after later ones.
            for sample in (0..samples).map(|sample| sample ^ 1) {
                let thread = below(chains.len());
                let chain = &mut chains[thread];
                let kept = below(chain.len() + 1);
                chain.truncate(kept);
                chain.extend((0..below(6) + usize::from(kept == 0)).map(|_| Id::new(below(4))));
                grower.add(sample, Id::new(thread), kept, &chain[kept..]);
                let whole = (chain.iter()).fold(None, |stack, &it| Some(tree.child(stack, it)));
                expected[sample] = whole.unwrap();
            }
            assert_eq!(grower.worker.is_some(), samples > BATCH_SIZE);
            let (stacks, by_sample) = grower.finish();
            assert_eq!(by_sample, expected);
            assert!(stacks.iter().eq(tree.finish().iter()));
        }
    }
}
