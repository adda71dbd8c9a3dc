//! Joins profiles. Each was resolved by itself, so none can lend another its names.

use std::hash::Hash;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Function, Id, Location, Profile, Sample, Schedule, SourceLine, Stack, Table};

impl Profile {
    /// Rows that are alike become one. The command line is the first profile's.
    pub fn merge(mut profiles: Vec<Profile>) -> Profile {
        if profiles.len() < 2 {
            return profiles.pop().unwrap_or_default();
        }
        let (mut events, mut threads, mut libraries) = (Rows::new(), Rows::new(), Rows::new());
        let (mut functions, mut files) = (Rows::new(), Rows::new());
        let (mut locations, mut stacks) = (Rows::new(), Rows::new());
        let mut samples = Vec::new();
        let mut schedule = Schedule::default();
        for profile in &profiles {
            let event_ids = profile
                .events
                .map(|it| events.add((it.name.clone(), it.counts_time), it.clone()));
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
                let key = (library, it.raw_name.clone(), it.is_resolved);
                functions.add(
                    key,
                    Function {
                        library,
                        ..it.clone()
                    },
                )
            });
            let location_ids = profile.locations.map(|it| {
                let function = function_ids[it.function.index()];
                let line = it.line.map(|line| SourceLine {
                    file: file_ids[line.file.index()],
                    ..line
                });
                locations.add(
                    (function, it.address, line, it.is_inlined),
                    Location {
                        function,
                        line,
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
            schedule.absorb(&profile.schedule, &stack_ids, &thread_ids);
            samples.extend(profile.samples.iter().map(|sample| Sample {
                stack: stack_ids[sample.stack.index()],
                thread: thread_ids[sample.thread.index()],
                event: event_ids[sample.event.index()],
                ..sample
            }));
        }
        let mut merged = Profile {
            events: events.table,
            threads: threads.table,
            libraries: libraries.table,
            functions: functions.table,
            source_files: files.table,
            locations: locations.table,
            stacks: stacks.table,
            samples: Default::default(),
            schedule,
            pauses: pauses(&profiles),
            thinning: super::Thinning::merge(profiles.iter().map(|it| &it.thinning)),
            ..profiles.remove(0)
        };
        samples.sort_by_key(|sample| sample.time);
        samples.into_iter().for_each(|it| merged.samples.push(it));
        profiles.into_iter().for_each(|it| merged.add_notes(it));
        merged
    }

    fn add_notes(&mut self, mut other: Profile) {
        if !self.arch.split(", ").any(|arch| arch == other.arch) {
            self.arch = format!("{}, {}", self.arch, other.arch);
        }
        self.capture.merge(other.capture);
        self.sample_gaps.append(&mut other.sample_gaps);
        self.sample_gaps.sort_by_key(|gap| gap.start);
        self.has_other_clock |= other.has_other_clock;
        self.lacks_records |= other.lacks_records;
        self.lacks_cpus |= other.lacks_cpus;
        self.lacks_times |= other.lacks_times;
        self.warnings.append(&mut other.warnings);
        self.listings.append(&mut other.listings);
        self.compiled_sources.absorb(other.compiled_sources);
        self.notes.append(&mut other.notes);
        let (ours, theirs) = (&mut self.losses, other.losses);
        for (total, more) in [
            (&mut ours.samples, theirs.samples),
            (&mut ours.side_records, theirs.side_records),
            (&mut ours.shortened_stacks, theirs.shortened_stacks),
            (&mut ours.throttles, theirs.throttles),
        ] {
            *total = total.saturating_add(more);
        }
    }
}

fn pauses(profiles: &[Profile]) -> Vec<Range<u64>> {
    let mut spans: Vec<_> = profiles.iter().map(Profile::sampled_span).collect();
    spans.sort_by_key(|span| span.start);
    let mut reached = 0;
    let before = spans.into_iter().map(|span| {
        let pause = reached..span.start;
        reached = reached.max(span.end);
        pause
    });
    before.filter(|pause| !pause.is_empty()).collect()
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
