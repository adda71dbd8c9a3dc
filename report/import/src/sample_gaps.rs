//! The times in which samples were lost.

use std::ops::Range;

use frameperf_perfdata::{Recording, Stamp};
use frameperf_profile::{Profile, Time};

use crate::lines::numbers;

/// A recorder that states no gaps notes a loss up to so long before the samples that precede it end.
const EARLY_NOTICE_NS: u64 = 30_000_000;

/// Those of one run, in order and apart. `losses` are the stamps of the recording's LOST records.
pub fn find(
    recording: &Recording,
    losses: &[Stamp],
    profile: &Profile,
    run: &Range<Time>,
) -> Vec<Range<Time>> {
    let stated = numbers(recording, "sample_gaps").into_iter();
    let stated = stated.filter(|it| run.contains(&Time(it[0])));
    let mut gaps = Vec::from_iter(stated.map(|[start, end, _cpu]| Time(start)..Time(end)));
    if gaps.is_empty() && !losses.is_empty() {
        let times_on = |cpu: Option<u32>| {
            let samples = profile.samples.iter();
            let samples = samples.filter(|it| cpu.is_none_or(|cpu| u32::from(it.cpu) == cpu));
            Vec::from_iter(samples.map(|it| it.time).filter(|it| run.contains(it)))
        };
        let mut times = rustc_hash::FxHashMap::default();
        for loss in losses.iter().filter(|it| run.contains(&Time(it.time))) {
            // The kernel's own record tells whose ring was full.
            let cpu = (loss.pid != u32::MAX && !profile.lacks_cpus).then_some(loss.cpu);
            let times = times.entry(cpu).or_insert_with(|| times_on(cpu));
            gaps.extend(longest_silence(times, Time(loss.time)));
        }
    }
    gaps.sort_by_key(|gap| gap.start);
    gaps.dedup_by(|next, last| {
        let touches = next.start <= last.end;
        last.end = last.end.max(if touches { next.end } else { Time::ZERO });
        touches
    });
    gaps
}

/// Between two samples, at or just after the time `noticed`. After the last, it has no end.
fn longest_silence(times: &[Time], noticed: Time) -> Option<Range<Time>> {
    let first = times.partition_point(|&it| it < noticed).saturating_sub(1);
    let starts = (first..times.len()).take_while(|&at| times[at] <= noticed + EARLY_NOTICE_NS);
    let silences = starts.map(|at| times[at]..times.get(at + 1).copied().unwrap_or(Time::MAX));
    silences.max_by_key(|it| it.end - it.start)
}
