//! Steps from record to record in file order.

use std::ops::Range;

use crate::bytes::Cursor;
use crate::record::raw::{RawRecord, kind};

/// Gives each whole record with its file offset, and stops before the first that is not whole.
pub struct Walk<'a> {
    rest: &'a [u8],
    end: usize,
}

impl<'a> Walk<'a> {
    /// A range outside the file has no records.
    pub fn new(file: &'a [u8], range: Range<usize>) -> Self {
        Walk {
            end: range.end,
            rest: file.get(range).unwrap_or_default(),
        }
    }

    pub fn over(records: &'a [u8]) -> Self {
        Walk::new(records, 0..records.len())
    }

    #[inline]
    pub fn offset(&self) -> usize {
        self.end - self.rest.len()
    }

    pub fn bytes_left(&self) -> usize {
        self.rest.len()
    }
}

impl<'a> Iterator for Walk<'a> {
    type Item = (usize, RawRecord<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let offset = self.offset();
        let raw = RawRecord::first_of(self.rest)?;
        let mut after = Cursor(&self.rest[raw.size()..]);
        if raw.kind == kind::AUXTRACE {
            // The trace follows the record, outside its size.
            after.take(Cursor(raw.body).u64()?)?;
        } else if raw.kind == kind::TRACING_DATA && raw.body.len() <= 8 {
            // So do perf's formats. Old versions of simpleperf put them inside.
            after.take(Cursor(raw.body).u32()?.into())?;
        }
        self.rest = after.0;
        Some((offset, raw))
    }
}
