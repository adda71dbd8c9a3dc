//! What a mapping shows: a library, bytecode, or one compiled Java method.

use std::fs::File;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use frameperf_perfdata::FileId;
use frameperf_symbols::{Apk, Binary, Bytes, Symbol, SymbolTable, dex_methods, dex_symbols};
use frameperf_unwind::Module;

use crate::libraries::mapped_file::WriteTime;

pub struct Image {
    pub path: Vec<u8>,
    /// What the recording knows it by.
    pub file: FileId,
    /// Its number in the recording.
    pub number: usize,
    pub contents: Contents,
    is_overwritten: AtomicBool,
}

pub enum Contents {
    /// The mapped file itself could not be opened.
    OutOfReach,
    Unknown,
    Elf(Box<Library>),
    Dex(Bytes, OnceLock<SymbolTable>),
    /// The recording has its name from the start.
    JavaMethod(Arc<Module>),
    /// Memory for compiled Java methods, where none was named so far.
    JavaCache,
}

pub struct Library {
    pub module: Module,
    pub debug: Option<Arc<Binary>>,
    /// The APK that it runs from, and where it starts in that.
    pub archive: Option<(Arc<Archive>, u64)>,
}

impl Image {
    pub fn new(path: Vec<u8>, file: FileId, number: usize, contents: Contents) -> Arc<Image> {
        Arc::new(Image {
            path,
            file,
            number,
            contents,
            is_overwritten: AtomicBool::new(false),
        })
    }

    pub fn is_out_of_reach(&self) -> bool {
        matches!(self.contents, Contents::OutOfReach)
    }

    pub fn is_java_code(&self) -> bool {
        matches!(self.contents, Contents::JavaMethod(_) | Contents::Dex(..))
    }

    /// `None` unless it is an ELF file that still holds what was mapped.
    pub fn module(&self) -> Option<&Module> {
        match &self.contents {
            Contents::JavaMethod(module) => Some(module),
            _ => Some(&self.library()?.module),
        }
    }

    /// What to take from a mapping's file offset to get one in this image.
    pub fn start_in_file(&self) -> u64 {
        match &self.contents {
            Contents::Elf(library) => library.archive.as_ref().map_or(0, |(_, start)| *start),
            _ => 0,
        }
    }

    /// Slow on first use.
    pub fn symbol_at(&self, offset: u64) -> Option<Symbol<'_>> {
        if let Contents::Dex(bytes, table) = &self.contents {
            return (table.get_or_init(|| dex_symbols(&dex_methods(bytes)))).find(offset);
        }
        let library = self.library()?;
        let binary = library.module.binary();
        let address = binary.address_of_offset(offset)?;
        let mut halves = library.debug.iter().chain([binary]);
        halves.find_map(|half| half.symbols().find(address))
    }

    /// Looks at the file again.
    pub fn is_intact(&self) -> bool {
        if self.library().is_some_and(|library| !library.is_intact()) {
            self.is_overwritten.store(true, Ordering::Relaxed);
        }
        !self.is_overwritten.load(Ordering::Relaxed)
    }

    fn library(&self) -> Option<&Library> {
        match &self.contents {
            Contents::Elf(library) if !self.is_overwritten.load(Ordering::Relaxed) => Some(library),
            _ => None,
        }
    }
}

impl Library {
    fn is_intact(&self) -> bool {
        self.module.binary().is_intact()
            && self.debug.as_ref().is_none_or(|it| it.is_intact())
            && self.archive.as_ref().is_none_or(|(it, _)| it.is_intact())
    }
}

/// An APK, held open.
pub struct Archive {
    pub apk: Apk,
    pub written_at: WriteTime,
    file: File,
    version: (u64, SystemTime),
}

impl Archive {
    pub fn new(file: File) -> Option<Archive> {
        Some(Archive {
            version: version_of(&file)?,
            written_at: WriteTime::of(&file),
            apk: Apk::from_file(&file).ok()?,
            file,
        })
    }

    pub fn is_intact(&self) -> bool {
        version_of(&self.file) == Some(self.version)
    }
}

fn version_of(file: &File) -> Option<(u64, SystemTime)> {
    let found = file.metadata().ok()?;
    Some((found.len(), found.modified().ok()?))
}
