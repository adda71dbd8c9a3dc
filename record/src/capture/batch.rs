//! Records copied out of the rings, without the unused part of their stack copies.

use std::ops::Range;

use frameperf_perfdata::{Attr, sample_type as field};

use super::drain::RECORD_SAMPLE;
use crate::kernel::ring::RingRecord;

/// Where a record is in its batch.
#[derive(Clone, Copy)]
pub struct Entry {
    pub time: u64,
    pub offset: u32,
    /// The sampled event whose attr lays the record out.
    pub event: u16,
    pub is_sample: bool,
    pub is_shortened: bool,
}

#[derive(Default)]
pub struct Batch {
    pub bytes: Vec<u8>,
    pub entries: Vec<Entry>,
    /// When the rings were last read for it, on the monotonic clock.
    pub drained_at: u64,
    /// How long that reading took, in nanoseconds.
    pub drained_in: u64,
    pub losses: Losses,
    /// When a CPU's switch records were lost.
    pub switch_gaps: Vec<(Range<u64>, u32)>,
}

#[derive(Clone, Copy, Default)]
pub struct Losses {
    pub in_kernel: u64,
    pub dropped: u64,
    pub side_records: u64,
}

impl Batch {
    pub fn record(&self, entry: &Entry) -> &[u8] {
        &self.bytes[entry.offset as usize..]
    }

    pub fn memory(&self) -> usize {
        self.bytes.capacity() + self.entries.capacity() * size_of::<Entry>()
    }

    pub(super) fn clear(&mut self) {
        self.bytes.clear();
        self.entries.clear();
        self.switch_gaps.clear();
        self.losses = Losses::default();
    }

    pub(super) fn push_side_record(&mut self, record: RingRecord) {
        self.entries.push(Entry {
            time: time_of(record),
            offset: self.bytes.len() as u32,
            event: 0,
            is_sample: false,
            is_shortened: false,
        });
        record.append_to(&mut self.bytes, 0..record.len());
    }

    /// Keeps at most `stack_limit` bytes of stack.
    pub(super) fn push_sample(
        &mut self,
        record: RingRecord,
        event: u16,
        attr: &Attr,
        stack_limit: usize,
    ) {
        let start = self.bytes.len();
        let mut is_shortened = false;
        match stack_in(record, attr) {
            Some((size_at, used)) => {
                is_shortened = used > stack_limit;
                let kept = used.min(stack_limit);
                let padded = kept.next_multiple_of(8);
                record.append_to(&mut self.bytes, 0..size_at);
                self.bytes.extend((padded as u64).to_ne_bytes());
                if kept > 0 {
                    record.append_to(&mut self.bytes, size_at + 8..size_at + 8 + padded);
                    self.bytes.extend((kept as u64).to_ne_bytes());
                }
                let len = (self.bytes.len() - start) as u16;
                self.bytes[start + 6..start + 8].copy_from_slice(&len.to_ne_bytes());
            }
            None => record.append_to(&mut self.bytes, 0..record.len()),
        }
        self.entries.push(Entry {
            time: record.word(SAMPLE_TIME),
            offset: start as u32,
            event,
            is_sample: true,
            is_shortened,
        });
    }
}

// Offsets that follow from the fields that all our events have.
const SAMPLE_TIME: usize = 24;
pub(super) const SAMPLE_ID: usize = 32;
const SAMPLE_COMMON_END: usize = 48;
const TIME_BEFORE_END: usize = 24;

pub(super) fn time_of(record: RingRecord) -> u64 {
    record.word(match record.word(0) as u32 {
        RECORD_SAMPLE => SAMPLE_TIME,
        _ => record.len().saturating_sub(TIME_BEFORE_END),
    })
}

/// The offset of the stack copy's size, and how many of its bytes are valid. The copy is our
/// samples' last field.
fn stack_in(record: RingRecord, attr: &Attr) -> Option<(usize, usize)> {
    if !attr.samples(field::STACK_USER) {
        return None;
    }
    let mut at = SAMPLE_COMMON_END;
    if attr.samples(field::PERIOD) {
        at += 8;
    }
    if attr.samples(field::CALLCHAIN) {
        at += 8 + 8 * usize::from(record.word(at) as u16);
    }
    if attr.samples(field::RAW) {
        at += (4 + usize::from(record.word(at) as u16)).next_multiple_of(8);
    }
    if record.word(at) != 0 {
        at += 8 * attr.sample_regs_user().count_ones() as usize;
    }
    let size_at = at + 8;
    let size = usize::from(record.word(size_at) as u16);
    let is_last = size > 0 && size_at + size + 16 == record.len();
    is_last.then(|| {
        (
            size_at,
            record.word(record.len() - 8).min(size as u64) as usize,
        )
    })
}

#[cfg(test)]
mod tests {
    use frameperf_perfdata::Record;

    use super::*;

    /// Copies a sample with 20 of 64 stack bytes in use, from a ring that wraps at `wrap`.
    fn copied_stack(wrap: usize, limit: usize) -> (Vec<u8>, bool) {
        let mut attr = Attr::default();
        let common = field::IP | field::TID | field::TIME | field::ID | field::CPU;
        attr.set_sample_type(common | field::CALLCHAIN | field::REGS_USER | field::STACK_USER);
        attr.set_sample_regs_user(0b11);
        let words = [9 | 168 << 48, 1, 2, 777, 4, 5, 1, 0xc, 2, 0xa, 0xb, 64u64];
        let mut bytes: Vec<u8> = words.into_iter().flat_map(u64::to_ne_bytes).collect();
        bytes.extend((0..64).chain(20u64.to_ne_bytes()));

        let (first, second) = bytes.split_at(wrap);
        let mut batch = Batch::default();
        batch.push_sample(RingRecord { first, second }, 0, &attr, limit);
        assert_eq!(batch.entries[0].time, 777);
        assert!(batch.bytes.len() <= bytes.len() - 40);
        let Ok(Record::Sample(sample)) = Record::parse(&attr, &batch.bytes) else {
            panic!("not a sample");
        };
        (sample.stack.to_vec(), batch.entries[0].is_shortened)
    }

    #[test]
    fn only_the_used_stack_is_copied_wherever_the_ring_wraps() {
        for wrap in (0..=168).step_by(8) {
            assert_eq!(copied_stack(wrap, usize::MAX), ((0..20).collect(), false));
            assert_eq!(copied_stack(wrap, 8), ((0..8).collect(), true));
        }
    }
}
