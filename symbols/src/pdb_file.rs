//! A PDB file: the debug half of a Windows image, which names it by a GUID and an age.

use std::io::Cursor;

use pdb_addr2line::pdb::{self, FallibleIterator, PDB, SymbolData};
use rustc_hash::FxHashMap;

use crate::arch::Arch;
use crate::build_id::BuildId;
use crate::error::Error;
use crate::headers::{Format, Headers};
use crate::table::TableBuilder;

const MAGIC: &[u8] = b"Microsoft C/C++ MSF 7.00\r\n\x1aDS";

pub(crate) fn open(data: &[u8]) -> pdb::Result<PDB<'_, Cursor<&[u8]>>> {
    PDB::open(Cursor::new(data))
}

/// `None` for a file of another kind.
pub(crate) fn parse(data: &[u8]) -> Option<Result<Headers, Error>> {
    let headers = data.starts_with(MAGIC).then(|| read_headers(data))?;
    Some(headers.map_err(|error| Error::DamagedPdb(error.to_string())))
}

fn read_headers(data: &[u8]) -> pdb::Result<Headers> {
    let mut file = open(data)?;
    let (identity, debug) = (file.pdb_information()?, file.debug_information()?);
    // Tools that edit a PDB raise its own age. The linker's, which the image has, stays.
    let age = debug.age().unwrap_or(identity.age);
    let arch = match debug.machine_type() {
        Ok(pdb::MachineType::Amd64) => Some(Arch::X86_64),
        Ok(pdb::MachineType::X86) => Some(Arch::X86),
        Ok(pdb::MachineType::Arm64) => Some(Arch::Arm64),
        _ => None,
    };
    Ok(Headers {
        is_64_bit: arch.is_some_and(Arch::is_64_bit),
        arch,
        build_id: BuildId::of_windows(identity.guid.to_bytes_le(), age),
        format: Format::Pdb,
        ..Headers::default()
    })
}

/// Keeps what was read before any damage.
pub(crate) fn add_symbols(builder: &mut TableBuilder, data: &[u8]) {
    _ = try_add_symbols(builder, data);
}

fn try_add_symbols(builder: &mut TableBuilder, data: &[u8]) -> pdb::Result<()> {
    let mut file = open(data)?;
    let map = file.address_map()?;
    let address_of = |offset: pdb::PdbInternalSectionOffset| Some(offset.to_rva(&map)?.0);

    // Public symbols have the linker's names, which tell overloads apart, but no sizes.
    let globals = file.global_symbols()?;
    let mut publics: FxHashMap<u32, Vec<&[u8]>> = FxHashMap::default();
    let mut symbols = globals.iter();
    while let Some(symbol) = symbols.next()? {
        if let Ok(SymbolData::Public(public)) = symbol.parse()
            && (public.function || public.code)
            && let Some(address) = address_of(public.offset)
        {
            publics
                .entry(address)
                .or_default()
                .push(public.name.as_bytes());
        }
    }

    let debug = file.debug_information()?;
    let mut sized = rustc_hash::FxHashSet::default();
    let mut modules = debug.modules()?;
    while let Some(module) = modules.next()? {
        let Some(info) = file.module_info(&module)? else {
            continue;
        };
        let (mut symbols, mut latest) = (info.symbols()?, Vec::new());
        while let Some(symbol) = symbols.next()? {
            let (offset, size) = match symbol.parse() {
                Ok(SymbolData::Procedure(it)) => {
                    latest = it.name.as_bytes().to_vec();
                    (it.offset, it.len)
                }
                // The rarely run part of the function that was listed last.
                Ok(SymbolData::SeparatedCode(it)) => (it.offset, it.len),
                _ => continue,
            };
            let Some(address) = address_of(offset) else {
                continue;
            };
            let is_first = sized.insert(address);
            let mut add = |name| builder.add_function(address.into(), size.into(), name);
            match publics.get(&address) {
                Some(names) if is_first => names.iter().copied().for_each(add),
                Some(_) => {}
                None => add(&latest),
            }
        }
    }

    // Code that was compiled without debug information has only a public name. The piece of an
    // object file that it starts may go on with static functions, unless it is the function's own.
    let mut pieces = debug.section_contributions()?;
    while let Some(piece) = pieces.next()? {
        if let Some(address) = address_of(piece.offset)
            && piece.characteristics.comdat()
            && !sized.contains(&address)
        {
            for name in publics.get(&address).into_iter().flatten() {
                builder.add_function(address.into(), piece.size.into(), name);
            }
        }
    }
    Ok(())
}
