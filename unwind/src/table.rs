//! Reads rules from one `.eh_frame` or `.debug_frame` section.

use std::ops::Range;
use std::sync::OnceLock;

use frameperf_symbols::lookup::partition_point;
use frameperf_symbols::{Arch, Section};
use gimli::{
    BaseAddresses, CfaRule, CieOrFde, DebugFrame, EhFrame, EhFrameHdr, EndianSlice,
    FrameDescriptionEntry, LittleEndian, ParsedEhFrameHdr, Register, RegisterRule,
    UnwindExpression, UnwindSection, Vendor,
};

use crate::machine::Machine;
use crate::rule::{Cfa, FrameKind, Recovery, Rule};

type Slice<'a> = EndianSlice<'a, LittleEndian>;
/// Where a function starts, and where its entry is.
type Row = [[u8; 4]; 2];
pub(crate) type Context = gimli::UnwindContext<usize>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    EhFrame,
    DebugFrame,
}

pub(crate) struct Table {
    arch: Arch,
    format: Format,
    pub section: Section,
    /// `.eh_frame_hdr`, if it holds a search table for this section.
    pub header: Option<Section>,
    bases: BaseAddresses,
    /// Without a header: each function's first address and the offset of its entry, sorted.
    index: OnceLock<Vec<(u64, usize)>>,
}

impl Table {
    pub fn new(arch: Arch, format: Format, section: Section, header: Option<Section>) -> Table {
        let bases = BaseAddresses::default()
            .set_eh_frame(section.address)
            .set_eh_frame_hdr(header.as_ref().map_or(0, |header| header.address));
        let mut table = Table {
            arch,
            format,
            section,
            header,
            bases,
            index: OnceLock::new(),
        };
        // A header that points elsewhere lists the entries of some other section.
        let start = gimli::Pointer::Direct(table.section.address);
        if table
            .parsed_header()
            .is_none_or(|header| header.table().is_none() || header.eh_frame_ptr() != start)
        {
            table.header = None;
        }
        table
    }

    pub fn prepare(&self) {
        if self.header.is_none() {
            self.index();
        }
    }

    /// Fills in `rule`, whose memory is reused. `vendor` says which extensions are understood.
    pub fn find(
        &self,
        address: u64,
        vendor: Vendor,
        context: &mut Context,
        rule: &mut Rule,
    ) -> Option<()> {
        let offset = self.entry_offset(address)?;
        match self.format {
            Format::EhFrame => {
                self.read_rule(&self.eh_frame(vendor), offset, address, context, rule)
            }
            Format::DebugFrame => {
                self.read_rule(&self.debug_frame(vendor), offset, address, context, rule)
            }
        }
    }

    /// The addresses of the entry that covers `address`.
    pub fn extent(&self, address: u64) -> Option<Range<u64>> {
        let offset = self.entry_offset(address)?;
        let entry = match self.format {
            Format::EhFrame => self.entry_at(&self.eh_frame(Vendor::Default), offset),
            Format::DebugFrame => self.entry_at(&self.debug_frame(Vendor::Default), offset),
        };
        let entry = entry.filter(|entry| entry.contains(address))?;
        Some(entry.initial_address()..entry.end_address())
    }

    fn entry_at<'a, S: UnwindSection<Slice<'a>>>(
        &self,
        section: &S,
        offset: usize,
    ) -> Option<FrameDescriptionEntry<Slice<'a>>> {
        (section.fde_from_offset(&self.bases, offset.into(), S::cie_from_offset)).ok()
    }

    fn machine(&self) -> &'static Machine {
        Machine::of(self.arch)
    }

    fn eh_frame(&self, vendor: Vendor) -> EhFrame<Slice<'_>> {
        let mut section = EhFrame::new(&self.section.data, LittleEndian);
        section.set_address_size(self.machine().word_size);
        section.set_vendor(vendor);
        section
    }

    fn debug_frame(&self, vendor: Vendor) -> DebugFrame<Slice<'_>> {
        let mut section = DebugFrame::new(&self.section.data, LittleEndian);
        section.set_address_size(self.machine().word_size);
        section.set_vendor(vendor);
        section
    }

    fn parsed_header(&self) -> Option<ParsedEhFrameHdr<Slice<'_>>> {
        let header = EhFrameHdr::new(&self.header.as_ref()?.data, LittleEndian);
        header.parse(&self.bases, self.machine().word_size).ok()
    }

    /// The header's address and search table, if that has the encoding that all linkers use.
    /// gimli's search decodes every step anew.
    fn usual_rows(&self) -> Option<(u64, &[Row])> {
        /// Version 1; a 4-byte pointer, count and offsets from the header.
        const ENCODINGS: &[u8] = &[1, 0x1b, 0x03, 0x3b];
        let header = self.header.as_ref()?;
        let rest = header.data.strip_prefix(ENCODINGS)?.get(4..)?;
        let (count, table) = rest.split_first_chunk()?;
        let (rows, _) = table.as_chunks().0.as_chunks();
        let rows = rows.get(..u32::from_le_bytes(*count) as usize)?;
        (self.machine().word_size == 8).then_some((header.address, rows))
    }

    /// The last entry that starts at or before `address`. It may end before it, too.
    fn entry_offset(&self, address: u64) -> Option<usize> {
        if let Some((base, rows)) = self.usual_rows() {
            let at = |field: &[u8; 4]| base.wrapping_add_signed(i32::from_le_bytes(*field).into());
            let after = partition_point(rows, |[start, _]| at(start) <= address);
            let [_, entry] = &rows[after.checked_sub(1)?];
            return at(entry).checked_sub(self.section.address)?.try_into().ok();
        }
        if let Some(header) = self.parsed_header() {
            let entry = header.table()?.lookup(address, &self.bases).ok()?;
            let offset = entry.direct().ok()?.checked_sub(self.section.address)?;
            return offset.try_into().ok();
        }
        let index = self.index();
        let after = partition_point(index, |&(start, _)| start <= address);
        Some(index[after.checked_sub(1)?].1)
    }

    fn index(&self) -> &[(u64, usize)] {
        self.index.get_or_init(|| match self.format {
            Format::EhFrame => self.build_index(&self.eh_frame(Vendor::Default)),
            Format::DebugFrame => self.build_index(&self.debug_frame(Vendor::Default)),
        })
    }

    fn build_index<'a, S: UnwindSection<Slice<'a>>>(&self, section: &S) -> Vec<(u64, usize)> {
        let mut index = Vec::new();
        let mut entries = section.entries(&self.bases);
        while let Ok(Some(entry)) = entries.next() {
            // Linkers leave the entries of discarded functions at address 0.
            if let CieOrFde::Fde(partial) = entry
                && let Ok(entry) = partial.parse(S::cie_from_offset)
                && entry.initial_address() != 0
                && entry.len() != 0
            {
                index.push((entry.initial_address(), entry.offset()));
            }
        }
        index.sort_unstable();
        index
    }

    fn read_rule<'a, S: UnwindSection<Slice<'a>>>(
        &self,
        section: &S,
        offset: usize,
        address: u64,
        context: &mut Context,
        rule: &mut Rule,
    ) -> Option<()> {
        let entry = self.entry_at(section, offset);
        let entry = entry.filter(|entry| entry.contains(address))?;
        let row = entry
            .unwind_info_for_address(section, &self.bases, context, address)
            .ok()?;

        let number = |register: Register| {
            let number = u8::try_from(register.0).ok();
            number.filter(|&number| number < self.machine().register_count)
        };
        let code = |expression: &UnwindExpression<usize>| {
            Some(expression.get(section).ok()?.0.slice().into())
        };
        let recovery = |rule: &RegisterRule<usize>| match rule {
            RegisterRule::Offset(offset) => Some(Recovery::AtCfa(*offset)),
            RegisterRule::ValOffset(offset) => Some(Recovery::IsCfa(*offset)),
            RegisterRule::Register(other) => number(*other).map(Recovery::InRegister),
            RegisterRule::Expression(expression) => code(expression).map(Recovery::AtExpression),
            RegisterRule::ValExpression(expression) => code(expression).map(Recovery::IsExpression),
            _ => None,
        };

        rule.kind = frame_kind(&entry, row.register(entry.cie().return_address_register()));
        rule.return_column = number(entry.cie().return_address_register())?;
        rule.cfa = match row.cfa() {
            &CfaRule::RegisterAndOffset { register, offset } => Cfa::Register {
                number: number(register)?,
                offset,
            },
            CfaRule::Expression(expression) => Cfa::Expression(code(expression)?),
        };
        rule.recoveries.clear();
        for (register, how) in row.registers() {
            if let Some(number) = number(*register)
                && *how != RegisterRule::SameValue
            {
                rule.recoveries
                    .push((number, recovery(how).unwrap_or(Recovery::Undefined)));
            }
        }
        Some(())
    }
}

fn frame_kind(
    entry: &FrameDescriptionEntry<Slice>,
    return_address: Option<RegisterRule<usize>>,
) -> FrameKind {
    match return_address {
        Some(RegisterRule::Undefined) => FrameKind::Entry,
        _ if entry.is_signal_trampoline() => FrameKind::Signal,
        _ => FrameKind::Call,
    }
}
