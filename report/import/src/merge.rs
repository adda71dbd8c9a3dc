//! Joins profiles. Each was resolved by itself, so none can lend another its names.

use std::hash::Hash;

use frameperf_profile::{
    Id, Location, Profile, Sample, Schedule, SourceLine, Stack, Table, Thinning, Wait, Waits,
};
use rustc_hash::FxHashMap;

/// Rows that are alike become one. The command line is the first profile's.
pub fn merge(mut profiles: Vec<Profile>) -> Profile {
    if profiles.len() < 2 {
        return profiles.pop().unwrap_or_default();
    }
    let (mut events, mut threads, mut libraries) = (Rows::new(), Rows::new(), Rows::new());
    let (mut functions, mut files) = (Rows::new(), Rows::new());
    let (mut locations, mut stacks) = (Rows::new(), Rows::new());
    let (mut samples, mut waits) = (Vec::new(), Vec::new());
    let mut stack_forms = FxHashMap::default();
    let mut schedule = Schedule::default();
    for profile in &profiles {
        let event_ids = profile.events.map(|it| {
            let id = events.add((it.name.clone(), it.counts_time), it.clone());
            // Two events of one recording must not both count as its work.
            events.table[id].is_work &= it.is_work;
            id
        });
        let thread_ids = profile
            .threads
            .map(|it| threads.add(it.clone(), it.clone()));
        let file_ids = profile
            .source_files
            .map(|it| files.add(it.clone(), it.clone()));
        let library_ids = profile
            .libraries
            .map(|it| libraries.add((it.path.clone(), it.build_id.clone()), it.clone()));
        let function_ids = profile.functions.map(|it| {
            let library = library_ids[it.library.index()];
            let key = (library, it.raw_name().to_vec(), it.is_resolved);
            let mut function = it.clone();
            function.library = library;
            functions.add(key, function)
        });
        let location_ids = profile.locations.map(|it| {
            let function = function_ids[it.function.index()];
            let [line, own_line] = [it.line, it.own_line].map(|line| {
                line.map(|line| SourceLine {
                    file: file_ids[line.file.index()],
                    ..line
                })
            });
            locations.add(
                (function, it.address, line, it.is_inlined),
                Location {
                    function,
                    line,
                    own_line,
                    ..*it
                },
            )
        });
        let mut stack_ids: Vec<Id<Stack>> = Vec::with_capacity(profile.stacks.len());
        for (_, stack) in profile.stacks.iter() {
            let stack = Stack {
                parent: stack.parent.map(|parent| stack_ids[parent.index()]),
                location: location_ids[stack.location.index()],
            };
            stack_ids.push(stacks.add(stack, stack));
        }
        schedule.absorb(&profile.schedule, &stack_ids);
        let stack_id = |stack: Id<Stack>| stack_ids[stack.index()];
        let forms = profile.stack_forms.iter();
        stack_forms.extend(forms.map(|(&stack, forms)| (stack_id(stack), forms.map(stack_id))));
        let translated = |sample: Sample| Sample {
            stack: stack_id(sample.stack),
            thread: thread_ids[sample.thread.index()],
            event: event_ids[sample.event.index()],
            ..sample
        };
        samples.extend(profile.samples.iter().map(translated));
        waits.extend(profile.waits.all.iter().map(|&it| Wait {
            leaving: translated(it.leaving),
            ..it
        }));
    }
    samples.sort_by_key(|sample| sample.time);
    waits.sort_by_key(|wait| wait.leaving.time);
    for wait in &mut waits {
        wait.samples_before = samples.partition_point(|it| it.time <= wait.leaving.time);
    }
    // Waits that only some of the recordings have would make the others' threads look idle.
    let all_have = |test: fn(&Waits) -> bool| profiles.iter().all(|it| test(&it.waits));
    let waits = Waits {
        all: waits,
        event: profiles[0]
            .waits
            .event
            .clone()
            .filter(|_| all_have(|it| it.event.is_some())),
        were_asked_for: all_have(|it| it.were_asked_for),
    };
    let mut merged = Profile {
        events: events.table,
        threads: threads.table,
        libraries: libraries.table,
        functions: functions.table,
        source_files: files.table,
        locations: locations.table,
        stacks: stacks.table,
        samples: Default::default(),
        stack_forms,
        waits,
        schedule,
        thinning: Thinning::merge(profiles.iter().map(|it| &it.thinning)),
        ..profiles.remove(0)
    };
    samples.into_iter().for_each(|it| merged.samples.push(it));
    profiles
        .into_iter()
        .for_each(|it| add_notes(&mut merged, it));
    merged
}

fn add_notes(merged: &mut Profile, mut other: Profile) {
    if !merged.arch.split(", ").any(|arch| arch == other.arch) {
        merged.arch = format!("{}, {}", merged.arch, other.arch);
    }
    merged.capture.append_run(other.capture);
    merged.sample_gaps.append(&mut other.sample_gaps);
    merged.sample_gaps.sort_by_key(|gap| gap.start);
    merged.launches.append(&mut other.launches);
    merged.launches.sort_by_key(|it| it.1);
    merged.lacks_records |= other.lacks_records;
    merged.lacks_cpus |= other.lacks_cpus;
    merged.lacks_times |= other.lacks_times;
    merged.warnings.append(&mut other.warnings);
    merged.listings.append(&mut other.listings);
    merged.compiled_sources.absorb(other.compiled_sources);
    merged.notes.append(&mut other.notes);
    let (ours, theirs) = (&mut merged.losses, other.losses);
    for (total, more) in [
        (&mut ours.samples, theirs.samples),
        (&mut ours.side_records, theirs.side_records),
        (&mut ours.shortened_stacks, theirs.shortened_stacks),
        (&mut ours.throttles, theirs.throttles),
    ] {
        *total = total.saturating_add(more);
    }
}

/// Moves all that has a time later.
pub fn shift(profile: &mut Profile, by: u64) {
    for sample in std::mem::take(&mut profile.samples).iter() {
        profile.samples.push(Sample {
            time: sample.time + by,
            ..sample
        });
    }
    profile.capture.shift(by);
    profile.thinning.shift(by);
    let schedule = &mut profile.schedule;
    let waits = profile.waits.all.iter_mut();
    (waits.flat_map(|it| [&mut it.leaving.time].into_iter().chain(&mut it.end)))
        .chain(
            profile
                .sample_gaps
                .iter_mut()
                .flat_map(|it| [&mut it.start, &mut it.end]),
        )
        .chain(schedule.changes.iter_mut().map(|it| &mut it.time))
        .chain(
            schedule
                .frequencies
                .values_mut()
                .flatten()
                .map(|it| &mut it.0),
        )
        .chain(profile.launches.iter_mut().map(|it| &mut it.1))
        .chain(&mut schedule.ends)
        .chain([&mut schedule.last_own_change])
        .for_each(|time| *time += by);
}

/// A table with one row for each key.
struct Rows<K, T> {
    table: Table<T>,
    ids: FxHashMap<K, Id<T>>,
}

impl<K: Hash + Eq, T> Rows<K, T> {
    fn new() -> Self {
        Rows {
            table: Table::default(),
            ids: FxHashMap::default(),
        }
    }

    fn add(&mut self, key: K, row: T) -> Id<T> {
        *self.ids.entry(key).or_insert_with(|| self.table.push(row))
    }
}
