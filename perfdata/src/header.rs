//! The start of a file: the header, and the table of events that it points to.

use std::collections::BTreeMap;

use crate::attr::{Attr, Event};
use crate::bytes::{Cursor, Put, Words};
use crate::error::Fault;

pub const MAGIC: &[u8; 8] = b"PERFILE2";
pub const SIZE: usize = 104;
const SPAN_SIZE: usize = 16;
/// In a pipe, records follow the magic and this size.
pub const PIPE_SIZE: usize = 16;
/// The size of the first `perf_event_attr`.
pub const MIN_ATTR_SIZE: usize = 64;

/// How many bytes [`is_start`] needs.
pub(crate) const TELLING_SIZE: u64 = SIZE as u64 + 8;

/// Whether a recording may start so.
pub(crate) fn is_start(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(b"PERFFILE") || is_blank(bytes)
}

/// A range of the file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub offset: u64,
    pub size: u64,
}

impl Span {
    pub(crate) fn parse(cursor: &mut Cursor) -> Option<Span> {
        Some(Span {
            offset: cursor.u64()?,
            size: cursor.u64()?,
        })
    }

    pub(crate) fn put(self, out: &mut Vec<u8>) {
        out.put_u64(self.offset);
        out.put_u64(self.size);
    }

    pub fn end(self) -> u64 {
        self.offset.saturating_add(self.size)
    }

    /// `None` unless all of it lies in the file.
    pub(crate) fn of(self, file: &[u8]) -> Option<&[u8]> {
        let mut cursor = Cursor(file);
        cursor.take(self.offset)?;
        cursor.take(self.size)
    }
}

/// The first 104 bytes of a file.
#[derive(Clone, Debug, Default)]
pub struct Header {
    /// The size of an attr with the span of its ids.
    pub event_size: u64,
    pub events: Span,
    pub data: Span,
    pub feature_bits: [u8; 32],
}

impl Header {
    /// `None` for a recording that was written to a pipe, which has no such header.
    pub(crate) fn parse(file: &[u8]) -> Result<Option<Header>, Fault> {
        let unsupported = |what, remedy| Err(Fault::Unsupported { what, remedy });
        let mut cursor = Cursor(file);
        match cursor.array().as_ref() {
            // Before 3.4, perf had another magic for the same layout.
            Some(MAGIC | b"PERFFILE") => {}
            Some(b"2ELIFREP") => {
                return unsupported("it is from a big-endian machine", "read it with perf");
            }
            Some(b"\xff\xfeP\0E\0R\0" | b"\xef\xbb\xbfPERFI") => {
                return unsupported(
                    "it was saved as text, as PowerShell's > does, which destroys it",
                    "copy the original again, with `adb pull` if it is on a device",
                );
            }
            Some(_) if is_blank(file) => {
                return recover_blank(file).map(Some).ok_or(Fault::Foreign);
            }
            None if MAGIC.starts_with(file) => {}
            _ => return Err(Fault::Foreign),
        }
        let size = cursor.u64();
        if size == Some(PIPE_SIZE as u64) {
            return Ok(None);
        }
        let header = Header::parse_fields(cursor);
        let header = header.ok_or(Fault::Damaged("it ends inside its header"))?;
        if size < Some(SIZE as u64) || header.data.offset < SIZE as u64 {
            return Err(Fault::Damaged("its header is not valid"));
        }
        Ok(Some(header))
    }

    fn parse_fields(mut cursor: Cursor) -> Option<Header> {
        let event_size = cursor.u64()?;
        let (events, data) = (Span::parse(&mut cursor)?, Span::parse(&mut cursor)?);
        Span::parse(&mut cursor)?;
        Some(Header {
            event_size,
            events,
            data,
            feature_bits: cursor.array()?,
        })
    }

    /// The events, as yet without names.
    pub(crate) fn read_events(&self, file: &[u8]) -> Result<Vec<Event>, Fault> {
        let table = self.events.of(file);
        let table = table.ok_or(Fault::Damaged("it ends before its list of events does"))?;
        let size = usize::try_from(self.event_size).unwrap_or(0);
        if size < MIN_ATTR_SIZE + SPAN_SIZE || table.is_empty() || table.len() % size != 0 {
            return Err(Fault::Damaged("its list of events is not valid"));
        }
        // Spans that overlap could otherwise ask for far more memory than the file's size.
        let mut room = file.len();
        let events = table.chunks_exact(size).map(|entry| {
            let (attr, ids) = entry.split_at(size - SPAN_SIZE);
            let ids = Span::parse(&mut Cursor(ids))?.of(file)?;
            room = room.checked_sub(ids.len())?;
            Some(Event {
                name: String::new(),
                attr: Attr::from_bytes(attr),
                ids: Words::new(ids).iter().collect(),
            })
        });
        let events: Option<_> = events.collect();
        events.ok_or(Fault::Damaged("the ids of its events lie outside it"))
    }

    pub fn has_feature(&self, bit: u8) -> bool {
        self.feature_bits[usize::from(bit / 8)] & 1 << (bit % 8) != 0
    }

    pub(crate) fn set_feature(&mut self, bit: u8) {
        self.feature_bits[usize::from(bit / 8)] |= 1 << (bit % 8);
    }

    /// The bits that are set, in rising order.
    pub fn features(&self) -> impl Iterator<Item = u8> {
        (0..=u8::MAX).filter(|&bit| self.has_feature(bit))
    }

    /// The feature sections that lie wholly in the file.
    pub(crate) fn read_sections(&self, file: &[u8]) -> BTreeMap<u8, Span> {
        let mut table = Cursor(file);
        if table.take(self.data.end()).is_none() {
            return BTreeMap::new();
        }
        let spans = std::iter::from_fn(|| Span::parse(&mut table));
        let sections = self.features().zip(spans);
        sections
            .filter(|(_, span)| span.of(file).is_some())
            .collect()
    }

    /// The header for `events`, and all the bytes that come before the data.
    pub(crate) fn with_events(events: &[Event]) -> (Header, Vec<u8>) {
        let mut bytes = vec![0; SIZE];
        let mut table = Vec::new();
        for event in events {
            table.extend_from_slice(event.attr.as_bytes());
            Span {
                offset: bytes.len() as u64,
                size: 8 * event.ids.len() as u64,
            }
            .put(&mut table);
            event.ids.iter().for_each(|&id| bytes.put_u64(id));
        }
        let events = Span {
            offset: bytes.len() as u64,
            size: table.len() as u64,
        };
        let header = Header {
            event_size: (Attr::SIZE + SPAN_SIZE) as u64,
            events,
            data: Span {
                offset: events.end(),
                size: 0,
            },
            ..Header::default()
        };
        bytes.append(&mut table);
        bytes[..SIZE].copy_from_slice(&header.to_bytes());
        (header, bytes)
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut out = MAGIC.to_vec();
        out.put_u64(SIZE as u64);
        out.put_u64(self.event_size);
        self.events.put(&mut out);
        self.data.put(&mut out);
        Span::default().put(&mut out); // Event types, which no tool writes any more.
        out.extend_from_slice(&self.feature_bits);
        out
    }

    /// Sets the feature bits. Returns the bytes that follow the data: a table, then the sections.
    pub(crate) fn add_features(&mut self, mut sections: Vec<(u8, Vec<u8>)>) -> Vec<u8> {
        sections.sort_by_key(|(bit, _)| *bit);
        let mut out = Vec::new();
        let mut offset = self.data.end() + (sections.len() * SPAN_SIZE) as u64;
        for (bit, section) in &sections {
            self.set_feature(*bit);
            let span = Span {
                offset,
                size: section.len() as u64,
            };
            span.put(&mut out);
            offset = span.end();
        }
        out.extend(sections.into_iter().flat_map(|(_, section)| section));
        out
    }
}

/// A million ids, at one for each thread, CPU and event.
const FURTHEST_TABLE: usize = 8 << 20;
const LARGEST_ATTR: usize = 4096;
const MOST_UNSTATED: usize = 32;

/// Whether zeros fill the header's room and no more: neither an id nor an attr starts with 0.
pub fn is_blank(file: &[u8]) -> bool {
    let is_zero = |bytes: &[u8]| bytes.iter().all(|&byte| byte == 0);
    file.get(..SIZE).is_some_and(is_zero) && file.get(SIZE..SIZE + 8).is_some_and(|it| !is_zero(it))
}

/// The header that a killed simpleperf never wrote.
///
/// simpleperf leaves room for the header, writes all ids, the table of events and the records, and
/// fills the header in when it closes the file. The table can be found without it: each entry ends
/// with the span of its ids, and those spans lie end to end from the header up to the table.
fn recover_blank(file: &[u8]) -> Option<Header> {
    (SIZE..file.len().min(FURTHEST_TABLE))
        .step_by(8)
        .find_map(|offset| with_table_at(file, offset))
}

fn with_table_at(file: &[u8], offset: usize) -> Option<Header> {
    let attr_size = Cursor(file.get(offset + 4..)?).u32()? as usize;
    if !(MIN_ATTR_SIZE..=LARGEST_ATTR).contains(&attr_size) {
        return None;
    }
    // Some versions state the size of an older, shorter attr than they write.
    let mut sizes = (attr_size..=attr_size + MOST_UNSTATED).step_by(8);
    sizes.find_map(|size| with_entries_at(file, offset, size))
}

fn with_entries_at(file: &[u8], offset: usize, attr_size: usize) -> Option<Header> {
    let event_size = attr_size + SPAN_SIZE;
    let mut ids_end = SIZE as u64;
    for (entry, count) in file[offset..].chunks_exact(event_size).zip(1..) {
        let ids = Span::parse(&mut Cursor(&entry[attr_size..]))?;
        // Only a lone event does without ids. This also keeps the search linear.
        if ids.offset != ids_end || ids.size == 0 && offset > SIZE {
            return None;
        }
        ids_end = ids.end();
        if ids_end == offset as u64 {
            let events = Span {
                offset: ids_end,
                size: count * event_size as u64,
            };
            return Some(Header {
                event_size: event_size as u64,
                events,
                data: Span {
                    offset: events.end(),
                    size: 0,
                },
                ..Header::default()
            });
        }
    }
    None
}
