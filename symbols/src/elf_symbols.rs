//! Gathers the names of a binary's code from its symbol tables and its PLT.

use object::read::elf::{FileHeader, Sym};
use object::{LittleEndian as LE, elf};

use crate::arch::Arch;
use crate::art::is_oat_marker;
use crate::binary::Binary;
use crate::elf_tables::{raw_table, records, without_thumb_bit};
use crate::headers::{Elf32, Elf64, SectionInfo};
use crate::plt;
use crate::shared_code::Folder;
use crate::table::{Binding, Candidate, Name, SymbolTable, TableBuilder, string_at};

impl Binary {
    pub fn symbols(&self) -> &SymbolTable {
        self.symbols.get_or_init(|| load(self))
    }

    /// The address of a function or variable in `.dynsym`.
    pub fn exported(&self, name: &str) -> Option<u64> {
        match self.headers.is_64_bit {
            true => exported::<Elf64>(self, name),
            false => exported::<Elf32>(self, name),
        }
    }
}

fn load(binary: &Binary) -> SymbolTable {
    #[cfg(feature = "windows")]
    if binary.is_pe() || binary.is_pdb() {
        let mut builder = TableBuilder::default();
        // Microsoft's linker folds functions by default, and MinGW's cannot.
        if binary.is_pdb() {
            crate::pdb_file::add_symbols(&mut builder, binary.bytes());
            return builder.finish().marking_shared_code(Folder::Linker);
        }
        crate::pe_symbols::add_symbols(&mut builder, binary);
        return builder.finish().marking_shared_code(Folder::Compiler);
    }
    if binary.headers.is_64_bit {
        load_as::<Elf64>(binary)
    } else {
        load_as::<Elf32>(binary)
    }
}

fn load_as<Elf: FileHeader<Endian = LE>>(binary: &Binary) -> SymbolTable {
    let mut builder = TableBuilder::default();
    if binary.has_full_symbols() {
        add_table::<Elf>(&mut builder, binary, elf::SHT_SYMTAB);
    } else if let Some(packed) = binary.debug_data()
        && packed.headers.is_64_bit == binary.headers.is_64_bit
    {
        add_table::<Elf>(&mut builder, packed, elf::SHT_SYMTAB);
    }
    if !binary.has_full_symbols()
        && let Some(table) = binary.go_table()
    {
        table.add_symbols(&mut builder);
    }
    // A packed or partly stripped table leaves the exported symbols out.
    add_table::<Elf>(&mut builder, binary, elf::SHT_DYNSYM);
    plt::add_stubs::<Elf>(&mut builder, binary);
    builder.finish().marking_shared_code(folder(binary))
}

/// lld, mold and gold can fold functions, and GNU ld cannot. Android's NDK uses lld or gold.
fn folder(binary: &Binary) -> Folder {
    let comment = binary.section(".comment");
    let mentions = |linker: &&str| {
        (comment.iter()).any(|it| memchr::memmem::find(&it.data, linker.as_bytes()).is_some())
    };
    let notes = [".note.gnu.gold-version", ".note.android.ident"];
    let can_fold = ["LLD", "mold"].iter().any(mentions)
        || notes.iter().any(|it| binary.headers.section(it).is_some());
    if can_fold {
        Folder::Linker
    } else {
        Folder::Compiler
    }
}

fn exported<Elf: FileHeader<Endian = LE>>(binary: &Binary, name: &str) -> Option<u64> {
    let (symbols, strings) = raw_table(binary, elf::SHT_DYNSYM)?;
    let mut defined =
        (records::<Elf::Sym>(&symbols).iter()).filter(|it| section_of(binary, *it).is_some());
    let symbol = defined.find(|it| string_at(&strings, it.st_name(LE)) == name.as_bytes())?;
    Some(symbol.st_value(LE).into())
}

fn add_table<Elf: FileHeader<Endian = LE>>(
    builder: &mut TableBuilder,
    binary: &Binary,
    kind: elf::SectionType,
) {
    let Some((symbols, strings)) = raw_table(binary, kind) else {
        return;
    };
    let symbols = records::<Elf::Sym>(&symbols);
    let table = builder.share_names(strings.clone());
    builder.candidates.reserve(symbols.len());
    for symbol in symbols {
        let name = Name {
            table,
            offset: symbol.st_name(LE),
        };
        if (1..strings.len()).contains(&(name.offset as usize))
            && let Some(section) = section_of(binary, symbol)
            && names_code(symbol, section, &strings)
        {
            let candidate = candidate(binary.arch(), symbol, section, name);
            builder.candidates.push(candidate);
        }
    }
}

pub(crate) fn section_of<'a>(
    binary: &'a Binary,
    symbol: &impl Sym<Endian = LE>,
) -> Option<&'a SectionInfo> {
    let index = symbol.st_shndx(LE).index()?;
    let section = binary.headers.sections.get(usize::from(index))?;
    // The sections of a kernel module all start at 0, so only one can have names.
    let is_placed = !binary.headers.is_relocatable || binary.headers.is_named(section, ".text");
    (section.is_loaded && is_placed).then_some(section)
}

fn is_function(symbol: &impl Sym) -> bool {
    matches!(symbol.st_type(), elf::STT_FUNC | elf::STT_GNU_IFUNC)
}

/// Assembly often leaves out a function's type, so labels among code count as well.
fn names_code(symbol: &impl Sym<Endian = LE>, section: &SectionInfo, strings: &[u8]) -> bool {
    if is_function(symbol) {
        return true;
    }
    if !section.is_code || !matches!(symbol.st_type(), elf::STT_NOTYPE | elf::STT_OBJECT) {
        return false;
    }
    let name = string_at(strings, symbol.st_name(LE));
    let name = name.strip_prefix(b"__dl_").unwrap_or(name);
    let is_mapping_symbol = matches!(
        name,
        [b'$', b'a' | b'd' | b't' | b'x'] | [b'$', b'a' | b'd' | b't' | b'x', b'.', ..]
    );
    !is_mapping_symbol && !name.starts_with(b".L") && !is_oat_marker(name)
}

fn candidate(
    arch: Option<Arch>,
    symbol: &impl Sym<Endian = LE>,
    section: &SectionInfo,
    name: Name,
) -> Candidate {
    let address = without_thumb_bit(arch, symbol.st_value(LE).into());
    let size: u64 = symbol.st_size(LE).into();
    let end = match size {
        0 if address < section.address => address,
        0 => section.address.saturating_add(section.size),
        _ => address.saturating_add(size),
    };
    Candidate {
        address,
        end,
        name,
        has_size: size > 0,
        is_function: is_function(symbol),
        binding: match symbol.st_bind() {
            elf::STB_GLOBAL => Binding::Global,
            elf::STB_WEAK => Binding::Weak,
            _ => Binding::Local,
        },
    }
}
