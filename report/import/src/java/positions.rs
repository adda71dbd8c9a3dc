//! What dex files told of the locations in Java methods, on its way from the resolver.

use frameperf_profile::{Address, CompiledSource, Function, Id, Location};
use frameperf_symbols::DexPosition;
use frameperf_symbols::stack_maps::DexSpan;
use rustc_hash::FxHashMap;

use crate::options::LoadOptions;

/// What is missing to place an address in compiled code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lack {
    Bytecode,
    OatFile,
    /// The recorder's, of a JIT-compiled method.
    Copy,
    KnownVersion,
    Fit,
    NearStackMap,
}

/// The method itself first, and then those that ART inlined there.
type Spans = Result<Vec<DexSpan>, Lack>;

#[derive(Default)]
pub struct Positions {
    /// Whether locations are to get source lines.
    pub wants_lines: bool,
    /// Whether the methods that ART inlined are to get frames.
    pub wants_inlined: bool,
    pub listings_of: Option<String>,
    /// What a source file is checked against. A dex file has no checksum of it, only an age.
    pub compiled: CompiledSource,
    /// Not by location, since the resolver numbers those anew.
    by_place: FxHashMap<(Id<Function>, Address), Spans>,
}

impl Positions {
    pub fn new(options: &LoadOptions) -> Self {
        Self {
            wants_lines: options.source_lines || options.listings_of.is_some(),
            wants_inlined: options.expand_inlines || !options.mapping_files.is_empty(),
            listings_of: options.listings_of.clone(),
            ..Self::default()
        }
    }

    pub fn insert(&mut self, location: &Location, position: DexPosition) {
        let span = DexSpan {
            method: Vec::new(),
            stretches: vec![vec![(position.pc, position.line)]],
            position,
        };
        (self.by_place).insert((location.function, location.address), Ok(vec![span]));
    }

    pub fn insert_compiled(&mut self, location: &Location, spans: Spans) {
        let known = self.by_place.entry((location.function, location.address));
        // The JIT may compile a method again, to the same place.
        known
            .and_modify(|it| {
                if *it != spans {
                    *it = Err(Lack::Fit);
                }
            })
            .or_insert(spans);
    }

    pub fn get(&self, location: &Location) -> Option<&Spans> {
        self.by_place.get(&(location.function, location.address))
    }

    pub fn is_empty(&self) -> bool {
        self.by_place.is_empty()
    }

    /// Each with the function as it was recorded.
    pub fn iter(&self) -> impl Iterator<Item = (Id<Function>, &DexPosition)> {
        let places = self.by_place.iter();
        places.filter_map(|(place, it)| Some((place.0, &it.as_ref().ok()?.first()?.position)))
    }
}
