//! What a recording keeps of ART's memory, as attachments.

use std::ops::Range;

use super::code_info::{CodeInfo, OatVersion};
use crate::arch::Arch;
use crate::binary::Binary;

/// The kind of attachment that holds a [`CompiledMethod`].
pub const ART_CODE: &str = "art_code";
/// The kind that holds a [`LoadedDex`].
pub const ART_DEX: &str = "art_dex";

/// A method's machine code and its stack maps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompiledMethod<'a> {
    /// Of its mapping.
    pub path: &'a [u8],
    pub address: u64,
    pub arch: Arch,
    pub version: OatVersion,
    pub code: &'a [u8],
    /// Holds its `CodeInfo` at `info_start`.
    pub tables: &'a [u8],
    pub info_start: usize,
    /// For each method that the JIT inlined: its `ArtMethod`, and its index in its dex file.
    pub callees: Vec<(u64, u32)>,
}

impl<'a> CompiledMethod<'a> {
    /// `range` is that of a method's symbol.
    pub fn in_oat_file(binary: &'a Binary, version: OatVersion, range: Range<u64>) -> Option<Self> {
        let size = usize::try_from(range.end.checked_sub(range.start)?).ok()?;
        let header = binary.read(range.start.checked_sub(8)?, 8)?;
        let distance = version.distance_to_info(*header.first_chunk()?, size)?;
        let info = range.start.checked_sub(distance)?;
        let mut segments = binary.segments().iter();
        let segment = segments.find(|it| info.wrapping_sub(it.address) < it.size)?;
        Some(CompiledMethod {
            path: b"",
            address: range.start,
            arch: binary.arch()?,
            version,
            code: binary.read(range.start, size)?,
            tables: binary.read(segment.address, segment.size.try_into().ok()?)?,
            info_start: info.wrapping_sub(segment.address).try_into().ok()?,
            callees: Vec::new(),
        })
    }

    pub(super) fn info(&self) -> Option<CodeInfo<'a>> {
        CodeInfo::parse(self.version, self.tables, self.info_start, self.code.len())
    }

    /// Seven fields, each after its length in four bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (mut bytes, mut callees) = (Vec::new(), Vec::new());
        for (address, index) in &self.callees {
            callees.extend_from_slice(&address.to_le_bytes());
            callees.extend_from_slice(&index.to_le_bytes());
        }
        for field in [
            self.path,
            &self.address.to_le_bytes(),
            self.arch.name().as_bytes(),
            &self.version.0.to_le_bytes(),
            self.code,
            &self.tables[self.info_start..],
            &callees,
        ] {
            bytes.extend_from_slice(&(field.len() as u32).to_le_bytes());
            bytes.extend_from_slice(field);
        }
        bytes
    }

    pub fn parse(mut bytes: &'a [u8]) -> Option<Self> {
        let mut field = || {
            let length = u32::from_le_bytes(*bytes.split_off(..4)?.first_chunk()?);
            bytes.split_off(..length as usize)
        };
        let callee = |bytes: &[u8]| {
            let (address, index) = bytes.split_first_chunk()?;
            let index = u32::from_le_bytes(*index.first_chunk()?);
            Some((u64::from_le_bytes(*address), index))
        };
        Some(CompiledMethod {
            path: field()?,
            address: u64::from_le_bytes(*field()?.first_chunk()?),
            arch: Arch::from_uname(str::from_utf8(field()?).ok()?)?,
            version: OatVersion(u16::from_le_bytes(*field()?.first_chunk()?)),
            code: field()?,
            tables: field()?,
            info_start: 0,
            callees: field()?.chunks(12).map(callee).collect::<Option<_>>()?,
        })
    }
}

/// A dex file that ART had loaded. A method may be compiled from it and never be interpreted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LoadedDex<'a> {
    /// The SHA-1 in its header, which its compact form keeps.
    pub signature: &'a [u8; 20],
    pub path: &'a [u8],
}

impl<'a> LoadedDex<'a> {
    pub fn to_bytes(self) -> Vec<u8> {
        [self.signature, self.path].concat()
    }

    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (signature, path) = bytes.split_first_chunk()?;
        Some(LoadedDex { signature, path })
    }
}
