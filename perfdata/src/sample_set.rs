//! Tells a recording's samples from all others, whatever file they are in.
//!
//! Comparing files would miss a copy that was cut, given frames or merged into another.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::record::Record;

#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct SampleSet {
    /// A hash of each sample that has a time. No two runs agree on that to the nanosecond.
    timed: Vec<u64>,
    /// One hash of all the others, since single ones may agree by chance.
    untimed: Option<u64>,
}

impl SampleSet {
    /// Passes over all records but samples.
    pub fn add(&mut self, record: &Record) {
        let Record::Sample(sample) = record else {
            return;
        };
        let (stamp, depth) = (sample.stamp, sample.callchain.iter().count());
        let hash = FxBuildHasher.hash_one((stamp.time, stamp.tid, sample.ip, sample.period, depth));
        match stamp.time {
            0 => self.untimed = Some(FxBuildHasher.hash_one((self.untimed, hash))),
            _ => self.timed.push(hash),
        }
    }

    /// Whether adding the two up would count a sample twice.
    pub fn overlaps(&self, other: &SampleSet) -> bool {
        let mut sets = [&self.timed, &other.timed];
        sets.sort_by_key(|set| set.len());
        let fewer: FxHashSet<u64> = sets[0].iter().copied().collect();
        sets[1].iter().any(|hash| fewer.contains(hash))
            || (self.untimed.is_some() && self.untimed == other.untimed)
    }

    /// Whether the two have samples, and just the same ones.
    pub fn is_copy_of(&self, other: &SampleSet) -> bool {
        self == other && *self != SampleSet::default()
    }
}
