//! The counts behind the progress line and the summary.

use std::collections::BTreeSet;

use frameperf_perfdata::{RecordStats, StackStatus};

#[derive(Default)]
pub struct Tally {
    pub stats: RecordStats,
    /// Samples of later events only tell thread states.
    pub counted_events: usize,
    /// Those of them that the kernel lost, which its records of losses count among the others.
    pub lost_state_samples: u64,
    pub whole: u64,
    pub joined: u64,
    pub cut: u64,
    /// Samples with a Java method that ART's lists did not name.
    pub unnamed_java: u64,
    /// Stretches in which a CPU's switch records were lost.
    pub switch_gaps: u64,
    /// Samples that were taken at the lower rate.
    pub sparse: u64,
    /// Samples that `--keep` did not choose.
    pub left_out: u64,
    /// Files that were sampled, and that could not be read or changed meanwhile.
    pub unreadable_files: BTreeSet<String>,
}

impl Tally {
    pub fn counts(&self, event: usize) -> bool {
        event < self.counted_events
    }

    pub fn count(&mut self, event: usize, status: StackStatus) {
        if !self.counts(event) {
            return;
        }
        self.stats.samples += 1;
        match status {
            StackStatus::Whole => self.whole += 1,
            StackStatus::Joined => self.joined += 1,
            StackStatus::Cut => self.cut += 1,
            StackStatus::Unknown => {}
        }
    }

    pub fn lost(&self) -> u64 {
        self.stats.lost_in_kernel + self.stats.dropped_by_recorder
    }
}
