//! simpleperf's added counters, which take no samples but are read with each of another event's.

use frameperf_perfdata::{AttrFlag, Event, Recording, Sample};
use rustc_hash::FxHashMap;

/// The period that simpleperf gives a counter so that it never fires.
const ENDLESS_PERIOD: u64 = 1 << 62;

/// Whether simpleperf's `--add-counter` made this event.
pub fn is_added(event: &Event) -> bool {
    !event.attr.flag(AttrFlag::Freq) && event.attr.sample_period() == ENDLESS_PERIOD
}

#[derive(Default)]
pub struct Counters {
    /// By counter id.
    totals: FxHashMap<u64, u64>,
}

impl Counters {
    /// The added events that grew since the previous sample, each with its growth.
    pub fn growth(&mut self, recording: &Recording, sample: &Sample) -> Vec<(usize, u64)> {
        let grown = sample.counters.iter().filter_map(|(id, total)| {
            let event = recording.event_of_id(id)?;
            let growth = total.saturating_sub(self.totals.insert(id, total).unwrap_or(0));
            (growth > 0 && is_added(&recording.events()[event])).then_some((event, growth))
        });
        grown.collect()
    }
}
