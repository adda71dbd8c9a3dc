//! Turns a trace's frames into locations. A name that the device found stands; other addresses are
//! named from binaries with the same build-id.

use frameperf_frames::perfetto::{Mapping, Samples, StackFrame};
use frameperf_perfdata::{CpuMode, FileId, Mmap};
use frameperf_profile::{Id, Library, Location, Origin, Profile, Stack};
use frameperf_symbols::{Symbol, is_archive_path};
use rustc_hash::FxHashSet;

use crate::images::{ImageId, Images};
use crate::kernel::KERNEL_PATH;
use crate::kernel_offsets::KernelOffsets;
use crate::listings;
use crate::origin::Packages;
use crate::resolve::{Known, Names, each};
use crate::stacks::StackTree;

/// Perfetto's stand-ins for a mapping: the kernel, and the place where unwinding failed.
const KERNEL: &str = "/kernel";
const FAILURE: &str = "/ERROR";

pub struct Stacks<'a> {
    images: Images<'a>,
    names: Names<'a>,
    tree: StackTree,
    /// Every location that lies in an image.
    placed: Vec<(ImageId, Id<Location>)>,
    dex_files: FxHashSet<String>,
}

impl<'a> Stacks<'a> {
    pub fn new(images: Images<'a>, kernel_offsets: &'a KernelOffsets) -> Self {
        Self {
            names: Names::new(images.options, kernel_offsets),
            images,
            tree: StackTree::default(),
            placed: Vec::new(),
            dex_files: FxHashSet::default(),
        }
    }

    /// Each of a trace's stacks that has a frame, and whether unwinding failed in it.
    pub fn of(&mut self, trace: &Samples) -> Vec<Option<(Id<Stack>, bool)>> {
        let images = Vec::from_iter(trace.mappings.iter().map(|it| self.image(it)));
        let packages = Packages::of(self.images.names(), None);
        let libraries = Vec::from_iter(images.iter().map(|&id| {
            let image = self.images.get(id?);
            let origin = packages.refine(&image.name, image.origin);
            Some(
                self.names
                    .library(&image.name, image.build_id.clone(), origin),
            )
        }));
        let frames = Vec::from_iter(trace.frames.iter().map(|frame| match frame.mapping {
            Some(at) => Some(self.locate(frame, images[at], libraries[at]?)),
            None => {
                let unknown = self.names.library("unknown", None, Origin::Unknown);
                Some(self.locate(frame, None, unknown))
            }
        }));
        let stacks = trace.stacks.iter().map(|places| {
            let real = places.iter().filter_map(|&at| frames[at].as_ref());
            let leaf = (real.flatten()).fold(None, |parent, &it| Some(self.tree.child(parent, it)));
            Some((leaf?, places.iter().any(|&at| frames[at].is_none())))
        });
        stacks.collect()
    }

    /// Returns the paths of the libraries that hold bytecode.
    pub fn finish(self, profile: &mut Profile) -> FxHashSet<String> {
        let mut named = self.names.profile;
        if let Some(name) = &self.images.options.listings_of {
            profile.listings = listings::read(name, &named, &self.images, self.placed.into_iter());
        }
        profile.warnings.append(&mut self.images.warnings());
        profile.libraries = std::mem::take(&mut named.libraries);
        (profile.functions, profile.locations) = (named.functions, named.locations);
        (profile.source_files, profile.stacks) = (named.source_files, self.tree.finish());
        self.dex_files
    }

    fn image(&mut self, mapping: &Mapping) -> Option<ImageId> {
        let path = match mapping.path.as_str() {
            FAILURE => return None,
            KERNEL => return Some(self.images.kernel()),
            // The trace keeps only the parts between the slashes.
            path if path.starts_with("/[") => &path[1..],
            path => path,
        };
        if path == KERNEL_PATH {
            return Some(self.images.kernel());
        }
        let file = match mapping.build_id.is_empty() {
            true => FileId::Unknown,
            false => FileId::BuildId(mapping.build_id.clone()),
        };
        // A library that runs from an APK has a build-id.
        if file == FileId::Unknown && is_archive_path(path.as_bytes()) {
            self.dex_files.insert(path.to_owned());
        }
        let mmap = Mmap {
            mode: CpuMode::User,
            start: mapping.start,
            file_offset: mapping.offset,
            file,
            path: path.as_bytes(),
            ..Mmap::default()
        };
        Some(self.images.of_mapping(&mmap, false))
    }

    fn locate(
        &mut self,
        frame: &StackFrame,
        id: Option<ImageId>,
        library: Id<Library>,
    ) -> Vec<Id<Location>> {
        let (image, options) = (id.map(|it| self.images.get(it)), self.images.options);
        // Kernel addresses are secret, and a trace has no offset to show in their place.
        let is_kernel = image.is_some_and(|it| it.origin == Origin::Kernel);
        let address = if is_kernel { 0 } else { frame.relative_pc };
        let identified = image.filter(|it| it.build_id.is_some());
        let name = match frame.function.as_bytes() {
            [] => identified
                .and_then(|it| self.images.binary_symbol(it, address))
                .map(|it: Symbol| it.name_with_sharers()),
            name => Some(name.into()),
        };
        let known = match &name {
            Some(name) => Known::Name(name),
            None => Known::without_name(&self.images, identified, address),
        };
        let debug_info = (identified.filter(|_| options.expand_inlines || options.source_lines))
            .and_then(|it| self.images.debug_info(it));
        let source = debug_info.map(|it| it.frames(address));
        let frames = (self.names).locate(library, address, known, &source.unwrap_or_default());
        self.names.profile.libraries[library].has_binary |= image.is_some_and(|it| it.has_binary());
        let locations = Vec::from_iter(each(&frames));
        self.placed
            .extend(locations.iter().filter_map(|&it| Some((id?, it))));
        locations
    }
}
