//! An ELF file's headers, read once into a form that is the same for 32 and 64 bits.

use object::read::elf::{
    CompressionHeader, FileHeader, NoteIterator, ProgramHeader, SectionHeader,
};
use object::{CompressedFileRange, CompressionFormat, FileKind, LittleEndian as LE, elf};

use crate::arch::Arch;
use crate::build_id::BuildId;
use crate::error::Error;
use crate::table::string_at;

pub(crate) type Elf32 = elf::FileHeader32<LE>;
pub(crate) type Elf64 = elf::FileHeader64<LE>;

/// The most that zlib can do. Debug information shrinks about fourfold.
const MOST_GROWTH: u64 = 1032;
const ALWAYS_UNPACKED: u64 = 1 << 20;
const NEVER_UNPACKED: u64 = 8 << 30;

/// The part of a loadable segment that comes from the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    pub file_offset: u64,
    pub address: u64,
    pub size: u64,
    pub executable: bool,
}

pub(crate) struct SectionInfo {
    /// Where the name starts in the table of section names.
    pub name: u32,
    pub kind: elf::SectionType,
    pub address: u64,
    pub size: u64,
    pub link: u32,
    pub is_loaded: bool,
    pub is_code: bool,
    /// `None` if the file has no bytes for it, as with the code of a debug-only file.
    pub contents: Option<CompressedFileRange>,
}

#[derive(Default)]
#[cfg_attr(not(feature = "windows"), allow(dead_code))]
pub(crate) enum Format {
    #[default]
    Elf,
    Pe(PeFacts),
    Pdb,
}

/// What only a Windows image has.
#[cfg_attr(not(feature = "windows"), allow(dead_code))]
pub(crate) struct PeFacts {
    /// What its DWARF adds to each address.
    pub image_base: u64,
    /// Its address and size.
    pub function_table: (u32, u32),
    /// Where the linker wrote the PDB file. Empty if it wrote none.
    pub pdb_path: Vec<u8>,
    pub has_symbol_table: bool,
    pub is_ntdll: bool,
}

#[derive(Default)]
pub(crate) struct Headers {
    pub format: Format,
    pub is_64_bit: bool,
    /// As a kernel module is: each section counts addresses from 0.
    pub is_relocatable: bool,
    pub arch: Option<Arch>,
    pub entry: u64,
    pub build_id: Option<BuildId>,
    /// Where the file header and the program headers after it end.
    pub end: u64,
    pub segments: Vec<Segment>,
    pub eh_frame_hdr: Option<Segment>,
    pub arm_exidx: Option<Segment>,
    pub sections: Vec<SectionInfo>,
    pub section_names: Vec<u8>,
}

impl Headers {
    pub fn parse(data: &[u8]) -> Result<Headers, Error> {
        match FileKind::parse(data) {
            Ok(FileKind::Elf32) => Headers::parse_as::<Elf32>(data),
            Ok(FileKind::Elf64) => Headers::parse_as::<Elf64>(data),
            _ => Err(Error::NotElf),
        }
    }

    fn parse_as<Elf: FileHeader<Endian = LE>>(data: &[u8]) -> Result<Headers, Error> {
        let header = Elf::parse(data)?;
        header.endian()?;
        let programs = header.program_headers(LE, data)?;
        let mut headers = Headers {
            is_64_bit: header.is_class_64(),
            is_relocatable: header.e_type(LE) == elf::ET_REL,
            arch: arch_of(header.e_machine(LE)),
            entry: header.e_entry(LE).into(),
            end: (size_of::<Elf>() + size_of_val(programs)) as u64,
            ..Headers::default()
        };
        for program in programs {
            headers.add_program::<Elf>(program, data);
        }
        // A loader needs no sections, so a file may run with them damaged or cut off.
        let sections = header.section_headers(LE, data).unwrap_or_default();
        for section in sections {
            headers.add_section::<Elf>(section, data);
        }
        let names = header.shstrndx(LE, data).ok();
        let names = names.and_then(|index| sections.get(index as usize)?.data(LE, data).ok());
        headers.section_names = names.unwrap_or_default().to_vec();
        headers.note_gnu_compression(data);
        for section in &mut headers.sections {
            section.contents.take_if(|it| !is_plausible(it));
        }
        Ok(headers)
    }

    /// Older tools mark a compressed section by the name `.zdebug_*`, with a header of their own.
    fn note_gnu_compression(&mut self, data: &[u8]) {
        for section in &mut self.sections {
            if string_at(&self.section_names, section.name).starts_with(b".zdebug_") {
                section.contents = section.contents.and_then(|range| {
                    let bytes = range.data(data).ok()?.data;
                    let size = bytes.strip_prefix(b"ZLIB")?.first_chunk()?;
                    Some(CompressedFileRange {
                        format: CompressionFormat::Zlib,
                        offset: range.offset + 12,
                        compressed_size: range.compressed_size.checked_sub(12)?,
                        uncompressed_size: u64::from_be_bytes(*size),
                    })
                });
            }
        }
    }

    fn add_program<Elf: FileHeader<Endian = LE>>(
        &mut self,
        program: &Elf::ProgramHeader,
        data: &[u8],
    ) {
        let segment = Segment {
            file_offset: program.p_offset(LE).into(),
            address: program.p_vaddr(LE).into(),
            size: program.p_filesz(LE).into(),
            executable: program.p_flags(LE).contains(elf::PF_X),
        };
        match program.p_type(LE) {
            elf::PT_LOAD => self.segments.push(segment),
            elf::PT_GNU_EH_FRAME => self.eh_frame_hdr = Some(segment),
            elf::PT_ARM_EXIDX if self.arch == Some(Arch::Arm) => self.arm_exidx = Some(segment),
            _ => self.add_notes::<Elf>(program.notes(LE, data)),
        }
    }

    fn add_section<Elf: FileHeader<Endian = LE>>(
        &mut self,
        section: &Elf::SectionHeader,
        data: &[u8],
    ) {
        self.add_notes::<Elf>(section.notes(LE, data));
        let flags = section.sh_flags(LE);
        self.sections.push(SectionInfo {
            name: section.sh_name(LE),
            kind: section.sh_type(LE),
            address: section.sh_addr(LE).into(),
            size: section.sh_size(LE).into(),
            link: section.sh_link(LE),
            is_loaded: flags.contains(elf::SHF_ALLOC),
            is_code: flags.contains(elf::SHF_EXECINSTR),
            contents: contents_of::<Elf>(section, data),
        });
    }

    fn add_notes<Elf: FileHeader<Endian = LE>>(
        &mut self,
        notes: object::Result<Option<NoteIterator<'_, Elf>>>,
    ) {
        let Ok(Some(notes)) = notes else { return };
        for note in notes.map_while(Result::ok) {
            if note.name() == elf::ELF_NOTE_GNU && note.n_type(LE) == elf::NT_GNU_BUILD_ID {
                self.build_id = BuildId::new(note.desc());
            }
        }
    }

    pub fn pe(&self) -> Option<&PeFacts> {
        match &self.format {
            Format::Pe(facts) => Some(facts),
            _ => None,
        }
    }

    pub fn section(&self, name: &str) -> Option<&SectionInfo> {
        let find = |name: &str| self.sections.iter().find(|it| self.is_named(it, name));
        find(name).or_else(|| find(&format!(".zdebug_{}", name.strip_prefix(".debug_")?)))
    }

    pub fn is_named(&self, section: &SectionInfo, name: &str) -> bool {
        let names = self.section_names.get(section.name as usize..);
        let rest = names.and_then(|names| names.strip_prefix(name.as_bytes()));
        rest.is_some_and(|rest| rest.first() == Some(&0))
    }

    pub fn section_of_kind(&self, kind: elf::SectionType) -> Option<&SectionInfo> {
        self.sections.iter().find(|section| section.kind == kind)
    }

    /// False for a debug-only file, whose program headers may describe bytes that are gone.
    pub fn has_code(&self) -> bool {
        let mut code = self.sections.iter().filter(|section| section.is_code);
        match code.next() {
            // A packer leaves the first section empty.
            Some(_) if self.pe().is_some() => self.segments.iter().any(|it| it.executable),
            Some(first) => first.contents.is_some(),
            None => self.segments.iter().any(|s| s.executable && s.size > 0),
        }
    }
}

/// Unpacking claims the stated size at once.
fn is_plausible(range: &CompressedFileRange) -> bool {
    let most = range.compressed_size.saturating_mul(MOST_GROWTH);
    range.format == CompressionFormat::None
        || range.uncompressed_size <= most.clamp(ALWAYS_UNPACKED, NEVER_UNPACKED)
}

fn arch_of(machine: elf::Machine) -> Option<Arch> {
    match machine {
        elf::EM_X86_64 => Some(Arch::X86_64),
        elf::EM_386 => Some(Arch::X86),
        elf::EM_AARCH64 => Some(Arch::Arm64),
        elf::EM_ARM => Some(Arch::Arm),
        _ => None,
    }
}

fn contents_of<Elf: FileHeader<Endian = LE>>(
    section: &Elf::SectionHeader,
    data: &[u8],
) -> Option<CompressedFileRange> {
    let range = section.file_range(LE)?;
    let Some((header, offset, compressed_size)) = section.compression(LE, data).ok()? else {
        return Some(CompressedFileRange::none(Some(range)));
    };
    let format = match header.ch_type(LE) {
        elf::ELFCOMPRESS_ZLIB => CompressionFormat::Zlib,
        elf::ELFCOMPRESS_ZSTD => CompressionFormat::Zstandard,
        _ => return None,
    };
    Some(CompressedFileRange {
        format,
        offset,
        compressed_size,
        uncompressed_size: header.ch_size(LE).into(),
    })
}
