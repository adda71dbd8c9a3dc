//! Turns addresses into locations, each distinct address once.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::io::Write;

use frameperf_symbols::{SourceFrame, Symbol, printable};
use frameperf_unwind::{AddressSpace, Mapping};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::images::{Image, ImageId, Images};
use super::kernel::{KERNEL_PATH, Kallsyms};
use super::regions::{Key, Regions};
use super::{LoadOptions, listings};
use crate::profile::{BuildId, Function, Id, Library, Location, Origin, Profile, SourceLine};
use crate::speed::PairMap;

const LARGEST_MODULE: u64 = 1 << 30;
const UNKNOWN: &str = "unknown";

/// The consecutive locations of one address: its function, then the calls inlined there.
#[derive(Debug, Default, Clone, Copy)]
pub struct Frames {
    first: u32,
    count: u32,
}

impl Frames {
    /// Outermost first.
    pub fn iter(self) -> impl Iterator<Item = Id<Location>> {
        (self.first..self.first + self.count).map(|index| Id::new(index as usize))
    }
}

pub struct Resolver<'a> {
    pub images: Images<'a>,
    pub kallsyms: Kallsyms<'a>,
    kernel: ImageId,
    regions: Regions,
    /// The first location of each address, by its key among the regions.
    by_key: PairMap,
    known: FxHashMap<(Option<ImageId>, u64), Frames>,
    names: Names<'a>,
}

impl<'a> Resolver<'a> {
    pub fn new(mut images: Images<'a>, kallsyms: Kallsyms<'a>, options: &'a LoadOptions) -> Self {
        Self {
            kernel: images.kernel(),
            images,
            kallsyms,
            regions: Regions::default(),
            by_key: PairMap::default(),
            known: FxHashMap::default(),
            names: Names::new(options),
        }
    }

    /// Starts a look-up, so that those of a whole chain wait for memory together. `None` if the
    /// address lies in no mapping.
    #[inline]
    pub fn prepare(&mut self, space: &AddressSpace<ImageId>, address: u64) -> Option<Key> {
        let key = self.regions.key(space, &self.images, address)?;
        self.by_key.prefetch(key);
        Some(key)
    }

    /// `key` is what `prepare` gave for this address.
    #[inline]
    pub fn resolve(
        &mut self,
        space: &AddressSpace<ImageId>,
        address: u64,
        key: Key,
    ) -> Option<Frames> {
        if let Some(first) = self.by_key.get(key) {
            return Some(self.names.frames_from(first));
        }
        let frames = self.resolve_mapped(space.find(address)?, address);
        self.by_key.get_or_insert(key, frames.first);
        Some(frames)
    }

    /// Stands for a sample whose own address lies in no mapping.
    pub fn unmapped(&mut self, address: u64) -> Frames {
        *self.known.entry((None, address)).or_insert_with(|| {
            let library = self.names.library(UNKNOWN, None, Origin::Unknown);
            self.names.locate(library, address, None, &[])
        })
    }

    #[cold]
    fn resolve_mapped(&mut self, mapping: &Mapping<ImageId>, running: u64) -> Frames {
        let address = self.images.address_in_image(mapping, running);
        let key = (Some(mapping.value), address);
        if let Some(&frames) = self.known.get(&key) {
            return frames;
        }
        let image = self.images.get(mapping.value);
        let symbol = image
            .embedded_symbol(address)
            .or_else(|| match image.origin {
                Origin::Kernel => {
                    let embedded = self.images.get(self.kernel).embedded_symbol(running);
                    let listed = embedded.or_else(|| self.kallsyms.find(running));
                    listed.or_else(|| self.images.binary_symbol(image, address))
                }
                _ => self.images.binary_symbol(image, address),
            });
        let options = self.names.options;
        let wants_source = options.expand_inlines || options.source_lines;
        let debug_info = wants_source.then(|| self.images.debug_info(image));
        let source = debug_info.flatten().map(|info| info.frames(address));
        let library = self.names.library_of(mapping.value, image);
        let source = source.unwrap_or_default();
        let frames = self.names.locate(library, address, symbol, &source);
        self.names.profile.libraries[library].has_binary |= image.has_binary();
        self.known.insert(key, frames);
        frames
    }

    /// A profile with its libraries, functions and locations.
    pub fn finish(self) -> Profile {
        let (mut profile, options) = (self.names.profile, self.names.options);
        if let Some(name) = &options.listings_of {
            let sampled = (self.known.iter())
                .filter_map(|(&(image, _), frames)| Some((image?, frames)))
                .flat_map(|(image, frames)| frames.iter().map(move |it| (image, it)));
            profile.listings =
                listings::read(name, options.keep_mangled, &profile, &self.images, sampled);
        }
        profile.warnings = self.images.warnings();
        profile
    }
}

/// Fills the profile's tables, with one row for each distinct value.
struct Names<'a> {
    options: &'a LoadOptions,
    profile: Profile,
    libraries: FxHashMap<(String, Option<BuildId>), Id<Library>>,
    libraries_by_image: FxHashMap<ImageId, Id<Library>>,
    /// By library and the name's hash; if another name has that, by the next number that is free.
    functions: PairMap,
    files: FxHashMap<String, Id<String>>,
}

impl<'a> Names<'a> {
    fn new(options: &'a LoadOptions) -> Self {
        Self {
            options,
            profile: Profile::default(),
            libraries: FxHashMap::default(),
            libraries_by_image: FxHashMap::default(),
            functions: PairMap::default(),
            files: FxHashMap::default(),
        }
    }

    /// Adds the locations of one address. `source` runs from the innermost inlined call outwards.
    fn locate(
        &mut self,
        library: Id<Library>,
        address: u64,
        symbol: Option<Symbol>,
        source: &[SourceFrame],
    ) -> Frames {
        let first = self.profile.locations.len() as u32;
        let (outermost, inlined) = match source.split_last() {
            Some((outermost, inlined)) if self.options.expand_inlines => (Some(outermost), inlined),
            _ => (source.first(), &[][..]),
        };
        let calls = inlined.iter().rev();
        let calls = calls.map(|frame| (frame.function.as_deref(), Some(frame), true));
        let real = (symbol.map(|symbol| symbol.name), outermost, false);
        for (name, frame, is_inlined) in std::iter::once(real).chain(calls) {
            let location = Location {
                function: self.function(library, name, address),
                address,
                line: frame.and_then(|frame| self.line(frame)),
                is_inlined,
            };
            self.profile.locations.push(location);
        }
        let count = self.profile.locations.len() as u32 - first;
        Frames { first, count }
    }

    #[inline]
    fn frames_from(&self, first: u32) -> Frames {
        let mut count = 1;
        if self.options.expand_inlines {
            let locations = &self.profile.locations;
            let later = (first as usize + 1..locations.len()).map(|it| locations[Id::new(it)]);
            count += later.take_while(|location| location.is_inlined).count() as u32;
        }
        Frames { first, count }
    }

    fn library_of(&mut self, id: ImageId, image: &Image) -> Id<Library> {
        // The kernel's image learns its build-id late.
        let known = self.libraries_by_image.get(&id).copied();
        let known = known.filter(|&it| self.profile.libraries[it].build_id == image.build_id);
        known.unwrap_or_else(|| {
            let library = self.library(&image.name, image.build_id.clone(), image.origin);
            self.libraries_by_image.insert(id, library);
            library
        })
    }

    fn library(&mut self, path: &str, build_id: Option<BuildId>, origin: Origin) -> Id<Library> {
        let entry = self.libraries.entry((path.to_owned(), build_id));
        *entry.or_insert_with_key(|(path, build_id)| {
            self.profile.libraries.push(Library {
                path: path.clone(),
                build_id: build_id.clone(),
                origin,
                has_binary: false,
            })
        })
    }

    fn function(
        &mut self,
        library: Id<Library>,
        name: Option<&[u8]>,
        address: u64,
    ) -> Id<Function> {
        let text: Cow<[u8]> = match name {
            Some(name) => name.into(),
            None if self.options.hide_addresses => UNKNOWN.as_bytes().into(),
            None => {
                let library = &self.profile.libraries[library];
                // A module whose place was hidden from the recorder seems to span the kernel.
                let is_absolute = library.origin == Origin::Kernel && address >= LARGEST_MODULE;
                let file = if is_absolute {
                    KERNEL_PATH
                } else {
                    library.file_name()
                };
                // No real file name is longer, and each address gets a copy.
                let mut text = Vec::with_capacity(file.len().min(255) + 20);
                _ = write!(text, "{file:.255}[+{address:x}]");
                text.into()
            }
        };
        let new = self.profile.functions.len() as u32;
        let mut key = [
            library.index() as u32,
            FxBuildHasher.hash_one(&*text) as u32,
        ];
        while let known = self.functions.get_or_insert(key, new)
            && known != new
        {
            let known = Id::new(known as usize);
            if self.profile.functions[known].raw_name() == &*text {
                return known;
            }
            key[1] = key[1].wrapping_add(1);
        }
        let mut function = Function::new(library, &text, name.is_some());
        if self.options.keep_mangled {
            function = function.without_demangling();
        }
        self.profile.functions.push(function)
    }

    fn line(&mut self, frame: &SourceFrame) -> Option<SourceLine> {
        let line = frame.line?;
        let path = printable(frame.file.as_ref()?.as_bytes()).into_owned();
        let entry = self.files.entry(path);
        let file = *entry.or_insert_with_key(|path| self.profile.source_files.push(path.clone()));
        Some(SourceLine { file, line })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_with_the_same_hash_stay_apart() {
        let mut by_hash = FxHashMap::default();
        let alike = (0_u64..).find_map(|number| {
            let name = format!("{:x}", number.wrapping_pow(5)).into_bytes();
            let other = by_hash.insert(FxBuildHasher.hash_one(&name[..]) as u32, name.clone());
            Some([other.filter(|other| *other != name)?, name])
        });
        let [first, second] = &alike.unwrap();
        let options = LoadOptions::default();
        let mut names = Names::new(&options);
        let library = names.library("lib.so", None, Origin::App);
        let ids = [first, second, second, first].map(|it| names.function(library, Some(it), 0));
        assert_eq!(ids.map(Id::index), [0, 1, 1, 0]);
    }
}
