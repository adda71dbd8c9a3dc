//! Turns the distinct addresses into locations.
//!
//! That waits until all are known. In order of address, neighbours share their symbol, their
//! compilation unit and the memory that a search reads.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::io::Write;
use std::ops::Range;

use frameperf_profile::{
    Address, BuildId, Function, Id, Library, Location, NumberedMap, Origin, Profile, SourceLine,
    Stack, Table,
};
use frameperf_symbols::lookup::PairMap;
use frameperf_symbols::{SourceFrame, Symbol, printable};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::grower::Grown;
use crate::images::{Image, ImageId, Images};
use crate::java::Positions;
use crate::kernel::{KERNEL_PATH, Kallsyms};
use crate::kernel_offsets::{KernelOffsets, LARGEST_MODULE};
use crate::listings;
use crate::options::LoadOptions;
use crate::origin::Packages;
use crate::regions::{Key, Regions};
use crate::stacks::StackTree;

const UNKNOWN: &str = "unknown";

/// The consecutive locations of one address: its function, then the calls inlined there.
type Frames = Range<u32>;

/// For each image, its addresses as its symbols count them, each with the index of its key.
type Groups = NumberedMap<Option<ImageId>, Vec<(u64, u32)>>;

/// The keys of each address.
fn distinct(group: &[(u64, u32)]) -> impl Iterator<Item = &[(u64, u32)]> {
    group.chunk_by(|a, b| a.0 == b.0)
}

pub struct Resolver<'a> {
    pub images: Images<'a>,
    pub kallsyms: Kallsyms<'a>,
    kernel: ImageId,
    options: &'a LoadOptions,
}

impl<'a> Resolver<'a> {
    pub fn new(mut images: Images<'a>, kallsyms: Kallsyms<'a>, options: &'a LoadOptions) -> Self {
        Self {
            kernel: images.kernel(),
            images,
            kallsyms,
            options,
        }
    }

    /// A profile with its libraries, functions, locations and stacks; the stack of each sample;
    /// and what dex files told of the locations.
    pub fn resolve(
        self,
        mut grown: Grown,
        regions: &Regions,
    ) -> (Profile, Vec<Id<Stack>>, Positions) {
        let mut positions = Positions::new(self.options);
        let java_places = self.images.java_places();
        let groups = self.groups(&grown.keys, regions);
        let kernel_offsets = self.images.kernel_offsets();
        let mut names = Names::new(self.options, &kernel_offsets);
        let mut by_key = vec![0..0; grown.keys.len()];
        let mut is_one_to_one = true;
        let needs_dwarf = self.options.expand_inlines || self.options.source_lines;
        let packages = Packages::of(self.images.names(), self.images.android_app());
        for (image, group) in &groups {
            let image = image.map(|id| self.images.get(id));
            let library = match image {
                Some(image) => {
                    let origin = packages.refine(&image.name, image.origin);
                    names.library(&image.name, image.build_id.clone(), origin)
                }
                None => names.library(UNKNOWN, None, Origin::Unknown),
            };
            let debug_info = image.filter(|_| needs_dwarf);
            let debug_info = debug_info.and_then(|it| self.images.debug_info(it));
            let addresses = distinct(group).map(|keys| keys[0].0);
            let mut sources = debug_info.map(|info| info.frames_of_all(addresses));
            let first_location = names.profile.locations.len();
            // The previous address mostly lay in the same symbol.
            let mut latest = (None, Cow::default());
            for keys in distinct(group) {
                let (address, first) = keys[0];
                let running = || regions.address_of(grown.keys[first as usize]).0;
                let symbol = image.and_then(|image| self.symbol(image, address, running));
                let source = sources.as_mut().and_then(Iterator::next).or_else(|| {
                    let image = image.filter(|_| self.options.source_lines)?;
                    Some(vec![self.images.go_source(image, address)?])
                });
                let known = match symbol {
                    Some(symbol) => {
                        let place = Some((symbol.address, symbol.name));
                        if latest.0 != place {
                            latest = (place, symbol.name_with_sharers());
                        }
                        Known::Name(&latest.1)
                    }
                    None => Known::without_name(&self.images, image, address),
                };
                let frames = names.locate(library, address, known, &source.unwrap_or_default());
                is_one_to_one &= keys.len() == 1 && frames.len() == 1;
                for &(_, key) in keys {
                    by_key[key as usize] = frames.clone();
                }
            }
            java_places.add(image, &names.profile, first_location, &mut positions);
            if let Some(image) = image.filter(|_| self.options.source_evidence) {
                self.add_compiled_sources(image, first_location, &mut names.profile);
            }
            names.profile.libraries[library].has_binary |= image.is_some_and(Image::has_binary);
        }

        positions.compiled.built_by = self.images.recorded_by();
        let mut profile = names.profile;
        if let Some(name) = &self.options.listings_of {
            let sampled = sampled(&groups, &by_key);
            profile.listings = listings::read(name, &profile, &self.images, sampled);
        }
        for id in (0..profile.locations.len()).map(Id::<Location>::new) {
            let origin = profile.libraries[profile.function_at(id).library].origin;
            let Address(address) = &mut profile.locations[id].address;
            *address = kernel_offsets.shown(origin, *address);
        }
        profile.warnings = self.images.warnings();
        if is_one_to_one {
            let named = by_key.iter().flat_map(each).map(|id| profile.locations[id]);
            profile.locations = named.collect();
            profile.stacks = grown.stacks;
        } else {
            profile.stacks = rewritten(&grown.stacks, &by_key, &mut grown.by_sample);
        }
        (profile, grown.by_sample, positions)
    }

    /// For the files of the locations from `first` on, which lie in `image`.
    fn add_compiled_sources(&self, image: &Image, first: usize, profile: &mut Profile) {
        let mut seen = FxHashSet::default();
        for id in (first..profile.locations.len()).map(Id::<Location>::new) {
            let Location { address, line, .. } = profile.locations[id];
            if let Some(line) = line.filter(|line| seen.insert(line.file)) {
                let path = &profile.source_files[line.file];
                let compiled = self.images.compiled_source(image, address.0, path);
                profile.compiled_sources.add(path, compiled);
            }
        }
    }

    fn groups(&self, keys: &[Key], regions: &Regions) -> Groups {
        let mut groups = Groups::default();
        for (index, &key) in (0..).zip(keys) {
            let (running, mapping) = regions.address_of(key);
            let address = mapping.map_or(running, |it| self.images.address_in_image(it, running));
            let group = groups.entry(mapping.map(|it| it.value)).or_default();
            group.push((address, index));
        }
        for group in groups.values_mut() {
            group.sort_unstable_by_key(|&(address, _)| address);
        }
        groups
    }

    fn symbol<'s>(
        &'s self,
        image: &'s Image,
        address: u64,
        running: impl Fn() -> u64,
    ) -> Option<Symbol<'s>> {
        let of_kernel = || {
            let embedded = self.images.get(self.kernel).embedded_symbol(running());
            embedded.or_else(|| self.kallsyms.find(running()))
        };
        (self.images.checked_dex_symbol(image, address))
            .or_else(|| image.embedded_symbol(address))
            .or_else(|| (image.origin == Origin::Kernel).then(of_kernel)?)
            .or_else(|| self.images.binary_symbol(image, address))
    }
}

pub fn each(frames: &Frames) -> impl Iterator<Item = Id<Location>> {
    frames.clone().map(|index| Id::new(index as usize))
}

/// Every location that lies in an image.
fn sampled(groups: &Groups, by_key: &[Frames]) -> impl Iterator<Item = (ImageId, Id<Location>)> {
    groups.iter().flat_map(move |(&image, group)| {
        let locations = distinct(group).flat_map(|keys| each(&by_key[keys[0].1 as usize]));
        locations.filter_map(move |location| Some((image?, location)))
    })
}

/// The same stacks with locations in place of keys, where one is not simply the other.
fn rewritten(
    stacks: &Table<Stack>,
    by_key: &[Frames],
    by_sample: &mut [Id<Stack>],
) -> Table<Stack> {
    let mut tree = StackTree::default();
    let mut new: Vec<Id<Stack>> = Vec::with_capacity(stacks.len());
    for (_, stack) in stacks.iter() {
        let parent = stack.parent.map(|parent| new[parent.index()]);
        let locations = each(&by_key[stack.location.index()]);
        let leaf = locations.fold(parent, |parent, it| Some(tree.child(parent, it)));
        new.push(leaf.expect("an address has a location"));
    }
    by_sample.iter_mut().for_each(|it| *it = new[it.index()]);
    tree.finish()
}

/// What is known of the function that holds an address.
#[derive(Clone, Copy)]
pub enum Known<'a> {
    Name(&'a [u8]),
    /// Where it starts.
    Start(u64),
    Nothing,
}

impl Known<'_> {
    pub fn without_name(images: &Images, image: Option<&Image>, address: u64) -> Self {
        let options = images.options;
        let image = image.filter(|_| !options.keeps_addresses_apart && !options.hide_addresses);
        let extent = image.and_then(|it| images.function_extent(it, address));
        extent.map_or(Known::Nothing, |it| Known::Start(it.start))
    }
}

/// Fills the profile's tables, with one row for each distinct value.
pub struct Names<'a> {
    options: &'a LoadOptions,
    kernel_offsets: &'a KernelOffsets,
    pub profile: Profile,
    libraries: FxHashMap<(String, Option<BuildId>), Id<Library>>,
    /// By library and the name's hash; if another name has that, by the next number that is free.
    functions: PairMap,
    files: FxHashMap<String, Id<String>>,
}

impl<'a> Names<'a> {
    pub fn new(options: &'a LoadOptions, kernel_offsets: &'a KernelOffsets) -> Self {
        Self {
            kernel_offsets,
            options,
            profile: Profile::default(),
            libraries: FxHashMap::default(),
            functions: PairMap::default(),
            files: FxHashMap::default(),
        }
    }

    /// Adds the locations of one address. `source` runs from the innermost inlined call outwards.
    pub fn locate(
        &mut self,
        library: Id<Library>,
        address: u64,
        known: Known,
        source: &[SourceFrame],
    ) -> Frames {
        let first = self.profile.locations.len() as u32;
        let (outermost, inlined) = match source.split_last() {
            Some((outermost, inlined)) if self.options.expand_inlines => (Some(outermost), inlined),
            _ => (source.first(), &[][..]),
        };
        let calls = inlined.iter().rev();
        let calls = calls.map(|frame| {
            let known = frame
                .function
                .as_deref()
                .map_or(Known::Nothing, Known::Name);
            (known, Some(frame), true)
        });
        let real = (known, outermost, false);
        for (known, frame, is_inlined) in std::iter::once(real).chain(calls) {
            let own = if is_inlined { frame } else { source.last() };
            let location = Location {
                function: self.function(library, known, address),
                address: Address(address),
                line: frame.and_then(|frame| self.line(frame)),
                own_line: own.and_then(|frame| self.line(frame)),
                is_inlined,
            };
            self.profile.locations.push(location);
        }
        first..self.profile.locations.len() as u32
    }

    pub fn library(
        &mut self,
        path: &str,
        build_id: Option<BuildId>,
        origin: Origin,
    ) -> Id<Library> {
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

    fn function(&mut self, library: Id<Library>, known: Known, address: u64) -> Id<Function> {
        let text: Cow<[u8]> = match (known, address) {
            (Known::Name(name), _) => name.into(),
            _ if self.options.hide_addresses => UNKNOWN.as_bytes().into(),
            (Known::Start(address), _) | (Known::Nothing, address) => {
                let library = &self.profile.libraries[library];
                // A module whose place was hidden from the recorder seems to span the kernel.
                let is_absolute = library.origin == Origin::Kernel && address >= LARGEST_MODULE;
                let file = if is_absolute {
                    KERNEL_PATH
                } else {
                    library.file_name()
                };
                let address = self.kernel_offsets.shown(library.origin, address);
                // No real file name is longer, and each address gets a copy.
                let mut text = Vec::with_capacity(file.len().min(255) + 20);
                _ = write!(text, "{file:.255}[+{address:x}]");
                text.into()
            }
        };
        let new = self.profile.functions.len() as u32;
        // The previous address mostly lay in the same function.
        if let Some((id, latest)) = self.profile.functions.iter().next_back()
            && latest.library == library
            && latest.raw_name() == &*text
        {
            return id;
        }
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
        let mut function = Function::new(library, &text, matches!(known, Known::Name(_)));
        function.is_delimited = !matches!(known, Known::Nothing);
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
        let kernel_offsets = KernelOffsets::new(None, true, Default::default());
        let mut names = Names::new(&options, &kernel_offsets);
        let library = names.library("lib.so", None, Origin::App);
        let ids =
            [first, second, second, first].map(|it| names.function(library, Known::Name(it), 0));
        assert_eq!(ids.map(Id::index), [0, 1, 1, 0]);
    }
}
