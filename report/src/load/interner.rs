//! Turns a sample's addresses into a stack.
//!
//! Consecutive samples of a thread mostly share their outer frames, so only the part that differs
//! from the thread's previous chain is resolved and interned.

use frameperf_unwind::AddressSpace;

use super::chain::Addresses;
use super::grower::Grower;
use super::images::ImageId;
use super::regions::Key;
use super::resolve::{Frames, Resolver};
use crate::profile::{Id, Location, Stack, Table, Thread};

/// The mappings that a sample's addresses belong to.
#[derive(Clone, Copy)]
pub struct Spaces<'a> {
    pub kernel: &'a AddressSpace<ImageId>,
    pub user: &'a AddressSpace<ImageId>,
}

/// The process's part of a thread's previous chain, root first.
#[derive(Default)]
struct Previous {
    generation: u64,
    addresses: Vec<u64>,
    /// How many locations there are from the root to the end of each address.
    depths: Vec<u32>,
}

impl Previous {
    fn shared_with(&self, leaf_first: &[u64]) -> usize {
        let pairs = self.addresses.iter().zip(leaf_first.iter().rev());
        pairs.take_while(|(old, new)| old == new).count()
    }

    fn truncate(&mut self, len: usize) {
        self.addresses.truncate(len);
        self.depths.truncate(len);
    }
}

#[derive(Default)]
pub struct Interner {
    grower: Grower,
    /// By thread row.
    previous: Vec<Previous>,
    /// Of the chain at hand, leaf first.
    keys: Vec<Option<Key>>,
    frames: Vec<Frames>,
    /// The same, root first.
    locations: Vec<Id<Location>>,
}

impl Interner {
    /// Returns whether the chain was cut at a caller that lay in no mapping.
    pub fn intern(
        &mut self,
        resolver: &mut Resolver,
        spaces: Spaces,
        sample: usize,
        thread: Id<Thread>,
        chain: &mut Addresses,
    ) -> bool {
        if self.previous.len() <= thread.index() {
            self.previous
                .resize_with(thread.index() + 1, Previous::default);
        }
        let previous = &mut self.previous[thread.index()];
        if previous.generation != spaces.user.generation() {
            previous.generation = spaces.user.generation();
            previous.truncate(0);
        }

        let mut shared = previous.shared_with(chain.user_part());
        let mut is_broken = false;
        let mut is_leaf_mapped = true;
        let in_kernel = chain.in_kernel;
        let space = |index| {
            if index < in_kernel {
                spaces.kernel
            } else {
                spaces.user
            }
        };
        let unshared = chain.all[..chain.all.len() - shared].iter().enumerate();
        self.keys.clear();
        (self.keys)
            .extend(unshared.map(|(index, &address)| resolver.prepare(space(index), address)));
        self.frames.clear();
        for (index, key) in self.keys.iter().enumerate() {
            let address = chain.all[index];
            let is_kernel = index < in_kernel;
            match key.and_then(|key| resolver.resolve(space(index), address, key)) {
                Some(frames) => self.frames.push(frames),
                // The kernel also runs generated code, and its chain is sound beyond that.
                None if index == 0 || (is_kernel && address != 0) => {
                    is_leaf_mapped = false;
                    self.frames.push(resolver.unmapped(address));
                }
                None => {
                    is_broken = true;
                    chain.truncate(index);
                    shared = previous.shared_with(chain.user_part());
                    break;
                }
            }
        }

        previous.truncate(shared);
        let kept = previous.depths.last().map_or(0, |&depth| depth as usize);
        let new = chain.all.len() - shared;
        self.locations.clear();
        let depths = self.frames[..new].iter().rev().map(|frames| {
            self.locations.extend(frames.iter());
            (kept + self.locations.len()) as u32
        });
        previous.depths.extend(depths);
        // An unmapped address must not come back as a later chain's caller.
        let lasting = chain.in_kernel.max(usize::from(!is_leaf_mapped)).min(new);
        previous
            .addresses
            .extend(chain.all[lasting..new].iter().rev());
        previous.depths.truncate(previous.addresses.len());
        self.grower.add(sample, thread, kept, &self.locations);
        is_broken
    }

    /// The tree, and the stack of each sample.
    pub fn finish(self) -> (Table<Stack>, Vec<Id<Stack>>) {
        self.grower.finish()
    }
}
