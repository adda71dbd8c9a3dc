//! Merges the records of all rings by time.
//!
//! The kernel stamps a record just before it writes it. So once the rings have been read again, a
//! little later, nothing older than an earlier batch's newest record can still turn up, nor
//! anything much older than this batch's. This needs no clock in common with the records, which old
//! kernels lack.

use std::collections::VecDeque;

use frameperf_perfdata::prefetch_all;

use super::batch::{Batch, Entry};

/// How long a CPU may stall between stamping a record and writing it.
const SLACK_NS: u64 = 10_000_000;
/// How much of the next record is fetched ahead. A sample's newest frames follow its registers.
const SAMPLE_START: usize = 2048;
const SIDE_RECORD: usize = 128;

struct Held {
    batch: Batch,
    newest: u64,
    unreleased: usize,
}

#[derive(Default)]
pub struct Order {
    held: VecDeque<Held>,
    /// The serial number of the first held batch.
    first: usize,
    /// Sorted by time, each with its batch's serial number.
    pending: Vec<(usize, Entry)>,
    horizon: u64,
}

impl Order {
    pub fn push(&mut self, batch: Batch) {
        let is_settled = |held: &&Held| held.batch.drained_at + SLACK_NS <= batch.drained_at;
        let settled = self.held.iter().filter(is_settled).map(|held| held.newest);
        let newest = batch
            .entries
            .iter()
            .map(|entry| entry.time)
            .max()
            .unwrap_or(0);
        // These go on while their stacks are still in the CPU's cache.
        let long_written = newest.saturating_sub(batch.drained_in + SLACK_NS);
        self.horizon = settled.fold(self.horizon.max(long_written), u64::max);

        let serial = self.first + self.held.len();
        self.pending
            .extend(batch.entries.iter().map(|entry| (serial, *entry)));
        self.pending.sort_by_key(|(_, entry)| entry.time);
        self.held.push_back(Held {
            newest,
            unreleased: batch.entries.len(),
            batch,
        });
    }

    /// No more batches will come, so every record is due.
    pub fn close(&mut self) {
        self.horizon = u64::MAX;
    }

    /// Hands over the records that are due, oldest first.
    pub fn release<E>(
        &mut self,
        mut take: impl FnMut(&Entry, &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let due = self
            .pending
            .partition_point(|(_, entry)| entry.time <= self.horizon);
        for (index, &(serial, entry)) in self.pending[..due].iter().enumerate() {
            if let Some((serial, soon)) = self.pending.get(index + 1) {
                let record = self.held[serial - self.first].batch.record(soon);
                prefetch_all(
                    &record[..record.len().min(if soon.is_sample {
                        SAMPLE_START
                    } else {
                        SIDE_RECORD
                    })],
                );
            }
            let held = &mut self.held[serial - self.first];
            held.unreleased -= 1;
            take(&entry, held.batch.record(&entry))?;
        }
        self.pending.drain(..due);
        Ok(())
    }

    /// The time on the monotonic clock before which all records were released, given that the
    /// last batch was read at `drained_at`.
    pub fn released_before(&self, drained_at: u64) -> u64 {
        let unreleased = self.pending.first().map_or(u64::MAX, |it| it.1.time);
        unreleased.min(drained_at.saturating_sub(SLACK_NS))
    }

    /// A batch whose records have all been released.
    pub fn take_spent(&mut self) -> Option<Batch> {
        if self.held.front()?.unreleased > 0 {
            return None;
        }
        self.first += 1;
        self.held.pop_front().map(|held| held.batch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: u64 = 1_000_000;

    fn push(order: &mut Order, drained_at_ms: u64, times: &[u64]) -> Vec<u64> {
        let entry = |&time| Entry {
            time,
            offset: 0,
            event: 0,
            is_sample: true,
            is_shortened: false,
        };
        order.push(Batch {
            entries: times.iter().map(entry).collect(),
            drained_at: drained_at_ms * MS,
            drained_in: 3 * MS,
            ..Batch::default()
        });
        let mut released = Vec::new();
        let keep = |entry: &Entry, _: &[u8]| -> Result<(), ()> {
            released.push(entry.time);
            Ok(())
        };
        order.release(keep).unwrap();
        while order.take_spent().is_some() {}
        released
    }

    #[test]
    fn a_record_from_well_before_the_reading_does_not_wait() {
        let times = [20 * MS, 7 * MS, 7 * MS + 1, 2 * MS];
        assert_eq!(push(&mut Order::default(), 0, &times), [2 * MS, 7 * MS]);
    }

    #[test]
    fn a_record_waits_until_no_older_one_can_come() {
        let mut order = Order::default();
        assert_eq!(push(&mut order, 0, &[5, 9, 2]), []);
        assert_eq!(push(&mut order, 1, &[12, 7]), []);
        assert_eq!(push(&mut order, 10, &[8, 20]), [2, 5, 7, 8, 9]);
        assert_eq!(push(&mut order, 35, &[]), [12, 20]);
        assert!(order.held.is_empty());
    }
}
