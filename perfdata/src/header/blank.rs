//! The header that a killed simpleperf never wrote.
//!
//! simpleperf leaves room for the header, writes all ids, the table of events and the records, and
//! fills the header in when it closes the file. The table can be found without it: each entry ends
//! with the span of its ids, and those spans lie end to end from the header up to the table.

use super::{Header, MIN_ATTR_SIZE, SIZE, SPAN_SIZE, Span};
use crate::bytes::Cursor;

/// A million ids, at one for each thread, CPU and event.
const FURTHEST_TABLE: usize = 8 << 20;
const LARGEST_ATTR: usize = 4096;
const MOST_UNSTATED: usize = 32;

/// Whether zeros fill the header's room and no more: neither an id nor an attr starts with 0.
pub fn is_blank(file: &[u8]) -> bool {
    let is_zero = |bytes: &[u8]| bytes.iter().all(|&byte| byte == 0);
    file.get(..SIZE).is_some_and(is_zero) && file.get(SIZE..SIZE + 8).is_some_and(|it| !is_zero(it))
}

pub fn recover(file: &[u8]) -> Option<Header> {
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
