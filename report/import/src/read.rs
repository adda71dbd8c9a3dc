//! Reads one recording, in one pass over its records.

use std::path::Path;

use frameperf_frames::{NOTES, STARTUP_SECTION};
use frameperf_perfdata::{
    self as perfdata, Record, RecordStats, Recording, SampleSet, sample_type,
};
use frameperf_profile::{Losses, Pid, Thinning, Time};
use frameperf_symbols::{Arch, cache, printable};

use crate::command_line::command_line;
use crate::counters::Counters;
use crate::error::Error;
use crate::events::Events;
use crate::images::Images;
use crate::jit::Jit;
use crate::jit_sources::JitSources;
use crate::join::Part;
use crate::kernel::Kallsyms;
use crate::options::LoadOptions;
use crate::replay::Replay;
use crate::resolve::Resolver;
use crate::schedule::Scheduler;
use crate::symbol_maps::SymbolMaps;
use crate::wait_stacks::{self, SeenWaits};
use crate::waits::WaitLog;
use crate::{clock, frames, java, lines, method_trace, runs, sample_gaps};

pub fn read(path: &Path, options: &LoadOptions) -> Result<Part, Error> {
    if method_trace::is_at(path) {
        return Ok(Part {
            is_monotonic: false,
            ..Part::new(path, method_trace::read(path, options)?)
        });
    }
    let recording = Recording::open(path)?.watched_by(&options.progress);
    if recording.events().len() > usize::from(u16::MAX) {
        return Err(Error::TooManyEvents(path.to_owned()));
    }
    let mapping = java::Mapping::read(&options.mapping_files)?;
    let events = Events::of(&recording);
    let mut scheduler = (events.follows_threads).then(|| {
        (
            Scheduler::new(&recording, &events),
            WaitLog::new(&events, options),
        )
    });
    let mut search = options.search.clone();
    search.cache.get_or_insert_with(|| cache::beside(path));
    let images = Images::new(&recording, &search, options);
    let kallsyms = Kallsyms::new(options.kallsyms.as_deref(), search.cache, &recording)?;
    let jit = Jit::new(JitSources::new(&recording, path, &options.search));
    let mut replay = Replay::new(&recording, Resolver::new(images, kallsyms, options), jit);

    let rows = &events.rows;
    let symbol_maps = SymbolMaps::of(&recording);
    symbol_maps.all().for_each(|it| replay.follow(&it));
    let stored_stacks = wait_stacks::stored(&recording);
    let mut seen_waits = SeenWaits::new(&stored_stacks);
    let mut counters = Counters::default();
    let mut losses = Vec::new();
    let mut sample_set = SampleSet::default();
    let mut records = 0..0;
    let reading = recording.read(|event, record| {
        record.widen(&mut records);
        if let Record::Lost { stamp, .. } = record {
            losses.push(*stamp);
        }
        if options.identifies_samples {
            sample_set.add(record);
        }
        if let Some((scheduler, waits)) = &mut scheduler {
            seen_waits.replay_before(record.time(), scheduler, waits, &mut replay);
            scheduler.follow(event, record, &mut replay);
            waits.follow(event, record, &mut replay);
        }
        match (record, rows.get(event)) {
            (Record::Sample(sample), Some(&Some(row))) => {
                let attr = &recording.events()[event].attr;
                replay.add_sample(row, attr, sample);
                for (counted, period) in counters.growth(&recording, sample) {
                    if let Some(row) = rows[counted] {
                        replay.add_sample(row, attr, &perfdata::Sample { period, ..*sample });
                    }
                }
            }
            _ => {
                replay.follow(record);
                (symbol_maps.displaced_by(record)).for_each(|it| replay.follow(&it));
            }
        }
    })?;
    if let Some((scheduler, waits)) = &mut scheduler {
        seen_waits.replay_before(u64::MAX, scheduler, waits, &mut replay);
    }

    let (mut profile, positions) = replay.finish();
    let mut warnings = reading.warnings;
    profile.sample_set = sample_set;
    profile.lacks_records = reading.lacks_records;
    let lacks = |field| {
        let mut shown = recording.events().iter().zip(rows);
        shown.any(|(event, row)| row.is_some() && !event.attr.samples(field))
    };
    profile.lacks_cpus = lacks(sample_type::CPU);
    profile.lacks_times = lacks(sample_type::TIME);
    let runs = runs::of(&recording);
    let (kept, mut thinnings) = (lines::numbers(&recording, "kept"), Vec::new());
    for run in runs::times(&runs) {
        let gaps = sample_gaps::find(&recording, &losses, &profile, &run);
        profile.sample_gaps.extend(gaps);
        let kept = kept.iter().copied().filter(|it| run.contains(&Time(it[0])));
        thinnings.push(Thinning::of_kept(kept.collect(), 0));
    }
    profile.thinning = Thinning::merge(thinnings.iter());
    let left_out = recording
        .meta()
        .get("left_out_samples")
        .and_then(|it| it.parse().ok());
    profile.thinning.left_out = left_out.unwrap_or(0);
    if let Some(selection) = recording.meta().get("selection") {
        let selection = printable(selection.as_bytes());
        warnings.push(format!("this recording is a selection: {selection}"));
    }
    if let Some(count) = recording.meta().get("sparse_samples") {
        let count = printable(count.as_bytes());
        (profile.notes).push(format!(
            "the machine was crowded, so {count} samples were taken at a lower rate and weigh more"
        ));
    }
    let host = recording.host();
    let arch = Arch::from_uname(&host.arch).map_or(host.arch.as_str(), |arch| arch.name());
    profile.arch = printable(arch.as_bytes()).into_owned();
    profile.cmdline = command_line(&recording, options.shows_arguments);
    profile.events = events.table.clone();
    let dex_files = java::dex_files(&recording);
    java::tidy_at(&mut profile, &dex_files, mapping.as_ref(), &positions);
    if let Some((scheduler, waits)) = scheduler {
        scheduler.finish(&recording, &runs, &mut profile);
        waits.finish(&recording, &mut profile);
    }
    if let Some(stats) = recording.stats() {
        let of_states = recording
            .meta()
            .get("lost_state_samples")
            .and_then(|it| it.parse().ok());
        profile.losses.samples = profile
            .losses
            .samples
            .saturating_sub(of_states.unwrap_or(0));
        profile.losses = with_stats(profile.losses, stats);
    }
    let total = (profile.samples.iter()).try_fold(0, |sum: u64, it| sum.checked_add(it.weight));
    if total.is_none() {
        return Err(Error::TooHeavy(path.to_owned()));
    }
    for text in recording.attachments(NOTES).map(String::from_utf8_lossy) {
        profile.notes.extend(text.lines().map(str::to_owned));
    }
    let (capture, damage) = frames::stored(&recording);
    let startups =
        (capture.slices.iter()).filter(|it| &*it.name == STARTUP_SECTION && it.tid == it.pid);
    (profile.launches).extend(startups.map(|it| (Pid(it.pid), Time(it.start))));
    profile.launches.sort_by_key(|it| it.1);
    profile.capture = capture;
    profile.warnings.extend(damage);
    warnings.append(&mut profile.warnings);
    profile.warnings = warnings;
    Ok(Part {
        path: path.to_owned(),
        profile,
        records,
        runs,
        is_monotonic: clock::is_monotonic(&recording),
    })
}

/// The recorder's totals include what its records tell, unless it was killed before updating them.
fn with_stats(seen: Losses, stats: &RecordStats) -> Losses {
    let samples = stats
        .lost_in_kernel
        .saturating_add(stats.dropped_by_recorder);
    Losses {
        samples: samples.max(seen.samples.saturating_sub(stats.lost_side_records)),
        side_records: stats.lost_side_records,
        shortened_stacks: stats.shortened_stacks,
        throttles: stats.throttles.max(seen.throttles),
    }
}
