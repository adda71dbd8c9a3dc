//! Names for kernel code from kallsyms listings, and where the recorded boot put the kernel.

use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};

use frameperf_perfdata::{Mmap, Recording};
use frameperf_symbols::{BuildId, Symbol, SymbolTable, boot_time, cache, decode_text, read_file};

use crate::error::Error;

pub const KERNEL_PATH: &str = "[kernel.kallsyms]";

/// A symbol and its address in the recorded boot. Each boot loads the kernel elsewhere.
#[derive(Clone)]
pub struct Anchor {
    symbol: Vec<u8>,
    pub address: u64,
}

impl Anchor {
    /// From a mapping named like `[kernel.kallsyms]_text`.
    pub fn of(mmap: &Mmap) -> Option<Anchor> {
        let address = match mmap.file_offset {
            0 => mmap.start,
            address => address,
        };
        let symbol = mmap.path.strip_prefix(KERNEL_PATH.as_bytes())?.to_vec();
        (!symbol.is_empty() && address != 0).then_some(Anchor { symbol, address })
    }

    /// What to add to a recorded address to get the table's.
    pub fn shift_to(&self, table: &SymbolTable) -> Option<u64> {
        Some(table.address_of(&self.symbol)?.wrapping_sub(self.address))
    }
}

/// The first listing that fits: the user's, the recording's, the cache's or this machine's.
pub struct Kallsyms<'a> {
    given: Option<SymbolTable>,
    recording: &'a Recording,
    cache: Option<PathBuf>,
    build_id: Option<BuildId>,
    anchor: Option<Anchor>,
    chosen: OnceCell<Option<Listing>>,
}

struct Listing {
    table: SymbolTable,
    shift: u64,
    /// Where the listing stops being of use: modules move independently of the kernel.
    end: u64,
}

impl Listing {
    fn of_same_boot(table: SymbolTable) -> Self {
        Self {
            table,
            shift: 0,
            end: u64::MAX,
        }
    }

    fn of_other_boot(table: SymbolTable, shift: u64) -> Option<Self> {
        let end = table.address_of(b"_etext")?;
        Some(Self { table, shift, end })
    }
}

impl<'a> Kallsyms<'a> {
    pub fn new(
        given: Option<&Path>,
        cache: Option<PathBuf>,
        recording: &'a Recording,
    ) -> Result<Self, Error> {
        Ok(Self {
            given: given.map(read_given).transpose()?,
            recording,
            cache,
            build_id: None,
            anchor: None,
            chosen: OnceCell::new(),
        })
    }

    /// Takes note of the kernel's mapping.
    pub fn identify(&mut self, mmap: &Mmap, build_id: Option<BuildId>) {
        self.build_id = build_id;
        self.anchor = Anchor::of(mmap);
        self.chosen.take();
    }

    pub fn find(&self, address: u64) -> Option<Symbol<'_>> {
        let listing = self.chosen.get_or_init(|| self.choose()).as_ref()?;
        let address = address.wrapping_add(listing.shift);
        let symbol = listing.table.find(address);
        symbol.filter(|_| address < listing.end)
    }

    fn choose(&self) -> Option<Listing> {
        if let Some(table) = self.given.clone() {
            return match self.shift_to(&table) {
                // Only the user can vouch that a listing is of the recorded boot.
                None | Some(0) => Some(Listing::of_same_boot(table)),
                Some(shift) => Listing::of_other_boot(table, shift),
            };
        }
        let embedded = self.recording.kallsyms().and_then(parse);
        (embedded.map(Listing::of_same_boot))
            .or_else(|| self.cached())
            .or_else(|| self.running())
            .or_else(|| self.cached_for_other_boot())
    }

    /// The cache may have been made for another recording, and a listing has no build-id.
    fn cached(&self) -> Option<Listing> {
        let path = Some(self.cache.as_ref()?.join("kallsyms")).filter(|path| path.is_file())?;
        let table = parse(&read_file(&path).ok()?)?;
        let fits = match &self.anchor {
            Some(anchor) => anchor.shift_to(&table) == Some(0),
            None => self.build_id.is_none() || self.cached_for_this_kernel().is_some(),
        };
        fits.then(|| Listing::of_same_boot(table))
    }

    fn cached_for_other_boot(&self) -> Option<Listing> {
        let table = read_given(&self.cached_for_this_kernel()?).ok()?;
        let shift = self.shift_to(&table)?;
        Listing::of_other_boot(table, shift)
    }

    fn cached_for_this_kernel(&self) -> Option<PathBuf> {
        cache::kallsyms_of(self.cache.as_ref()?, self.build_id.as_ref()?)
    }

    fn running(&self) -> Option<Listing> {
        BuildId::of_running_kernel().filter(|it| self.build_id.as_ref() == Some(it))?;
        let table = SymbolTable::from_kallsyms(&fs::read("/proc/kallsyms").ok()?);
        match self.shift_to(&table)? {
            // Without KASLR every boot has the kernel at one address, but not its modules.
            0 if self.recording.written() >= boot_time() => Some(Listing::of_same_boot(table)),
            shift => Listing::of_other_boot(table, shift),
        }
    }

    fn shift_to(&self, table: &SymbolTable) -> Option<u64> {
        self.anchor.as_ref()?.shift_to(table)
    }
}

fn parse(text: &[u8]) -> Option<SymbolTable> {
    let table = SymbolTable::from_kallsyms(decode_text(text).as_bytes());
    (!table.is_empty()).then_some(table)
}

fn read_given(path: &Path) -> Result<SymbolTable, Error> {
    let text = read_file(path).map_err(|cause| Error::UnreadableKallsyms {
        path: path.to_owned(),
        cause,
    })?;
    parse(&text).ok_or_else(|| Error::EmptyKallsyms(path.to_owned()))
}
