//! The names in a Windows image itself: its COFF symbols, which MinGW leaves in, and its exports.
//!
//! Neither has sizes. The table of functions gives those.

use object::pe::{ImageNtHeaders32, ImageNtHeaders64};
use object::read::pe::{ExportTarget, ImageNtHeaders, PeFile};
use object::{Object, ObjectSymbol, SymbolKind};

use crate::binary::Binary;
use crate::headers::SectionInfo;
use crate::table::{Binding, Candidate, TableBuilder};

struct Label<'a> {
    address: u64,
    name: &'a [u8],
    is_function: bool,
    binding: Binding,
}

pub(crate) fn add_symbols(builder: &mut TableBuilder, binary: &Binary) {
    let labels = match binary.headers.is_64_bit {
        true => labels::<ImageNtHeaders64>(binary.bytes()),
        false => labels::<ImageNtHeaders32>(binary.bytes()),
    };
    let functions = binary.pe_functions();
    for label in labels.unwrap_or_default() {
        let address = label.address;
        let Some(section) = code_section_at(binary, address) else {
            continue;
        };
        let listed = functions.and_then(|it| it.extent(address));
        let listed = listed.filter(|it| it.start == address);
        let next_listed = functions.and_then(|it| it.next_start_after(address));
        let end = match &listed {
            Some(extent) => extent.end,
            // Among exports alone, the next name is no bound: functions without names lie between.
            None if !binary.has_full_symbols() => continue,
            None => (section.address + section.size).min(next_listed.unwrap_or(u64::MAX)),
        };
        let name = builder.copy_name(label.name);
        builder.candidates.push(Candidate {
            address,
            end,
            name,
            has_size: listed.is_some(),
            is_function: label.is_function,
            binding: label.binding,
        });
    }
}

fn code_section_at(binary: &Binary, address: u64) -> Option<&SectionInfo> {
    let mut code = binary.headers.sections.iter().filter(|it| it.is_code);
    code.find(|it| address.wrapping_sub(it.address) < it.size)
}

fn labels<Pe: ImageNtHeaders>(data: &[u8]) -> Option<Vec<Label<'_>>> {
    let file = PeFile::<Pe>::parse(data).ok()?;
    let symbols = file.symbols().filter_map(|symbol| {
        let name = symbol.name_bytes().ok()?;
        let is_function = symbol.kind() == SymbolKind::Text;
        let is_section = symbol.kind() == SymbolKind::Section || name.starts_with(b".");
        // The linker's own marks, such as `__end__`, would pass for the code that follows them.
        let is_mark = !is_function && name.starts_with(b"__") && name.ends_with(b"__");
        (symbol.section_index().is_some() && !is_section && !is_mark).then_some(())?;
        Some(Label {
            address: symbol.address().checked_sub(file.relative_address_base())?,
            // 32-bit compilers put an underscore before each name.
            name: (name.strip_prefix(b"_").filter(|_| !file.is_64())).unwrap_or(name),
            is_function,
            binding: match symbol.is_global() {
                true => Binding::Global,
                false => Binding::Local,
            },
        })
    });
    let mut labels = Vec::from_iter(symbols);
    let exports = file.export_table().ok().flatten();
    let exports = exports.and_then(|it| it.exports().ok()).unwrap_or_default();
    labels.extend(exports.iter().filter_map(|export| match export.target {
        ExportTarget::Address(address) => Some(Label {
            address: address.into(),
            name: export.name?,
            is_function: true,
            // A function may be exported under many names, of which its symbol is the source's.
            binding: Binding::Weak,
        }),
        _ => None,
    }));
    Some(labels)
}
