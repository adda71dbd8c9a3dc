//! Names the stubs through which a binary calls other libraries: `memcpy@plt`.
//!
//! Stubs are not always in the order of their relocations, and their size depends on the linker
//! and its options. So each is decoded to the GOT slot it jumps through, and takes its name from
//! that slot's relocation.

mod decode;

use object::read::elf::{FileHeader, Rel, Rela, Sym};
use object::{LittleEndian as LE, elf};
use rustc_hash::FxHashMap;

use crate::binary::Binary;
use crate::elf_tables::{raw_table, records, without_thumb_bit};
use crate::table::{Name, TableBuilder, string_at};

const SECTIONS: [&str; 4] = [".plt", ".plt.sec", ".plt.got", ".iplt"];
const SUFFIX: &[u8] = b"@plt";
/// Keeps a damaged string table from being copied once for each stub.
const LONGEST_NAME: usize = 16 * 1024;

#[derive(Clone, Copy)]
enum Target {
    /// An index into `.dynsym`.
    Symbol(u32),
    /// The address of an IFUNC's resolver.
    Resolver(u64),
}

pub(crate) fn add_stubs<Elf: FileHeader<Endian = LE>>(builder: &mut TableBuilder, binary: &Binary) {
    let sections: Vec<_> = SECTIONS.iter().filter_map(|s| binary.section(s)).collect();
    let stubs: Vec<_> = sections
        .iter()
        .flat_map(|section| decode::stubs(binary.arch(), section))
        .collect();
    let mut targets = stubs.iter().map(|stub| (stub.slot, None)).collect();
    if !stubs.is_empty() {
        read_relocations::<Elf>(binary, &mut targets);
    }
    let resolvers = resolver_names(builder, &targets);
    let (symbols, strings) = raw_table(binary, elf::SHT_DYNSYM).unwrap_or_default();
    let symbols = records::<Elf::Sym>(&symbols);

    let first_stub = builder.candidates.len();
    for stub in &stubs {
        let name = targets[&stub.slot].and_then(|target| match target {
            Target::Symbol(i) => Some(string_at(&strings, symbols.get(i as usize)?.st_name(LE))),
            Target::Resolver(address) => Some(builder.name(resolvers[&address]?)),
        });
        if let Some(name) = name.filter(|name| name.len() <= LONGEST_NAME) {
            let name = [name, SUFFIX].concat();
            builder.add_function(stub.address, stub.size, &name);
        }
    }
    // What is left of a section, such as the lazy binder's entry, is plain `@plt`.
    for section in &sections {
        let named = &builder.candidates[first_stub..];
        if named.iter().all(|stub| stub.address != section.address) {
            builder.add_function(section.address, section.data.len() as u64, SUFFIX);
        }
    }
}

/// Fills in the target of each slot in `targets` that has a relocation.
fn read_relocations<Elf: FileHeader<Endian = LE>>(
    binary: &Binary,
    targets: &mut FxHashMap<u64, Option<Target>>,
) {
    // A large library has hundreds of thousands of relocations, nearly all outside the GOT.
    let (first, last) = (targets.keys().min().copied(), targets.keys().max().copied());
    let mut note = |slot: u64, symbol: u32, addend: Option<i64>| {
        let may_be_target = (first..=last).contains(&Some(slot));
        let Some(target) = may_be_target.then(|| targets.get_mut(&slot)).flatten() else {
            return;
        };
        *target = if symbol != 0 {
            Some(Target::Symbol(symbol))
        } else {
            // 32-bit relocations keep their addend in the slot.
            let stored = || Some(u32::from_le_bytes(*binary.read(slot, 4)?.first_chunk()?).into());
            let resolver = addend.or_else(stored);
            resolver.map(|value| Target::Resolver(without_thumb_bit(binary.arch(), value as u64)))
        };
    };
    for section in binary.headers.sections.iter().filter(|s| s.is_loaded) {
        let contents = || binary.contents(section).unwrap_or_default();
        if section.kind == elf::SHT_RELA {
            for entry in records::<Elf::Rela>(&contents()) {
                let addend = Some(entry.r_addend(LE).into());
                note(entry.r_offset(LE).into(), entry.r_sym(LE, false), addend);
            }
        } else if section.kind == elf::SHT_REL {
            for entry in records::<Elf::Rel>(&contents()) {
                note(entry.r_offset(LE).into(), entry.r_sym(LE), None);
            }
        }
    }
}

/// The name at each resolver's address. The shortest is the one that callers know: `strlen`,
/// rather than `strlen_ifunc`.
fn resolver_names(
    builder: &TableBuilder,
    targets: &FxHashMap<u64, Option<Target>>,
) -> FxHashMap<u64, Option<Name>> {
    let mut names = FxHashMap::<u64, Option<Name>>::default();
    for target in targets.values() {
        if let Some(Target::Resolver(address)) = target {
            names.insert(*address, None);
        }
    }
    let len = |name: Name| builder.name(name).len();
    for candidate in &builder.candidates {
        if let Some(best) = names.get_mut(&candidate.address)
            && best.is_none_or(|best| len(candidate.name) < len(best))
        {
            *best = Some(candidate.name);
        }
    }
    names
}
