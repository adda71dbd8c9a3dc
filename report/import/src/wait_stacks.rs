//! Gives waits the stacks that the recorder read from blocked threads.
//!
//! Each is replayed as the sample that the kernel would have taken as the wait began.

use frameperf_perfdata::{
    Attr, CpuMode, Recording, Sample, WAIT_STACKS, WaitStack, WaitStacks, Words,
};

use crate::events::WAITS;
use crate::replay::Replay;
use crate::schedule::Scheduler;
use crate::waits::WaitLog;

/// Leaves out the attachments that are damaged.
pub fn stored(recording: &Recording) -> Vec<WaitStacks> {
    let attachments = recording.attachments(WAIT_STACKS);
    attachments.filter_map(WaitStacks::parse).collect()
}

pub struct SeenWaits<'a> {
    /// The next one is last.
    left: Vec<WaitStack<'a>>,
}

impl<'a> SeenWaits<'a> {
    pub fn new(stored: &'a [WaitStacks]) -> Self {
        let mut left = Vec::from_iter(stored.iter().flat_map(WaitStacks::iter));
        left.sort_by_key(|it| std::cmp::Reverse(it.seen_at));
        Self { left }
    }

    /// Comes before a record of this `time`, while the mappings are those that the stacks were
    /// read under.
    #[inline]
    pub fn replay_before(
        &mut self,
        time: u64,
        scheduler: &mut Scheduler,
        waits: &mut WaitLog,
        replay: &mut Replay,
    ) {
        while let Some(seen) = self.left.pop_if(|it| it.seen_at < time) {
            let row = replay.sample_count();
            // The switch may be missing from a selection, or from a file that was cut.
            let Some(stamp) = waits.place(seen.tid, seen.since, row) else {
                continue;
            };
            scheduler.add_sample(stamp, Some(row));
            let words = Vec::from_iter(seen.addresses.iter().flat_map(|it| it.to_le_bytes()));
            let sample = Sample {
                stamp,
                mode: CpuMode::User,
                ip: seen.addresses[0],
                period: 1,
                callchain: Words::new(&words),
                status: seen.status,
                ..Sample::default()
            };
            replay.add_sample(WAITS, &Attr::default(), &sample);
        }
    }
}
