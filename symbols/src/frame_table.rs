//! Finds the entry for an address in one `.eh_frame` or `.debug_frame` section.

use std::ops::Range;
use std::sync::OnceLock;

use gimli::{
    BaseAddresses, CieOrFde, DebugFrame, EhFrame, EhFrameHdr, EndianSlice, FrameDescriptionEntry,
    LittleEndian, ParsedEhFrameHdr, UnwindSection,
};

use crate::bytes::Section;
use crate::lookup::partition_point;

type Slice<'a> = EndianSlice<'a, LittleEndian>;
/// Where a function starts, and where its entry is.
type Row = [[u8; 4]; 2];

#[derive(Clone, Copy, PartialEq)]
pub enum FrameFormat {
    EhFrame,
    DebugFrame,
}

pub struct FrameTable {
    pub format: FrameFormat,
    pub bases: BaseAddresses,
    word_size: u8,
    section: Section,
    /// `.eh_frame_hdr`, if it holds a search table for this section.
    header: Option<Section>,
    /// Without a header: each function's first address and the offset of its entry, sorted.
    index: OnceLock<Vec<(u64, usize)>>,
}

impl FrameTable {
    pub(crate) fn new(
        format: FrameFormat,
        section: Section,
        header: Option<Section>,
        word_size: u8,
    ) -> FrameTable {
        let bases = BaseAddresses::default()
            .set_eh_frame(section.address)
            .set_eh_frame_hdr(header.as_ref().map_or(0, |header| header.address));
        let mut table = FrameTable {
            format,
            bases,
            word_size,
            section,
            header,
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

    /// Builds the index now, if the linker left none.
    pub fn prepare(&self) {
        if self.header.is_none() {
            self.index();
        }
    }

    /// The C runtime leaves an `.eh_frame` that holds just its terminator.
    pub fn has_entries(&self) -> bool {
        self.section.data.len() > 4
    }

    /// The entry that covers `address`.
    pub fn entry(&self, address: u64) -> Option<FrameDescriptionEntry<Slice<'_>>> {
        let offset = self.entry_offset(address)?;
        let entry = match self.format {
            FrameFormat::EhFrame => self.entry_at(&self.as_eh_frame(), offset),
            FrameFormat::DebugFrame => self.entry_at(&self.as_debug_frame(), offset),
        };
        // Linkers leave the entries of discarded functions at address 0.
        entry.filter(|entry| entry.contains(address) && entry.initial_address() != 0)
    }

    /// The addresses of the entry that covers `address`.
    pub fn extent(&self, address: u64) -> Option<Range<u64>> {
        let entry = self.entry(address)?;
        Some(entry.initial_address()..entry.end_address())
    }

    pub fn as_eh_frame(&self) -> EhFrame<Slice<'_>> {
        let mut section = EhFrame::new(&self.section.data, LittleEndian);
        section.set_address_size(self.word_size);
        section
    }

    pub fn as_debug_frame(&self) -> DebugFrame<Slice<'_>> {
        let mut section = DebugFrame::new(&self.section.data, LittleEndian);
        section.set_address_size(self.word_size);
        section
    }

    fn entry_at<'a, S: UnwindSection<Slice<'a>>>(
        &self,
        section: &S,
        offset: usize,
    ) -> Option<FrameDescriptionEntry<Slice<'a>>> {
        (section.fde_from_offset(&self.bases, offset.into(), S::cie_from_offset)).ok()
    }

    fn parsed_header(&self) -> Option<ParsedEhFrameHdr<Slice<'_>>> {
        let header = EhFrameHdr::new(&self.header.as_ref()?.data, LittleEndian);
        header.parse(&self.bases, self.word_size).ok()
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
        (self.word_size == 8).then_some((header.address, rows))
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
            FrameFormat::EhFrame => self.build_index(&self.as_eh_frame()),
            FrameFormat::DebugFrame => self.build_index(&self.as_debug_frame()),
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
}
