//! One ELF, PE or PDB file. Opening it reads the headers; all else is read on first use.

use std::fmt;
use std::fs::File;
use std::hash::Hasher;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use object::{CompressionFormat, elf};

use crate::arch::Arch;
use crate::build_id::BuildId;
use crate::bytes::{Bytes, Section};
use crate::error::Error;
use crate::file::{HeldFile, open_regular};
use crate::frame_table::{FrameFormat, FrameTable};
use crate::go::GoTable;
use crate::headers::{Format, Headers, SectionInfo, Segment};
use crate::table::SymbolTable;
use crate::{packed_module, vdso};

/// Bounds the memory that a damaged `.gnu_debugdata` can claim.
const LARGEST_DEBUG_DATA: u32 = 512 << 20;

pub struct Binary {
    data: Bytes,
    held: Option<HeldFile>,
    path: Option<PathBuf>,
    pub(crate) headers: Headers,
    has_code: bool,
    fingerprint: OnceLock<u64>,
    debug_data: OnceLock<Option<Box<Binary>>>,
    pub(crate) symbols: OnceLock<SymbolTable>,
    frame_tables: [OnceLock<Option<FrameTable>>; 2],
    pub(crate) go_table: OnceLock<Option<Box<GoTable>>>,
}

impl Binary {
    /// Maps a regular file and holds it open. Anything else is refused unopened.
    pub fn open(path: &Path) -> Result<Binary, Error> {
        let mut binary = match packed_module::unpack(path)? {
            Some(image) => Binary::from_bytes(image)?,
            None => Binary::from_file(open_regular(path)?)?,
        };
        // Only now: a search tries every file, also an earlier result that is to be replaced.
        crate::inputs::note(path);
        binary.path = Some(path.to_owned());
        Ok(binary)
    }

    pub fn from_file(file: File) -> Result<Binary, Error> {
        let held = HeldFile::new(file)?;
        Binary::parse(Bytes::map(held.file())?, Some(held))
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Result<Binary, Error> {
        Binary::parse(bytes.into(), None)
    }

    /// The running kernel's vdso, for programs of this one's architecture.
    pub fn own_vdso() -> Option<Binary> {
        Binary::from_bytes(vdso::own_image()?).ok()
    }

    /// Holds no descriptor: a recording can name more files than may be open.
    pub fn from_shared(data: Bytes) -> Result<Binary, Error> {
        Binary::parse(data, None)
    }

    pub(crate) fn shared(&self) -> Bytes {
        self.data.clone()
    }

    /// Keeps the mapping but no descriptor: a recording can name more files than may be open.
    pub fn open_unheld(path: &Path) -> Result<Binary, Error> {
        let mut binary = Binary::open(path)?;
        binary.held = None;
        Ok(binary)
    }

    fn parse(data: Bytes, held: Option<HeldFile>) -> Result<Binary, Error> {
        let headers = parse_headers(&data)?;
        Ok(Binary {
            data,
            held,
            path: None,
            has_code: headers.has_code(),
            headers,
            fingerprint: OnceLock::new(),
            debug_data: OnceLock::new(),
            symbols: OnceLock::new(),
            frame_tables: Default::default(),
            go_table: OnceLock::new(),
        })
    }

    /// Where it was opened, if it was by path.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Whether a kernel module's `.text`, which alone has names, is loaded before its other code.
    pub fn starts_with_text(&self) -> bool {
        let mut code = self.headers.sections.iter();
        let first = code.find(|section| section.is_code && section.size > 0);
        first.is_some_and(|section| self.headers.is_named(section, ".text"))
    }

    pub fn arch(&self) -> Option<Arch> {
        self.headers.arch
    }

    pub fn build_id(&self) -> Option<BuildId> {
        self.headers.build_id.clone()
    }

    /// A hash of the executable segments and their addresses, for files with no build-id.
    /// Never 0. Recordings store it, so its definition must not change.
    pub fn fingerprint(&self) -> u64 {
        *self.fingerprint.get_or_init(|| {
            let mut hasher = twox_hash::XxHash64::with_seed(0);
            for segment in self.segments().iter().filter(|segment| segment.executable) {
                hasher.write(&segment.address.to_le_bytes());
                // A segment may take in the headers, which `strip` rewrites.
                let skipped = self.headers.end.saturating_sub(segment.file_offset);
                let code = self.segment_bytes(segment);
                hasher.write(code.and_then(|c| c.get(skipped as usize..)).unwrap_or(&[]));
            }
            hasher.finish().max(1)
        })
    }

    /// The entry point, as the header has it: with the Thumb bit on 32-bit ARM.
    pub fn entry(&self) -> u64 {
        self.headers.entry
    }

    pub fn bytes(&self) -> &[u8] {
        &self.data
    }

    /// False for a file that holds debug information alone.
    pub fn has_code(&self) -> bool {
        self.has_code
    }

    pub fn frame_table(&self, format: FrameFormat) -> Option<&FrameTable> {
        let read = || {
            let (section, header) = match format {
                FrameFormat::EhFrame => (self.section(".eh_frame")?, self.section(".eh_frame_hdr")),
                FrameFormat::DebugFrame => (self.section(".debug_frame")?, None),
            };
            let word_size = if self.arch()?.is_64_bit() { 8 } else { 4 };
            Some(FrameTable::new(format, section, header, word_size))
        };
        self.frame_tables[format as usize]
            .get_or_init(read)
            .as_ref()
    }

    /// Whether it has DWARF, or is a PDB file.
    pub fn has_lines(&self) -> bool {
        let section = self.headers.section(".debug_info");
        self.is_pdb() || section.is_some_and(|section| section.contents.is_some())
    }

    /// Whether it is a Windows program or DLL.
    pub fn is_pe(&self) -> bool {
        self.headers.pe().is_some()
    }

    pub(crate) fn is_pdb(&self) -> bool {
        matches!(self.headers.format, Format::Pdb)
    }

    /// Where the linker of a Windows image wrote its PDB file.
    pub(crate) fn pdb_path(&self) -> Option<&[u8]> {
        Some(&self.headers.pe()?.pdb_path[..]).filter(|it| !it.is_empty())
    }

    /// Whether it is the DLL that holds Windows' loader.
    pub fn is_ntdll(&self) -> bool {
        self.headers.pe().is_some_and(|it| it.is_ntdll)
    }

    /// Whether the file has a table like `.symtab`, which names local functions too.
    pub fn has_full_symbols(&self) -> bool {
        match &self.headers.format {
            Format::Elf => self.headers.section_of_kind(elf::SHT_SYMTAB).is_some(),
            Format::Pe(facts) => facts.has_symbol_table,
            Format::Pdb => true,
        }
    }

    /// The loadable segments. A debug-only file has none, since its offsets mean nothing.
    pub fn segments(&self) -> &[Segment] {
        if self.has_code {
            &self.headers.segments
        } else {
            &[]
        }
    }

    /// The address at which a byte of the file is linked. Pass the offset of the instruction,
    /// not of its mapping: lld starts the code on the last file page of the segment before.
    pub fn address_of_offset(&self, file_offset: u64) -> Option<u64> {
        let find = |executable: bool| {
            self.segments().iter().find_map(|segment| {
                let within = file_offset.checked_sub(segment.file_offset)?;
                let fits = segment.executable == executable && within < segment.size;
                segment.address.checked_add(within).filter(|_| fits)
            })
        };
        find(true).or_else(|| find(false))
    }

    /// `len` bytes of the file as loaded at `address`, without relocation.
    pub fn read(&self, address: u64, len: usize) -> Option<&[u8]> {
        self.read_to_end(address)?.get(..len)
    }

    /// Likewise, up to the end of the segment.
    pub fn read_to_end(&self, address: u64) -> Option<&[u8]> {
        let (segment, within) = self.segment_at(address)?;
        self.segment_bytes(segment)?.get(within as usize..)
    }

    fn segment_at(&self, address: u64) -> Option<(&Segment, u64)> {
        self.segments().iter().find_map(|segment| {
            let within = address.checked_sub(segment.address)?;
            (within < segment.size).then_some((segment, within))
        })
    }

    fn segment_bytes(&self, segment: &Segment) -> Option<&[u8]> {
        let rest = self.data.get(segment.file_offset.try_into().ok()?..)?;
        rest.get(..segment.size.try_into().ok()?)
    }

    /// A section's contents. A compressed one is unpacked on each call, so keep the result.
    pub fn section(&self, name: &str) -> Option<Section> {
        match self.headers.section(name) {
            Some(section) => Some(Section {
                address: section.address,
                data: self.contents(section)?,
            }),
            None if self.has_code => self.section_from_program_headers(name),
            None => None,
        }
    }

    pub(crate) fn contents(&self, section: &SectionInfo) -> Option<Bytes> {
        let range = section.contents?;
        if range.format == CompressionFormat::None {
            return self.data.slice(range.offset, range.compressed_size);
        }
        let unpacked = range.data(self.bytes()).ok()?.decompress().ok()?;
        Some(unpacked.into_owned().into())
    }

    fn section_from_program_headers(&self, name: &str) -> Option<Section> {
        let segment = match name {
            ".eh_frame_hdr" => self.headers.eh_frame_hdr?,
            ".ARM.exidx" => self.headers.arm_exidx?,
            ".eh_frame" => self.eh_frame_extent()?,
            _ => return None,
        };
        Some(Section {
            address: segment.address,
            data: self.data.slice(segment.file_offset, segment.size)?,
        })
    }

    /// `.eh_frame_hdr` tells only where `.eh_frame` starts, so this runs to the segment's end.
    fn eh_frame_extent(&self) -> Option<Segment> {
        let header = self.section(".eh_frame_hdr")?;
        let bases = gimli::BaseAddresses::default().set_eh_frame_hdr(header.address);
        let address_size = if self.headers.is_64_bit { 8 } else { 4 };
        let parsed = gimli::EhFrameHdr::new(&header.data, gimli::LittleEndian)
            .parse(&bases, address_size)
            .ok()?;
        let address = parsed.eh_frame_ptr().direct().ok()?;
        let (segment, within) = self.segment_at(address)?;
        Some(Segment {
            file_offset: segment.file_offset.checked_add(within)?,
            address,
            size: segment.size - within,
            executable: false,
        })
    }

    /// The small ELF file packed in `.gnu_debugdata`: local symbols, and perhaps `.debug_frame`.
    pub fn debug_data(&self) -> Option<&Binary> {
        let unpack = || self.unpack_debug_data(LARGEST_DEBUG_DATA).map(Box::new);
        self.debug_data.get_or_init(unpack).as_deref()
    }

    fn unpack_debug_data(&self, most_bytes: u32) -> Option<Binary> {
        let packed = self.section(".gnu_debugdata")?.data;
        let memory_limit_kb = LARGEST_DEBUG_DATA.min(most_bytes.saturating_mul(8)) / 1024;
        let mut image = Vec::new();
        lzma_rust2::XzReader::new_mem_limit(&*packed, false, memory_limit_kb)
            .take(most_bytes.into())
            .read_to_end(&mut image)
            .ok()?;
        Binary::from_bytes(image).ok()
    }

    /// For a file that a recorded program made: what its `.gnu_debugdata` holds, or else itself.
    /// The result has nothing left to unpack, so its size bounds the memory that it can claim.
    pub fn unpacked_within(self, most_bytes: u32) -> Option<Binary> {
        let is_plain = |binary: &Binary| {
            let mut contents = binary.headers.sections.iter().filter_map(|it| it.contents);
            contents.all(|range| range.format == CompressionFormat::None)
        };
        let is_packed = |binary: &Binary| binary.headers.section(".gnu_debugdata").is_some();
        let outer = Some(self).filter(is_plain)?;
        if !is_packed(&outer) {
            return Some(outer);
        }
        (outer.unpack_debug_data(most_bytes)).filter(|inner| is_plain(inner) && !is_packed(inner))
    }

    /// The file name and CRC-32 that `.gnu_debuglink` gives for the separate debug file.
    pub fn debug_link(&self) -> Option<(Vec<u8>, u32)> {
        let link = self.section(".gnu_debuglink")?.data;
        let (name, crc) = link.split_last_chunk()?;
        let name = &name[..memchr::memchr(0, name)?];
        Some((name.to_vec(), u32::from_le_bytes(*crc)))
    }

    /// False once the held file was overwritten or truncated in place. Its mapping, which
    /// sections and symbol names point into, must not be touched after that.
    pub fn is_intact(&self) -> bool {
        self.held.as_ref().is_none_or(HeldFile::is_unchanged)
    }
}

fn parse_headers(data: &[u8]) -> Result<Headers, Error> {
    #[cfg(feature = "windows")]
    if let Some(headers) = crate::pe_headers::parse(data).or_else(|| crate::pdb_file::parse(data)) {
        return headers;
    }
    Headers::parse(data)
}

impl fmt::Debug for Binary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Binary")
            .field("arch", &self.headers.arch)
            .field("build_id", &self.headers.build_id)
            .finish_non_exhaustive()
    }
}
