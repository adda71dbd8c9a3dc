//! One mapped library: from offsets in its file to functions, and back.

use std::sync::Arc;

use frameperf_perfdata::Mmap;
use frameperf_symbols::{
    Apk, Arch, Binary, Finder, SearchOptions, Wanted, demangle, is_archive_path, printable,
};

use super::mapped_file::{self, WriteTime};
use super::pattern;
use super::symfs::Symfs;

/// A compiler's copies of a function that are called in its place. `.cold` and `.part` are not.
const CLONE_SUFFIXES: [&str; 4] = [".constprop.", ".isra.", ".lto_priv.", ".llvm."];

pub struct Function {
    pub name: String,
    /// The name as the binary spells it.
    pub symbol: String,
    pub library: String,
    /// As linked.
    pub address: u64,
}

pub struct Library {
    binary: Binary,
    fuller_copy: Option<Arc<Binary>>,
    /// Where it lies in an APK.
    offset: u64,
    path: Vec<u8>,
    written_at: WriteTime,
}

impl Library {
    /// `mapped_at` is unknown for a mapping that exists now.
    pub fn open(mmap: &Mmap, mapped_at: Option<u64>, symfs: Option<&Symfs>) -> Option<Library> {
        let file = mapped_file::open(mmap, mapped_at)?;
        let written_at = WriteTime::of(&file);
        let (binary, offset, path) = if is_archive_path(mmap.path) {
            let apk = Apk::from_file(&file).ok()?;
            let (entry, binary) = apk.library_at(mmap.file_offset)?;
            (binary, entry.range.start, entry.path_in(mmap.path))
        } else {
            (Binary::from_file(file).ok()?, 0, mmap.path.to_vec())
        };
        Some(Library {
            fuller_copy: (symfs.and_then(|it| it.debug_half(&binary, &path))).map(Arc::new),
            binary,
            offset,
            path,
            written_at,
        })
    }

    /// Also takes names from the debug file that reports would find on this machine.
    pub fn with_debug_file(mut self) -> Library {
        let build_id = self.binary.build_id();
        if self.fuller_copy.is_none() && !self.binary.has_full_symbols() && build_id.is_some() {
            let wanted = Wanted {
                path: &self.path,
                build_id,
                ..Wanted::default()
            };
            self.fuller_copy = Finder::new(SearchOptions::default()).find(&wanted).debug;
        }
        self
    }

    /// A file that is overwritten in place keeps its path and its inode.
    pub fn was_mapped_at(&self, time: Option<u64>) -> bool {
        self.binary.is_intact() && self.written_at.precedes(time)
    }

    /// Only a symbol that starts at the very offset counts.
    pub fn function_at(&self, file_offset: u64) -> Option<Function> {
        let offset = file_offset.checked_sub(self.offset)?;
        let address = self
            .binary
            .address_of_offset(self.without_thumb_bit(offset))?;
        let symbols = self.best_named().symbols();
        let symbol = symbols.find(address).filter(|it| it.address == address)?;
        Some(Function {
            name: demangle(symbol.name).into_owned(),
            symbol: printable(symbol.name).into_owned(),
            library: printable(&self.path).into_owned(),
            address,
        })
    }

    pub fn offset_of_export(&self, name: &str) -> Option<u64> {
        self.offset_of(self.binary.exported(name)?)
    }

    /// The file offsets of the functions that `wanted` names, as a symbol or as a pattern.
    pub fn offsets_of(&self, wanted: &str) -> Vec<u64> {
        // Demangling every name would take seconds, and a name's last word is also in its symbol.
        let before_parameters = wanted.split(['(', '<']).next().unwrap_or_default();
        let mut words = before_parameters.rsplit(|it: char| !it.is_alphanumeric() && it != '_');
        let word = words
            .next()
            .filter(|it| *it != "operator")
            .unwrap_or_default();
        let word = memchr::memmem::Finder::new(word);
        let is_wanted = |symbol: &[u8]| {
            let symbol = String::from_utf8_lossy(symbol);
            let ends = CLONE_SUFFIXES
                .iter()
                .filter_map(|suffix| symbol.find(suffix));
            let original = &symbol[..ends.min().unwrap_or(symbol.len())];
            let is_fragment = symbol.contains(".cold") || symbol.contains(".part.");
            !is_fragment
                && !symbol.ends_with("@plt")
                && pattern::names(wanted, &demangle(original.as_bytes()))
        };
        let symbols = self.best_named().symbols();
        let matching = symbols
            .iter()
            .filter(|it| word.find(it.name).is_some() && is_wanted(it.name));
        let addresses = matching
            .map(|it| it.address)
            .chain(symbols.address_of(wanted.as_bytes()));
        let mut offsets: Vec<u64> = addresses.filter_map(|it| self.offset_of(it)).collect();
        offsets.sort_unstable();
        offsets.dedup();
        offsets
    }

    fn offset_of(&self, address: u64) -> Option<u64> {
        let address = self.without_thumb_bit(address);
        let mut code = self.binary.segments().iter().filter(|it| it.executable);
        code.find_map(|segment| {
            let within = address
                .checked_sub(segment.address)
                .filter(|&it| it < segment.size)?;
            segment
                .file_offset
                .checked_add(within)?
                .checked_add(self.offset)
        })
    }

    fn best_named(&self) -> &Binary {
        self.fuller_copy.as_deref().unwrap_or(&self.binary)
    }

    fn without_thumb_bit(&self, address: u64) -> u64 {
        address & !u64::from(self.binary.arch() == Some(Arch::Arm))
    }
}
