//! Turns a function's bytes into instructions.

#[cfg(feature = "disassembly")]
mod decode;
mod error;
mod instruction;
mod regions;

use std::ops::Range;

use self::regions::{Encoding, Regions};
use crate::arch::Arch;
use crate::binary::Binary;

pub use self::error::DisassemblyError;
pub use self::instruction::Instruction;

/// Bounds the work that a damaged symbol's size can cause.
const LARGEST_FUNCTION: u64 = 4 << 20;

#[derive(Clone, Debug)]
pub struct Disassembly {
    /// In order, and without gaps.
    pub instructions: Vec<Instruction>,
    /// 32-bit ARM keeps constants among its code, and only mapping symbols say where.
    pub may_hide_data: bool,
}

/// `range` must start at a function. `debug` is a copy of `code` that may have more symbols.
pub fn disassemble(
    code: &Binary,
    debug: Option<&Binary>,
    range: Range<u64>,
) -> Result<Disassembly, DisassemblyError> {
    let size = range.end.saturating_sub(range.start);
    if size > LARGEST_FUNCTION {
        return Err(DisassemblyError::TooLarge);
    }
    let bytes = code.read(range.start, size as usize);
    let bytes = bytes.ok_or(DisassemblyError::NoBytes)?;
    let regions = Regions::of(code, debug, &range)?;
    let mut instructions = Vec::new();
    for (part, encoding) in regions.parts {
        let offset = |address: u64| (address - range.start) as usize;
        let bytes = &bytes[offset(part.start)..offset(part.end)];
        instructions.extend(decode(encoding, part.start, bytes)?);
    }
    Ok(Disassembly {
        instructions,
        may_hide_data: regions.may_hide_data,
    })
}

/// Addresses count from the start of `code`. `None` for 32-bit ARM, which mixes in constants.
pub(crate) fn disassemble_bytes(arch: Arch, code: &[u8]) -> Option<Vec<Instruction>> {
    let encoding = match arch {
        _ if code.len() as u64 > LARGEST_FUNCTION => return None,
        Arch::X86_64 => Encoding::X86_64,
        Arch::X86 => Encoding::X86,
        Arch::Arm64 => Encoding::Arm64,
        Arch::Arm => return None,
    };
    decode(encoding, 0, code).ok()
}

#[cfg(feature = "disassembly")]
fn decode(encoding: Encoding, at: u64, bytes: &[u8]) -> Result<Vec<Instruction>, DisassemblyError> {
    decode::all(encoding, at, bytes).map_err(|error| DisassemblyError::Failed(error.to_string()))
}

#[cfg(not(feature = "disassembly"))]
fn decode(_: Encoding, _: u64, _: &[u8]) -> Result<Vec<Instruction>, DisassemblyError> {
    Err(DisassemblyError::NotBuilt)
}
