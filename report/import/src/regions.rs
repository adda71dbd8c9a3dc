//! Gives a running address a short key, which is the same in every process that maps that code.

use frameperf_profile::NumberedMap;
use frameperf_unwind::{AddressSpace, Mapping};

use crate::images::{ImageId, Images};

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
#[derive(Default, PartialEq, Eq, Hash)]
struct Region {
    /// `None` for the addresses outside all mappings.
    image: Option<ImageId>,
    file_offset: u64,
    start_in_mapping: u64,
    /// Of the mapping, if the image's symbols count running addresses.
    running_start: Option<u64>,
}

pub struct Regions {
    /// A newcomer takes over its slot.
    recent: Box<[Placement; SLOTS]>,
    /// Where each region was first met, and in which mapping.
    origins: NumberedMap<Region, (u64, Option<Mapping<ImageId>>)>,
}

impl Default for Regions {
    fn default() -> Self {
        Self {
            recent: Box::new([Placement::default(); SLOTS]),
            origins: NumberedMap::default(),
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

    /// The key of an address that lies in no mapping.
    pub fn unmapped(&mut self, address: u64) -> Key {
        let start = address - address % REGION_SIZE;
        let region = Region {
            start_in_mapping: start,
            ..Region::default()
        };
        [self.number(region, start, None), (address - start) as u32]
    }

    /// A running address that has this key, and its mapping.
    pub fn address_of(&self, [region, place]: Key) -> (u64, Option<&Mapping<ImageId>>) {
        let (start, mapping) = &self.origins[region as usize];
        (start.wrapping_add(place.into()), mapping.as_ref())
    }

    fn number(&mut self, region: Region, start: u64, mapping: Option<&Mapping<ImageId>>) -> u32 {
        let entry = self.origins.entry(region);
        let number = entry.index() as u32;
        entry.or_insert_with(|| (start, mapping.cloned()));
        number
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
            image: Some(mapping.value),
            file_offset: mapping.file_offset,
            start_in_mapping: start - mapping.start,
            running_start: is_absolute.then_some(mapping.start),
        };
        Placement {
            generation,
            start,
            len: REGION_SIZE.min(mapping.end - start),
            region: self.number(region, start, Some(mapping)),
        }
    }
}
