//! The compiled methods and the bytecode of a process, and their form in the recording, which is
//! simpleperf's.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use frameperf_perfdata::{BinaryKind, EmbeddedBinary, EmbeddedSymbol, FileId, Writer};
use frameperf_symbols::{Binary, Symbol};
use frameperf_unwind::Module;

use super::budget::{Budget, Claim};
use super::dex::Dex;
use super::list::{Entry, Read};
use crate::process::image::{Contents, Image};

const LARGEST_SYMFILE: u64 = 1 << 20;
const LARGEST_UNPACKED_SYMFILE: u32 = 8 << 20;
const LONGEST_NAME: usize = 4096;
/// About what our tables take for a symfile, and for each of its methods.
const SYMFILE_COST: u64 = 2048;
const METHOD_COST: u64 = 256;

/// An ELF file with the names and unwind rules of compiled methods, at their running addresses.
pub struct Symfile {
    pub module: Arc<Module>,
    _claim: Claim,
}

impl Symfile {
    /// `allowance` is what may still be read and unpacked in this round, valid or not.
    pub fn copy(
        read: Read,
        entry: &Entry,
        budget: &Budget,
        allowance: &mut u64,
    ) -> Option<Symfile> {
        let size = Some(entry.size).filter(|&size| size <= LARGEST_SYMFILE)?;
        *allowance = allowance.checked_sub(size)?;
        let mut bytes = vec![0; size as usize];
        read(entry.address, &mut bytes)?;
        let packed = Binary::from_bytes(bytes).ok()?;
        let Some(binary) = packed.unpacked_within(LARGEST_UNPACKED_SYMFILE) else {
            *allowance = allowance.saturating_sub(LARGEST_UNPACKED_SYMFILE.into());
            return None;
        };
        let size = binary.bytes().len() as u64;
        *allowance = allowance.saturating_sub(size.saturating_sub(entry.size));
        let cost = size + SYMFILE_COST + METHOD_COST * binary.symbols().len() as u64;
        Some(Symfile {
            _claim: budget.claim(cost)?,
            module: Arc::new(Module::absolute(Arc::new(binary))),
        })
    }

    /// Whether ART made it of older ones. Its time is then later than that of its methods.
    pub fn is_merged(&self) -> bool {
        self.module.binary().symbols().len() > 1
    }

    pub fn methods(self: &Rc<Self>) -> impl Iterator<Item = Code> {
        let symbols = self.module.binary().symbols().iter();
        let symbols = symbols.filter(|it| it.size > 0 && it.name.len() <= LONGEST_NAME);
        symbols.map(|it| {
            let source = Source::Method(Rc::clone(self), it.index);
            Code::new(it.address..it.address + it.size, source)
        })
    }
}

pub enum Source {
    /// With the index of its symbol.
    Method(Rc<Symfile>, u32),
    Dex(Box<Dex>),
}

pub struct Code {
    pub range: Range<u64>,
    pub source: Source,
    /// Set when a sample first meets it.
    pub image: OnceCell<Option<Arc<Image>>>,
}

impl Code {
    pub fn new(range: Range<u64>, source: Source) -> Code {
        Code {
            range,
            source,
            image: OnceCell::new(),
        }
    }

    pub fn of_dex((range, dex): (Range<u64>, Dex)) -> Code {
        Code::new(range, Source::Dex(Box::new(dex)))
    }

    pub fn is_same(&self, other: &Code) -> bool {
        self.range == other.range
            && match (&self.source, &other.source) {
                (Source::Dex(one), Source::Dex(other)) => one.is_same_file(other),
                _ => self.symbol().map(|it| it.name) == other.symbol().map(|it| it.name),
            }
    }

    pub fn symbol(&self) -> Option<Symbol<'_>> {
        match &self.source {
            Source::Method(symfile, index) => symfile.module.binary().symbols().get(*index),
            Source::Dex(_) => None,
        }
    }

    /// Describes a method in the recording. `serial` makes its path unique.
    pub fn store_method(
        &self,
        symfile: &Symfile,
        is_zygotes: bool,
        serial: u64,
        writer: &mut Writer,
    ) -> io::Result<Arc<Image>> {
        let cache = if is_zygotes { "zygote" } else { "app" };
        let path = Vec::from(format!(
            "frameperf_jit_{cache}_cache:{serial}-{}",
            serial + 1
        ));
        let symbol = self.symbol().map(|symbol| EmbeddedSymbol {
            address: symbol.address,
            size: symbol.size,
            name: symbol.name.to_vec(),
        });
        let number = writer.add_binary(EmbeddedBinary {
            path: path.clone(),
            kind: BinaryKind::Elf,
            ..EmbeddedBinary::default()
        })?;
        writer.add_symbols(number, symbol.as_slice())?;
        let contents = Contents::JavaMethod(Arc::clone(&symfile.module));
        Ok(Image::new(path, FileId::Unknown, number, contents))
    }
}

/// By start, and never overlapping.
#[derive(Default)]
pub struct CodeMap(BTreeMap<u64, Code>);

impl CodeMap {
    pub fn find(&self, address: u64) -> Option<&Code> {
        let (_, code) = self.0.range(..=address).next_back()?;
        (address < code.range.end).then_some(code)
    }

    pub fn has(&self, code: &Code) -> bool {
        self.0
            .get(&code.range.start)
            .is_some_and(|it| it.is_same(code))
    }

    /// Takes out all that overlaps `range`.
    pub fn remove(&mut self, range: &Range<u64>) -> Vec<Code> {
        let before = self.0.range(..range.end).rev();
        let overlapping = before.take_while(|(_, code)| code.range.end > range.start);
        let starts: Vec<u64> = overlapping.map(|(&start, _)| start).collect();
        starts.iter().filter_map(|it| self.0.remove(it)).collect()
    }

    /// Its place must be free.
    pub fn insert(&mut self, code: Code) {
        self.0.insert(code.range.start, code);
    }
}
