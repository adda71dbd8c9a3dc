//! The headers of a Windows program or DLL, in the same form as an ELF file's.
//!
//! Addresses count from the start of the image, as Windows' own tools and tables do.

use object::pe::{self, ImageNtHeaders32, ImageNtHeaders64};
use object::read::pe::{ImageNtHeaders, ImageOptionalHeader, PeFile};
use object::{CompressedFileRange, FileKind, LittleEndian as LE, Object, elf};

use crate::arch::Arch;
use crate::build_id::BuildId;
use crate::error::Error;
use crate::headers::{Format, Headers, PeFacts, SectionInfo, Segment};

/// Longer than any that is looked for. Each of many sections could share one huge name.
const LONGEST_SECTION_NAME: usize = 32;

/// `None` for a file of another kind.
pub(crate) fn parse(data: &[u8]) -> Option<Result<Headers, Error>> {
    match FileKind::parse(data).ok()? {
        FileKind::Pe32 => Some(parse_as::<ImageNtHeaders32>(data)),
        FileKind::Pe64 => Some(parse_as::<ImageNtHeaders64>(data)),
        _ => None,
    }
}

fn parse_as<Pe: ImageNtHeaders>(data: &[u8]) -> Result<Headers, Error> {
    let file = PeFile::<Pe>::parse(data)?;
    let (coff, optional) = (
        file.nt_headers().file_header(),
        file.nt_headers().optional_header(),
    );
    let symbols = file.nt_headers().symbols(data).unwrap_or_default();
    let pdb = file.pdb_info().ok().flatten();
    let exports = file.export_table().ok().flatten();
    let own_name = exports.and_then(|it| it.name_from_pointer(it.directory().name.get(LE)).ok());
    let function_table = file.data_directory(pe::IMAGE_DIRECTORY_ENTRY_EXCEPTION);
    let mut headers = Headers {
        is_64_bit: file.is_64(),
        arch: match coff.machine.get(LE) {
            pe::IMAGE_FILE_MACHINE_AMD64 => Some(Arch::X86_64),
            pe::IMAGE_FILE_MACHINE_I386 => Some(Arch::X86),
            pe::IMAGE_FILE_MACHINE_ARM64 => Some(Arch::Arm64),
            // As in .NET's precompiled code for Linux, which its runtime names.
            _ => return Err(Error::NotElf),
        },
        entry: optional.address_of_entry_point().into(),
        build_id: pdb.and_then(|it| BuildId::of_windows(it.guid(), it.age())),
        format: Format::Pe(PeFacts {
            image_base: optional.image_base(),
            function_table: function_table.map_or((0, 0), |it| it.address_range()),
            pdb_path: pdb.map(|it| it.path().to_vec()).unwrap_or_default(),
            has_symbol_table: !symbols.is_empty(),
            is_ntdll: own_name.is_some_and(|it| it.eq_ignore_ascii_case(b"ntdll.dll")),
        }),
        ..Headers::default()
    };
    headers.segments.push(Segment {
        file_offset: 0,
        address: 0,
        size: optional.size_of_headers().into(),
        executable: false,
    });
    for section in file.section_table().iter() {
        let (offset, size) = section.pe_file_range();
        let segment = Segment {
            file_offset: offset.into(),
            address: section.virtual_address.get(LE).into(),
            size: size.into(),
            executable: (section.characteristics.get(LE)).contains(pe::IMAGE_SCN_MEM_EXECUTE),
        };
        let name = match section.name(symbols.strings()).unwrap_or_default() {
            // Its addresses are not relative, so its rules would land on other code.
            b".debug_frame" => &[],
            name => name,
        };
        let name_start = headers.section_names.len() as u32;
        (headers.section_names).extend(name.iter().take(LONGEST_SECTION_NAME).chain(&[0]));
        headers.sections.push(SectionInfo {
            name: name_start,
            kind: elf::SHT_PROGBITS,
            address: segment.address,
            size: section.virtual_size.get(LE).into(),
            link: 0,
            is_loaded: true,
            is_code: segment.executable,
            contents: (size > 0)
                .then(|| CompressedFileRange::none(Some((segment.file_offset, segment.size)))),
        });
        headers.segments.extend((size > 0).then_some(segment));
    }
    Ok(headers)
}
