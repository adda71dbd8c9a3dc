//! The time that a sample stands for, whatever its event counts.

use frameperf_profile::{Event, Profile, Sample, Samples, Table};
use rustc_hash::FxHashMap;

/// For each sample. Cycles and the like are converted at their usual rate: the median over the
/// gaps between one thread's samples.
pub fn nanoseconds(profile: &Profile, events: &Table<Event>, samples: &Samples) -> Vec<f32> {
    // A frame that stands for others is still one frame, and one observation.
    let own_weight = |it: &Sample| it.weight / profile.thinning.weight_at(it.time);
    let mut rates = events.map(|_| Vec::new());
    let mut last_seen = FxHashMap::default();
    for sample in samples.iter().filter(|it| !events[it.event].counts_time) {
        let key = (profile.threads[sample.thread].tid, sample.event);
        if let Some(before) = last_seen.insert(key, sample.time) {
            let gap = (sample.time - before) as f64;
            rates[sample.event.index()].push(gap / own_weight(&sample).max(1) as f64);
        }
    }
    let scales = events
        .iter()
        .zip(rates)
        .map(|((_, event), mut rates)| match rates.len() {
            _ if event.counts_time => 1.0,
            0 => 0.0,
            count => *rates.select_nth_unstable_by(count / 2, f64::total_cmp).1,
        });
    let scales: Vec<f64> = scales.collect();
    (samples.iter())
        .map(|it| (own_weight(&it) as f64 * scales[it.event.index()]) as f32)
        .collect()
}
