//! Android's files: bytecode, and libraries that run straight from an APK.

use std::path::PathBuf;

use frameperf_perfdata::Mmap;
use frameperf_symbols::{KnownSymbol, Symbol, dex_symbols, is_archive_path};

use super::{Image, ImageId, Images, known_symbols};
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
        if let Some((_, warnings)) = self.bytecode.get() {
            return warnings.clone();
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

impl Images<'_> {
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
        let search = || {
            let known = image.known_symbols();
            if known.is_empty()
                && let Some(doubt) = self.doubt(&image.path, &image.file)
            {
                let warning = namesakes::refusal(&image.name, doubt);
                return (dex_symbols(&[]), vec![warning]);
            }
            let found = self.finder.find_dex(&image.path, &known);
            (dex_symbols(&found.methods), found.warnings)
        };
        image.bytecode.get_or_init(search).0.find(offset)
    }
}
