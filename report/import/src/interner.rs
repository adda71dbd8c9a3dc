//! Turns a sample's addresses into a stack.
//!
//! Consecutive samples of a thread mostly share their outer frames, so only the part that differs
//! from the thread's previous chain is interned.

use frameperf_profile::{Id, Thread};
use frameperf_symbols::art::is_runtime;
use frameperf_unwind::AddressSpace;

use crate::chain::Addresses;
use crate::grower::{Grower, Grown};
use crate::images::{ImageId, Images};
use crate::regions::{Key, Regions};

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
}

impl Previous {
    fn shared_with(&self, leaf_first: &[u64]) -> usize {
        let pairs = self.addresses.iter().zip(leaf_first.iter().rev());
        pairs.take_while(|(old, new)| old == new).count()
    }
}

#[derive(Default)]
pub struct Interner {
    grower: Grower,
    regions: Regions,
    /// By thread row.
    previous: Vec<Previous>,
    /// Of the chain at hand, leaf first.
    keys: Vec<Key>,
}

impl Interner {
    /// Returns whether the chain was cut at a caller that lay in no mapping.
    pub fn intern(
        &mut self,
        images: &Images,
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
            previous.addresses.clear();
        }

        let mut shared = previous.shared_with(chain.user_part());
        let mut is_broken = false;
        let mut is_leaf_mapped = true;
        let is_in_art = |address| {
            let mapping = spaces.user.find(address);
            mapping.is_some_and(|it| is_runtime(images.get(it.value).name.as_bytes()))
        };
        self.keys.clear();
        for (index, &address) in chain.all[..chain.all.len() - shared].iter().enumerate() {
            let is_kernel = index < chain.in_kernel;
            let space = if is_kernel {
                spaces.kernel
            } else {
                spaces.user
            };
            match self.regions.key(space, images, address) {
                Some(key) => self.keys.push(key),
                // The kernel also runs generated code, and its chain is sound beyond that.
                None if index == 0 || (is_kernel && address != 0) => {
                    is_leaf_mapped = false;
                    self.keys.push(self.regions.unmapped(address));
                }
                // A dex pc is data, so the callers beyond it are as sound as any.
                None if chain.is_unwound && is_in_art(chain.all[index - 1]) => {
                    self.keys.push(self.regions.unmapped(address));
                }
                None => {
                    is_broken = true;
                    break;
                }
            }
        }
        if is_broken {
            chain.truncate(self.keys.len());
            shared = previous.shared_with(chain.user_part());
        }

        let new = chain.all.len() - shared;
        // An unmapped address must not come back as a later chain's caller.
        let lasting = chain.in_kernel.max(usize::from(!is_leaf_mapped)).min(new);
        previous.addresses.truncate(shared);
        (previous.addresses).extend(chain.all[lasting..new].iter().rev());
        let added = self.keys[..new].iter().rev().copied();
        self.grower.add(sample, thread, shared, added);
        is_broken
    }

    pub fn finish(self) -> (Grown, Regions) {
        (self.grower.finish(), self.regions)
    }
}
