//! The stack samples of Perfetto traces. They arrive unwound, and mostly named.

mod sampled_events;
mod stacks;
mod switches;

use std::path::Path;

use frameperf_frames::perfetto::Samples;
use frameperf_perfdata::Recording;
use frameperf_profile::{Completeness, Id, Pid, Profile, Sample, Thread, Tid, Time};
use frameperf_symbols::cache;
use rustc_hash::FxHashMap;

use self::sampled_events::SampledEvents;
use self::stacks::Stacks;
use crate::error::Error;
use crate::images::Images;
use crate::java;
use crate::options::LoadOptions;

pub use self::switches::turn_switches_into_waits;

/// Perfetto's reason for a sample of a process that the config did not ask for.
const OUT_OF_SCOPE: u32 = 4;

/// Each process and thread that was sampled.
pub fn sampled_threads(samples: &Samples) -> impl Iterator<Item = (Pid, Tid)> {
    let unwound = samples.samples.iter().filter(|it| it.stack.is_some());
    unwound.map(|it| (Pid(it.pid), Tid(it.tid)))
}

/// Gives the samples of `traces` to a profile that has a row for each of their threads, and no
/// code yet. Binaries are also sought in the cache beside `path`.
pub fn add_samples(
    profile: &mut Profile,
    traces: &[Samples],
    path: &Path,
    options: &LoadOptions,
) -> Result<(), Error> {
    let mapping = java::Mapping::read(&options.mapping_files)?;
    let mut search = options.search.clone();
    search.cache.get_or_insert_with(|| cache::beside(path));
    let blank = Recording::blank(path);
    let images = Images::new(&blank, &search, options);
    let kernel_offsets = images.kernel_offsets();
    let mut stacks = Stacks::new(images, &kernel_offsets);
    let threads: FxHashMap<Tid, Id<Thread>> =
        (profile.threads.iter().map(|(id, it)| (it.tid, id))).collect();
    let mut events =
        SampledEvents::of(traces).ok_or_else(|| Error::TooManyEvents(path.to_owned()))?;
    let mut rows = Vec::new();
    for trace in traces {
        note_losses(profile, trace);
        let named = stacks.of(trace);
        events.begin_trace(trace);
        for sample in &trace.samples {
            let (event, weight) = events.weigh(&trace.events[sample.event], sample);
            let Some((stack, has_error)) = sample.stack.and_then(|it| named[it]) else {
                profile.losses.samples += u64::from(sample.skip_reason != Some(OUT_OF_SCOPE));
                continue;
            };
            rows.push(Sample {
                time: Time(sample.time),
                weight,
                stack,
                thread: threads[&Tid(sample.tid)],
                event,
                cpu: sample.cpu.try_into().unwrap_or(u16::MAX),
                completeness: match has_error || sample.unwind_error.is_some() {
                    true => Completeness::Cut,
                    false => Completeness::Whole,
                },
            });
        }
    }
    rows.sort_by_key(|it| (it.time, it.cpu));
    if traces.len() > 1 {
        // Snapshots of one ring overlap.
        rows.dedup_by_key(|it| (it.time, it.cpu, it.thread, it.event));
    }
    if (rows
        .iter()
        .try_fold(0, |sum: u64, it| sum.checked_add(it.weight)))
    .is_none()
    {
        return Err(Error::TooHeavy(path.to_owned()));
    }
    rows.into_iter().for_each(|it| profile.samples.push(it));
    profile.sample_gaps.sort_by_key(|it| it.start);
    events.finish(profile);
    let dex_files = stacks.finish(profile);
    java::tidy(profile, &dex_files, mapping.as_ref());
    Ok(())
}

/// The kernel tells of a loss with the next record that fits.
fn note_losses(profile: &mut Profile, trace: &Samples) {
    for &(noticed, count) in &trace.lost {
        profile.losses.samples = profile.losses.samples.saturating_add(count);
        let earlier = &trace.samples[..trace.samples.partition_point(|it| it.time < noticed)];
        let gap = earlier.last().map(|it| Time(it.time)..Time(noticed));
        profile.sample_gaps.extend(gap);
    }
}
