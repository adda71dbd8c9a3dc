//! Finds when a ring lost records, so that no reader takes that time for one in which nothing
//! happened.
//!
//! The kernel reports a loss with the ring's next record, which may come late or never. So a ring
//! that is found full counts as having lost all from its newest record until it was read.

use std::ops::Range;

use super::batch::{RECORD_LOST, SWITCH_RECORDS, time_of};
use crate::kernel::ring::RingRecord;

/// Room for the report of a loss, which the kernel writes together with the next record.
const LOST_RECORD_SIZE: usize = 64;

/// Follows one ring.
#[derive(Clone, Default)]
pub struct GapFinder {
    pub has_switches: bool,
    /// Up to when all records are accounted for.
    whole_until: u64,
    is_in_gap: bool,
    /// Whether the next report of a loss is of a gap that was returned already.
    was_full: bool,
    bytes_read: usize,
    largest_record: usize,
}

impl GapFinder {
    /// Returns the gap that this record ends.
    pub fn see(&mut self, record: RingRecord, is_kept: bool) -> Option<Range<u64>> {
        let kind = record.word(0) as u32;
        self.has_switches |= SWITCH_RECORDS.contains(&kind);
        self.bytes_read += record.len();
        self.largest_record = self.largest_record.max(record.len());
        let was_full = std::mem::take(&mut self.was_full);
        if kind == RECORD_LOST || !is_kept {
            self.is_in_gap |= !(kind == RECORD_LOST && was_full);
            return None;
        }
        self.advance(time_of(record))
    }

    /// Returns the gap that lasted until the ring was read. `now` is only asked if there is one.
    pub fn end_read(&mut self, ring_size: usize, now: impl Fn() -> u64) -> Option<Range<u64>> {
        let read = std::mem::take(&mut self.bytes_read);
        if read > 0 && read + self.largest_record + LOST_RECORD_SIZE > ring_size {
            (self.is_in_gap, self.was_full) = (true, true);
        }
        self.is_in_gap.then(now).and_then(|now| self.advance(now))
    }

    fn advance(&mut self, time: u64) -> Option<Range<u64>> {
        let passed = self.whole_until..time.max(self.whole_until);
        self.whole_until = passed.end;
        std::mem::take(&mut self.is_in_gap).then_some(passed)
    }
}

#[cfg(test)]
mod tests {
    use super::super::batch::RECORD_SAMPLE;
    use super::*;

    const RING: usize = 400;

    /// Reads records of 48 bytes, each a kind, a time and whether it is kept.
    fn read(finder: &mut GapFinder, records: &[(u32, u64, bool)], now: u64) -> Vec<Range<u64>> {
        let mut gaps = Vec::new();
        for &(kind, time, is_kept) in records {
            let words = [kind.into(), 0, 0, time, 0, 0];
            let bytes: Vec<u8> = words.into_iter().flat_map(u64::to_ne_bytes).collect();
            let (first, second) = (&bytes[..], &[][..]);
            gaps.extend(finder.see(RingRecord { first, second }, is_kept));
        }
        gaps.extend(finder.end_read(RING, || now));
        gaps
    }

    #[test]
    fn a_full_ring_is_a_gap_at_once_and_only_once() {
        let mut finder = GapFinder::default();
        let full: Vec<_> = (1..=7).map(|time| (RECORD_SAMPLE, time, true)).collect();
        assert_eq!(read(&mut finder, &full[..6], 6), []);
        assert_eq!(read(&mut finder, &full, 50), Vec::from_iter(Some(7..50)));
        let later = [(RECORD_LOST, 900, false), (RECORD_SAMPLE, 900, true)];
        assert_eq!(read(&mut finder, &later, 950), []);
    }

    #[test]
    fn dropped_and_lost_records_are_gaps_between_the_kept_ones() {
        let kept = |time| (RECORD_SAMPLE, time, true);
        let records = [
            kept(5),
            (RECORD_SAMPLE, 6, false),
            kept(9),
            (RECORD_LOST, 12, false),
        ];
        assert_eq!(read(&mut GapFinder::default(), &records, 20), [5..9, 9..20]);
    }
}
