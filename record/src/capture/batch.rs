//! Records copied out of the rings, without the unused part of their stack copies.

use std::ops::Range;

use frameperf_perfdata::{Attr, Record, sample_type as field};

use crate::kernel::ring::RingRecord;

pub(super) const RECORD_LOST: u32 = 2;
pub(super) const RECORD_EXIT: u32 = 4;
pub(super) const RECORD_SAMPLE: u32 = 9;
pub(super) const RECORD_SWITCH: u32 = 14;
/// Of a recorded thread, and of a whole CPU.
pub(super) const SWITCH_RECORDS: [u32; 2] = [RECORD_SWITCH, 15];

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
    pub gaps: Vec<Gap>,
    pub hits: Vec<BreakpointHit>,
}

/// A time in which one ring lost records.
pub struct Gap {
    pub time: Range<u64>,
    pub cpu: u32,
    /// Otherwise it is the ring of samples.
    pub is_in_side_ring: bool,
    pub hides_switches: bool,
}

#[derive(Clone, Copy)]
pub struct BreakpointHit {
    pub time: u64,
    pub pid: u32,
    pub tid: u32,
    pub cpu: u32,
    pub id: u64,
    /// 0 if none was asked for.
    pub argument: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Losses {
    pub in_kernel: u64,
    pub dropped: u64,
    pub side_records: u64,
    /// Samples that were taken at the lower rate.
    pub sparse: u64,
}

impl Batch {
    pub fn record(&self, entry: &Entry) -> &[u8] {
        &self.bytes[entry.offset as usize..]
    }

    /// The mappings, names, forks and exits, in time order. `attr` lays them out.
    pub fn process_changes(&self, attr: &Attr) -> Vec<Record<'_>> {
        let is_switch = |entry: &Entry| {
            (self.record(entry).first_chunk())
                .is_some_and(|it| SWITCH_RECORDS.contains(&u32::from_ne_bytes(*it)))
        };
        let is_change = |entry: &&Entry| !entry.is_sample && !is_switch(entry);
        // Parsed records are large, so they are made in their final place.
        let mut entries = Vec::from_iter(self.entries.iter().filter(is_change));
        entries.sort_by_key(|entry| entry.time);
        let mut changes = Vec::with_capacity(entries.len());
        let parse = |entry| Record::parse(attr, self.record(entry)).ok();
        changes.extend(entries.into_iter().filter_map(parse));
        changes
    }

    pub fn memory(&self) -> usize {
        self.bytes.capacity() + self.entries.capacity() * size_of::<Entry>()
    }

    pub(super) fn clear(&mut self) {
        self.bytes.clear();
        self.entries.clear();
        self.gaps.clear();
        self.hits.clear();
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

    pub(super) fn push_hit(&mut self, record: RingRecord) {
        let ids = record.word(SAMPLE_THREAD);
        self.hits.push(BreakpointHit {
            time: record.word(SAMPLE_TIME),
            pid: ids as u32,
            tid: (ids >> 32) as u32,
            cpu: record.word(SAMPLE_CPU) as u32,
            id: record.word(SAMPLE_ID),
            // It follows the registers' ABI.
            argument: record.word(SAMPLE_COMMON_END + 8),
        });
    }

    /// Joins a gap to the same ring's last one, if the two touch.
    pub(super) fn push_gap(&mut self, gap: Gap) {
        let ring = |it: &Gap| (it.cpu, it.is_in_side_ring);
        match self.gaps.iter_mut().rfind(|it| ring(it) == ring(&gap)) {
            Some(last) if gap.time.start <= last.time.end => {
                last.time.end = last.time.end.max(gap.time.end);
                last.hides_switches |= gap.hides_switches;
            }
            _ => self.gaps.push(gap),
        }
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
pub(super) const SAMPLE_THREAD: usize = 16;
const SAMPLE_TIME: usize = 24;
pub(super) const SAMPLE_ID: usize = 32;
const SAMPLE_CPU: usize = 40;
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
