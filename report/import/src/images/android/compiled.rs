//! Places addresses in compiled Java methods, by the stack maps in the recording or the oat file.

use std::cell::OnceCell;

use frameperf_profile::{Id, Location, Origin, Profile};
use frameperf_symbols::stack_maps::{
    ART_CODE, ART_DEX, CompiledMethod, LoadedDex, OatVersion, PlacedMethod, Unplaced,
};
use frameperf_symbols::{Catalog, Symbol, printable};
use rustc_hash::FxHashMap;

use crate::images::{Image, Images, Layout};
use crate::java::{Lack, Positions, bare_method_name};
use crate::origin;

/// By path and address. `None` where merged recordings disagree.
type Copies<'a> = FxHashMap<(&'a [u8], u64), Option<CompiledMethod<'a>>>;

/// Finds the bytecode at the locations of Java methods, interpreted or compiled.
pub struct JavaPlaces<'i, 'a> {
    images: &'i Images<'a>,
    catalog: OnceCell<Catalog>,
    copies: OnceCell<Copies<'a>>,
}

impl<'i, 'a> JavaPlaces<'i, 'a> {
    pub fn new(images: &'i Images<'a>) -> Self {
        Self {
            images,
            catalog: OnceCell::new(),
            copies: OnceCell::new(),
        }
    }

    /// The profile's locations from `first` on are those of `image`, in order of address.
    pub fn add(&self, image: Option<&Image>, profile: &Profile, first: usize, to: &mut Positions) {
        let Some(image) = image.filter(|it| self.images.asks_for_positions(it)) else {
            return;
        };
        let locations = (first..profile.locations.len()).map(|it| profile.locations[Id::new(it)]);
        let locations = locations.filter(|it| !it.is_inlined);
        let is_oat = image.layout == Layout::Elf
            && [".odex", ".oat", ".dex"]
                .iter()
                .any(|it| image.name.ends_with(it));
        let is_jit = image.origin == Origin::Jit && image.name.starts_with("[JIT ");
        if image.layout == Layout::Dex {
            for location in locations {
                if let Some(position) = self.images.dex_position(image, location.address.0) {
                    to.insert(&location, position);
                }
            }
        } else if is_oat || is_jit {
            let symbol_at = |address| {
                (image.embedded_symbol(address))
                    .or_else(|| self.images.binary_symbol(image, address))
            };
            let mut places = locations.peekable();
            while let Some(first) = places.next() {
                if let Some(symbol) = symbol_at(first.address.0) {
                    let is_inside =
                        |it: &Location| it.address.0.wrapping_sub(symbol.address) < symbol.size;
                    let rest = std::iter::from_fn(|| places.next_if(is_inside));
                    self.add_method(
                        image,
                        symbol,
                        &Vec::from_iter([first].into_iter().chain(rest)),
                        to,
                    );
                }
            }
        }
    }

    fn add_method(&self, image: &Image, symbol: Symbol, places: &[Location], to: &mut Positions) {
        let mut method = self.method(image, symbol);
        for location in places {
            let offset = location.address.0.wrapping_sub(symbol.address);
            let spans = method.as_mut().map_err(|lack| *lack);
            let spans = spans.and_then(|it| it.at(offset).ok_or(Lack::NearStackMap));
            to.insert_compiled(location, spans);
        }
    }

    fn method(&self, image: &Image, symbol: Symbol) -> Result<PlacedMethod<'_>, Lack> {
        let code = if image.origin == Origin::Jit {
            let copy = self.copies().get(&(&image.path[..], symbol.address));
            let copy = copy.and_then(Option::as_ref);
            let copy = copy.filter(|it| it.code.len() as u64 == symbol.size);
            copy.cloned().ok_or(Lack::Copy)?
        } else {
            let (binary, _) = self.images.proven_code(image).map_err(|_| Lack::OatFile)?;
            let version = OatVersion::of(binary).filter(|it| it.is_known());
            let range = symbol.address..symbol.address.saturating_add(symbol.size);
            let version = version.ok_or(Lack::KnownVersion)?;
            CompiledMethod::in_oat_file(binary, version, range).ok_or(Lack::Fit)?
        };
        let name = printable(symbol.name);
        let name = bare_method_name(&name).ok_or(Lack::Fit)?;
        PlacedMethod::new(self.catalog(), name.as_bytes(), &code).map_err(|why| match why {
            Unplaced::NoBytecode => Lack::Bytecode,
            Unplaced::Misfit => Lack::Fit,
        })
    }

    fn copies(&self) -> &Copies<'a> {
        self.copies.get_or_init(|| {
            let mut copies = FxHashMap::default();
            let attached = self.images.recording.attachments(ART_CODE);
            for method in attached.filter_map(CompiledMethod::parse) {
                let known = copies.entry((method.path, method.address));
                let known = known.or_insert_with(|| Some(method.clone()));
                known.take_if(|it| *it != method);
            }
            copies
        })
    }

    /// The app's dex files that ART had loaded, and those in which samples met the interpreter.
    fn catalog(&self) -> &Catalog {
        self.catalog.get_or_init(|| {
            let loaded = self.images.recording.attachments(ART_DEX);
            let loaded = loaded.filter_map(LoadedDex::parse);
            let of_app = loaded.filter(|it| origin::of_file(&printable(it.path)) != Origin::System);
            let mut catalog = self.images.finder.find_loaded_dex(&Vec::from_iter(of_app));
            for image in self
                .images
                .rows
                .iter()
                .filter(|it| self.images.wants_positions(it))
            {
                if let Some(bytecode) = &self.images.bytecode(image).found.bytecode {
                    catalog.add(bytecode, |_| true);
                }
            }
            catalog
        })
    }
}
