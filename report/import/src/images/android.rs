//! Android's files: bytecode, and libraries that run straight from an APK.

mod compiled;

use std::path::PathBuf;

use frameperf_perfdata::Mmap;
use frameperf_profile::Origin;
use frameperf_symbols::{
    DexPosition, FoundDex, KnownSymbol, Symbol, dex_position, dex_symbols, is_archive_path,
};

use self::compiled::JavaPlaces;
use super::{Bytecode, Image, ImageId, Images, Layout, known_symbols};
use crate::namesakes;

impl Image<'_> {
    /// What to take from a mapping's file offset to get one in this image.
    pub fn start_in_file(&self) -> u64 {
        self.in_archive.as_ref().map_or(0, |it| it.0)
    }

    pub(super) fn known_symbols(&self) -> Vec<KnownSymbol<'_>> {
        self.embedded.map(known_symbols).unwrap_or_default()
    }

    pub(super) fn android_warnings(&self) -> Vec<String> {
        if let Some(bytecode) = self.bytecode.get() {
            return bytecode.found.warnings.clone();
        }
        let used = self.in_archive.iter().filter(|_| self.has_binary());
        let warn = |(_, copy): &(u64, PathBuf)| {
            format!(
                "the recording does not identify {}: if {} is another build, names are wrong",
                self.name,
                copy.display()
            )
        };
        used.map(warn).collect()
    }
}

impl<'a> Images<'a> {
    pub fn java_places(&self) -> JavaPlaces<'_, 'a> {
        JavaPlaces::new(self)
    }

    /// Linux perf records such a library as the APK and an offset.
    pub(super) fn library_in_apk(&mut self, mmap: &Mmap) -> Option<ImageId> {
        if !is_archive_path(mmap.path) || self.doubt(mmap.path, &mmap.file).is_some() {
            return None;
        }
        let archive = self.archives.entry(mmap.path.to_vec());
        let archive = archive.or_insert_with(|| self.finder.find_apk(mmap.path));
        let (apk, copy) = archive.as_ref()?;
        let (entry, binary) = apk.library_at(mmap.file_offset)?;
        let (path, place) = (entry.path_in(mmap.path), (entry.range.start, copy.clone()));
        let id = self.intern(&path, &mmap.file, None);
        let image = &mut self.rows[id.0];
        image.build_id = binary.build_id();
        image.in_archive = Some(place);
        Some(id)
    }

    pub(super) fn dex_symbol<'i>(&self, image: &'i Image, offset: u64) -> Option<Symbol<'i>> {
        self.bytecode(image).symbols.find(offset)
    }

    /// Other recorders give shared code the name of just one of its methods. The file tells of the
    /// rest, so it is asked first if it is compact, where sharing is common, or is read anyway.
    pub fn checked_dex_symbol<'i>(&self, image: &'i Image, offset: u64) -> Option<Symbol<'i>> {
        let is_compact = image.path.ends_with(b".vdex") || image.path.ends_with(b".cdex");
        let is_read = image.layout == Layout::Dex && is_compact || self.wants_positions(image);
        is_read.then(|| self.dex_symbol(image, offset))?
    }

    /// `None` in code that several methods share: each has lines of its own.
    fn dex_position(&self, image: &Image, offset: u64) -> Option<DexPosition> {
        let Bytecode { found, symbols } =
            self.wants_positions(image).then(|| self.bytecode(image))?;
        let start = symbols.find(offset)?.address;
        let first = found.methods.partition_point(|it| it.offset < start);
        let is_shared = (found.methods.get(first + 1)).is_some_and(|it| it.offset == start);
        let method = found.methods.get(first).filter(|_| !is_shared)?;
        dex_position(found.bytecode.as_ref()?, method, offset)
    }

    fn wants_positions(&self, image: &Image) -> bool {
        image.layout == Layout::Dex && self.asks_for_positions(image)
    }

    /// A search reads each dex file in the user's folders, which the system's lines are not worth.
    fn asks_for_positions(&self, image: &Image) -> bool {
        let options = self.options;
        let is_asked = options.source_lines
            || options.expand_inlines
            || options.listings_of.is_some()
            || !options.mapping_files.is_empty();
        is_asked && image.origin != Origin::System
    }

    fn bytecode<'i>(&self, image: &'i Image) -> &'i Bytecode {
        image.bytecode.get_or_init(|| {
            let known = image.known_symbols();
            let doubt = known
                .is_empty()
                .then(|| self.doubt(&image.path, &image.file));
            let mut found = match doubt.flatten() {
                Some(doubt) => FoundDex {
                    warnings: vec![namesakes::refusal(&image.name, doubt)],
                    ..FoundDex::default()
                },
                None => self.finder.find_dex(&image.path, &known),
            };
            found.methods.sort_by_key(|it| it.offset);
            let symbols = dex_symbols(&found.methods);
            Bytecode { found, symbols }
        })
    }
}
