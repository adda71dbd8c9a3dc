//! What dex files told of the interpreted locations, on its way from the resolver.

use frameperf_profile::{Address, CompiledSource, Function, Id, Location};
use frameperf_symbols::DexPosition;
use rustc_hash::FxHashMap;

use crate::options::LoadOptions;

#[derive(Default)]
pub struct Positions {
    /// Whether locations are to get source lines.
    pub wants_lines: bool,
    pub listings_of: Option<String>,
    /// What a source file is checked against. A dex file has no checksum of it, only an age.
    pub compiled: CompiledSource,
    /// Not by location, since the resolver numbers those anew.
    by_place: FxHashMap<(Id<Function>, Address), DexPosition>,
}

impl Positions {
    pub fn new(options: &LoadOptions) -> Self {
        Self {
            wants_lines: options.source_lines || options.listings_of.is_some(),
            listings_of: options.listings_of.clone(),
            ..Self::default()
        }
    }

    pub fn insert(&mut self, location: &Location, position: DexPosition) {
        (self.by_place).insert((location.function, location.address), position);
    }

    pub fn get(&self, location: &Location) -> Option<&DexPosition> {
        self.by_place.get(&(location.function, location.address))
    }

    pub fn is_empty(&self) -> bool {
        self.by_place.is_empty()
    }

    /// Each with the function as it was recorded.
    pub fn iter(&self) -> impl Iterator<Item = (Id<Function>, &DexPosition)> {
        self.by_place.iter().map(|(place, it)| (place.0, it))
    }
}
