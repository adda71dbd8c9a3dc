//! Finds when a ring lost switch records, so that a reader invents no thread states there.

use std::ops::Range;

use super::batch::time_of;
use super::drain::RECORD_LOST;
use crate::kernel::ring::RingRecord;

const RECORD_SWITCH: u32 = 14;
const RECORD_SWITCH_CPU_WIDE: u32 = 15;

/// Follows one ring.
#[derive(Clone, Default)]
pub struct GapFinder {
    /// The time of the last record that was kept.
    last_kept: u64,
    has_switches: bool,
    is_in_gap: bool,
    unread_bytes: usize,
    /// The kernel reports a loss with its next record, which may never come.
    may_have_overflowed: bool,
}

impl GapFinder {
    /// Returns the gap that this record ends.
    pub fn see(&mut self, record: RingRecord, is_kept: bool) -> Option<Range<u64>> {
        let kind = record.word(0) as u32;
        let is_switch = matches!(kind, RECORD_SWITCH | RECORD_SWITCH_CPU_WIDE);
        self.has_switches |= is_switch;
        self.unread_bytes += record.len();
        if kind == RECORD_LOST || is_switch && !is_kept {
            self.is_in_gap = true;
            return None;
        }
        if !is_kept {
            return None;
        }
        let gap = self.last_kept..time_of(record);
        self.last_kept = gap.end;
        (std::mem::take(&mut self.is_in_gap) && self.has_switches).then_some(gap)
    }

    pub fn end_read(&mut self, ring_size: usize) {
        let read = std::mem::take(&mut self.unread_bytes);
        if read > 0 {
            self.may_have_overflowed = read > ring_size / 8 * 7;
        }
    }

    /// The gap that lasts to the end of the recording.
    pub fn finish(&self, now: u64) -> Option<Range<u64>> {
        let is_open = self.is_in_gap || self.may_have_overflowed;
        (is_open && self.has_switches).then_some(self.last_kept..now.max(self.last_kept))
    }
}
