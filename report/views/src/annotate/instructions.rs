//! The part of an annotation that goes by address.

use std::collections::BTreeSet;
use std::io;

use frameperf_profile::{Address, Place};

use super::annotation::{Annotation, Sources, quote, quote_inlined};
use super::table::{Printer, Row};
use crate::styled::TextOut;

pub fn write(
    annotation: &Annotation,
    sources: &Sources,
    printer: &Printer,
    out: &mut dyn TextOut,
) -> io::Result<()> {
    let listing = &annotation.listing;
    let decoded = (listing.instructions.keys()).filter(|_| printer.options.disassembly);
    let addresses: BTreeSet<Address> = decoded.chain(annotation.shares.keys()).copied().collect();
    let addresses = Vec::from_iter(addresses);
    let symbol_of = |address: Address| listing.symbols.range(..=address).next_back();
    for part in addresses.chunk_by(|&a, &b| symbol_of(a) == symbol_of(b)) {
        let symbol = symbol_of(part[0]);
        let row = |address: &Address| {
            let instruction = listing.instructions.get(address);
            let instruction = instruction.filter(|_| printer.options.disassembly);
            let offset = symbol.map(|(start, _)| format!("+{:#x}", *address - *start));
            Row {
                caption: (annotation.place(*address)).map(|it| caption(it, sources)),
                share: annotation.shares.get(address).cloned().unwrap_or_default(),
                label: format!("{address:x}"),
                text: (instruction.map(|it| it.text.clone()).or(offset)).unwrap_or_default(),
                inlined: Vec::new(),
            }
        };
        let name = symbol.map_or(annotation.function.name, |(_, name)| name);
        printer.write(name, "Address", &Vec::from_iter(part.iter().map(row)), out)?;
    }
    Ok(())
}

fn caption(place: &Place, sources: &Sources) -> String {
    match (&place.inlined, &place.line) {
        (Some(call), _) => quote_inlined(sources, call),
        (None, Some(line)) => quote(sources, line),
        (None, None) => "no line".to_owned(),
    }
}
