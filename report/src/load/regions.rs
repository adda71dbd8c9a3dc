//! Gives a running address a short key, which is the same in every process that maps that code.

use frameperf_unwind::{AddressSpace, Mapping};
use rustc_hash::FxHashMap;

use super::images::{ImageId, Images};

const SLOTS: usize = 1 << 10;
/// Addresses that differ only in this many low bits share a slot.
const GRAIN_BITS: u32 = 18;
/// A longer mapping is several regions.
const REGION_SIZE: u64 = 1 << 32;

/// The number of a region, and a place in it.
pub type Key = [u32; 2];

/// Where a region lies in the address spaces of one generation.
#[derive(Default, Clone, Copy)]
struct Placement {
    generation: u64,
    start: u64,
    len: u64,
    region: u32,
}

/// All that decides what the addresses in a part of a mapping mean.
#[derive(PartialEq, Eq, Hash)]
struct Region {
    image: ImageId,
    file_offset: u64,
    start_in_mapping: u64,
    /// Of the mapping, if the image's symbols count running addresses.
    running_start: Option<u64>,
}

pub struct Regions {
    /// A newcomer takes over its slot.
    recent: Box<[Placement; SLOTS]>,
    numbers: FxHashMap<Region, u32>,
}

impl Default for Regions {
    fn default() -> Self {
        Self {
            recent: Box::new([Placement::default(); SLOTS]),
            numbers: FxHashMap::default(),
        }
    }
}

impl Regions {
    /// `None` if the address lies in no mapping.
    #[inline]
    pub fn key(
        &mut self,
        space: &AddressSpace<ImageId>,
        images: &Images,
        address: u64,
    ) -> Option<Key> {
        let generation = space.generation();
        let slot = (address >> GRAIN_BITS).wrapping_add(generation.wrapping_mul(633));
        let slot = slot as usize % SLOTS;
        let mut placement = self.recent[slot];
        if placement.generation != generation
            || address.wrapping_sub(placement.start) >= placement.len
        {
            placement = self.place(generation, space.find(address)?, images, address);
            self.recent[slot] = placement;
        }
        Some([placement.region, (address - placement.start) as u32])
    }

    #[cold]
    fn place(
        &mut self,
        generation: u64,
        mapping: &Mapping<ImageId>,
        images: &Images,
        address: u64,
    ) -> Placement {
        let start = address - (address - mapping.start) % REGION_SIZE;
        let is_absolute = images.get(mapping.value).counts_running_addresses();
        let region = Region {
            image: mapping.value,
            file_offset: mapping.file_offset,
            start_in_mapping: start - mapping.start,
            running_start: is_absolute.then_some(mapping.start),
        };
        let new = self.numbers.len() as u32;
        Placement {
            generation,
            start,
            len: REGION_SIZE.min(mapping.end - start),
            region: *self.numbers.entry(region).or_insert(new),
        }
    }
}
