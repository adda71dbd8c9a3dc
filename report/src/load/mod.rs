//! Turns a recording into a [`Profile`], in one pass over its records.

mod chain;
mod counters;
mod debuginfod;
mod frames;
mod grower;
mod images;
mod interner;
mod java;
mod jit;
mod jit_sources;
mod kernel;
mod kernel_offsets;
mod lines;
mod listings;
mod namesakes;
mod needed;
mod off_cpu;
mod origin;
mod raw_stacks;
mod regions;
mod replay;
mod resolve;
mod sample_gaps;
mod schedule;
mod stacks;
mod symbol_maps;
mod threads;

use std::path::{Path, PathBuf};

use frameperf_perfdata::{
    self as perfdata, Record, RecordStats, Recording, SampleSet, event_names, sample_type,
};
use frameperf_symbols::{Arch, SearchOptions, cache, printable};

use self::counters::Counters;
pub use self::debuginfod::DebuginfodOptions;
use self::images::Images;
use self::jit::Jit;
use self::jit_sources::JitSources;
use self::kernel::Kallsyms;
pub use self::kernel_offsets::KernelWindows;
pub use self::needed::{NeededFile, needed_files};
use self::off_cpu::OffCpu;
pub use self::off_cpu::OffCpuMode;
use self::replay::Replay;
use self::resolve::Resolver;
use self::schedule::Scheduler;
use self::symbol_maps::SymbolMaps;
use crate::profile::{Event, Losses, Profile, Table, Thinning};
use crate::{Error, command_line};

/// Where names come from, and how much detail they have.
#[derive(Default)]
pub struct LoadOptions {
    pub search: SearchOptions,
    /// A copy of the recorded machine's `/proc/kallsyms`.
    pub kallsyms: Option<PathBuf>,
    /// The recorded kernel's ELF file.
    pub vmlinux: Option<PathBuf>,
    pub debuginfod: Option<DebuginfodOptions>,
    /// Gives each inlined call a location of its own.
    pub expand_inlines: bool,
    pub source_lines: bool,
    /// With `source_lines`, fills [`Profile::compiled_sources`].
    pub source_evidence: bool,
    /// Reads the instructions and lines of the functions that this name may mean.
    pub listings_of: Option<String>,
    pub keep_mangled: bool,
    /// Names all that a library's symbols miss `unknown`, not `lib.so[+offset]`.
    pub hide_addresses: bool,
    /// Leaves out the frames of ART's interpreter.
    pub hide_art_frames: bool,
    /// Counts a JIT-compiled method as its dex method.
    pub merge_jit_frames: bool,
    /// ProGuard's or R8's.
    pub mapping_files: Vec<PathBuf>,
    /// How a recording with off-CPU samples is weighed.
    pub off_cpu: OffCpuMode,
    /// Refuses a recording without off-CPU samples.
    pub requires_off_cpu: bool,
    /// Makes an event of each counter from simpleperf's `--add-counter`.
    pub added_counters: bool,
    /// Keeps the profiled program's arguments in the command line.
    pub shows_arguments: bool,
    /// Fills [`Profile::sample_set`].
    pub identifies_samples: bool,
    pub kernel_windows: KernelWindows,
    /// Each load is one pass.
    pub progress: perfdata::Progress,
}

/// The timeline stays empty until [`Profile::join_frames`].
pub fn load(path: &Path, options: &LoadOptions) -> Result<Profile, Error> {
    let recording = Recording::open(path)?.watched_by(&options.progress);
    if recording.events().len() > usize::from(u16::MAX) {
        return Err(Error::TooManyEvents(path.to_owned()));
    }
    let mapping = java::Mapping::read(&options.mapping_files)?;
    let mut scheduler = Scheduler::of(&recording, options.requires_off_cpu);
    let shows_waits = scheduler.as_ref().is_some_and(Scheduler::shows_waits);
    let users_events = schedule::first_state_event(&recording);
    // Waits that came unasked are evidence, and count as time only on request.
    let weighs_waits =
        shows_waits && users_events.is_none_or(|it| it == 1 && options.requires_off_cpu);
    let mut off_cpu = weighs_waits.then(|| OffCpu::new(options.off_cpu));
    if options.requires_off_cpu && off_cpu.is_none() {
        return Err(Error::NoOffCpu(path.to_owned()));
    }
    let mut search = options.search.clone();
    search.cache.get_or_insert_with(|| cache::beside(path));
    let images = Images::new(&recording, &search, options);
    let kallsyms = Kallsyms::new(options.kallsyms.as_deref(), search.cache, &recording)?;
    let jit = Jit::new(JitSources::new(&recording, path, &options.search));
    let mut replay = Replay::new(&recording, Resolver::new(images, kallsyms, options), jit);

    let mut events = Table::default();
    let is_wake = |event| scheduler.as_ref().is_some_and(|it| it.is_wake(event));
    let rows: Vec<_> = (recording.events().iter().enumerate())
        .map(|(index, event)| (!is_wake(index)).then_some(event))
        // perf adds a dummy event that only carries mappings and names.
        .map(|event| event.filter(|it| !is_one_of(it, &["dummy"])))
        .map(|event| event.filter(|it| options.added_counters || !counters::is_added(it)))
        .map(|event| event.map(|event| events.push(describe(event))))
        .collect();
    let symbol_maps = SymbolMaps::of(&recording);
    symbol_maps.all().for_each(|it| replay.follow(&it));
    let mut counters = Counters::default();
    let mut losses = Vec::new();
    let mut sample_set = SampleSet::default();
    let reading = recording.read(|event, record| {
        if let Record::Lost { stamp, .. } = record {
            losses.push(*stamp);
        }
        if options.identifies_samples {
            sample_set.add(record);
        }
        if let Some(scheduler) = &mut scheduler {
            scheduler.follow(event, record, &mut replay);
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
                if let (Some(off_cpu), Some(scheduler)) = (&mut off_cpu, &scheduler) {
                    off_cpu.follow(record, scheduler.sample_count(&replay));
                }
                replay.follow(record);
                (symbol_maps.displaced_by(record)).for_each(|it| replay.follow(&it));
            }
        }
    })?;

    let mut profile = replay.finish();
    let mut warnings = reading.warnings;
    profile.sample_set = sample_set;
    profile.lacks_records = reading.lacks_records;
    let lacks = |field| {
        let mut shown = recording.events().iter().zip(&rows);
        shown.any(|(event, row)| row.is_some() && !event.attr.samples(field))
    };
    profile.lacks_cpus = lacks(sample_type::CPU);
    profile.lacks_times = lacks(sample_type::TIME);
    profile.sample_gaps = sample_gaps::find(&recording, &losses, &profile);
    let left_out = recording
        .meta()
        .get("left_out_samples")
        .and_then(|it| it.parse().ok());
    profile.thinning = Thinning::of_kept(lines::numbers(&recording, "kept"), left_out.unwrap_or(0));
    if let Some(selection) = recording.meta().get("selection") {
        let selection = printable(selection.as_bytes());
        warnings.push(format!("this recording is a selection: {selection}"));
    }
    let host = recording.host();
    let arch = Arch::from_uname(&host.arch).map_or(host.arch.as_str(), |arch| arch.name());
    profile.arch = printable(arch.as_bytes()).into_owned();
    profile.cmdline = command_line(&recording, options.shows_arguments);
    profile.events = events;
    java::tidy(&mut profile, &recording, mapping.as_ref(), options);
    if let Some(scheduler) = scheduler {
        scheduler.finish(&recording, &mut profile);
    }
    if let Some(off_cpu) = off_cpu {
        off_cpu.weigh(&mut profile);
    } else if let Some(count) = users_events.filter(|_| shows_waits) {
        off_cpu::keep_first_events(&mut profile, count);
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
    frames::read_attachments(&recording, &mut profile);
    warnings.append(&mut profile.warnings);
    profile.warnings = warnings;
    Ok(profile)
}

fn describe(event: &perfdata::Event) -> Event {
    Event {
        name: printable(event.name.as_bytes()).into_owned(),
        kind: event.attr.kind(),
        config: event.attr.config(),
        counts_time: is_one_of(event, &["cpu-clock", "task-clock"]),
        includes_off_cpu: false,
    }
}

fn is_one_of(event: &perfdata::Event, names: &[&str]) -> bool {
    let code = Some((event.attr.kind(), event.attr.config()));
    names.iter().any(|name| event_names::lookup(name) == code)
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
