//! A recording with each address resolved and each stack interned once.

use std::ops::Range;
use std::sync::OnceLock;

use frameperf_frames::{Capture, Pid, Tid, Time, Timeline};
use frameperf_perfdata::SampleSet;
use frameperf_symbols::parallel;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::code::{Function, Library, Location, Origin, Stack, StackForm};
use crate::compiled_sources::CompiledSources;
use crate::event::Event;
use crate::listing::Listing;
use crate::owners::Owners;
use crate::samples::{Sample, Samples};
use crate::schedule::{Change, Schedule, Step};
use crate::states::States;
use crate::table::{Id, Table};
use crate::thinning::Thinning;
use crate::thread::Thread;
use crate::waits::Waits;

/// Enough names to be worth starting a thread for.
const NAMES_AT_A_TIME: usize = 256;

/// Times are nanoseconds on the samples' clock. Once it is imported, nothing changes it.
#[derive(Debug, Default)]
pub struct Profile {
    /// Whether it was made of traces and dumps alone. Our recorder's flags then mend nothing.
    pub is_of_dumps: bool,
    /// Without the profiled program's arguments, unless they were asked for.
    pub cmdline: String,
    /// The architecture, spelled as simpleperf prints it.
    pub arch: String,
    pub events: Table<Event>,
    pub threads: Table<Thread>,
    pub libraries: Table<Library>,
    pub functions: Table<Function>,
    pub source_files: Table<String>,
    pub compiled_sources: CompiledSources,
    pub locations: Table<Location>,
    /// Only of the functions that were asked for by name.
    pub listings: Vec<Listing>,
    /// A prefix tree: a stack's parent always has a lower id.
    pub stacks: Table<Stack>,
    /// For a stack with ART's frames, its [`StackForm::TIDIED`] forms.
    pub stack_forms: FxHashMap<Id<Stack>, [Id<Stack>; 3]>,
    /// Taken on a CPU.
    pub samples: Samples,
    pub waits: Waits,
    /// Tells whether another recording has the same samples. Empty unless asked for.
    pub sample_set: SampleSet,
    pub schedule: Schedule,
    /// Frames and sections as they were observed, and as they were judged.
    pub capture: Capture,
    pub timeline: Timeline,
    pub owners: Owners,
    /// When each program that began in the recording did so, in order: an `exec`, or an app's
    /// cold start. A process that runs one program after another is listed for each.
    pub launches: Vec<(Pid, Time)>,
    /// The times between merged recordings, when nothing was sampled.
    pub pauses: Vec<Range<Time>>,
    /// The times in which samples were lost, in order.
    pub sample_gaps: Vec<Range<Time>>,
    pub thinning: Thinning,
    pub losses: Losses,
    /// Whether the recording is unfinished, cut or damaged, so that uncounted samples are missing.
    pub lacks_records: bool,
    /// Whether some samples do not say on which CPU, or when, they were taken. They then have 0.
    pub lacks_cpus: bool,
    pub lacks_times: bool,
    /// Whether times are not those of CLOCK_MONOTONIC: another clock's, or moved by a merge.
    pub has_other_clock: bool,
    /// What the reader stepped over or refused, for the user to see.
    pub warnings: Vec<String>,
    /// What the recording says of its run, such as an app's compilation state.
    pub notes: Vec<String>,
    pub derived: Derived,
}

/// What follows from the tables, and is worked out on first use.
#[derive(Debug, Default)]
pub struct Derived {
    states: OnceLock<Option<States>>,
    work_by_thread: OnceLock<FxHashMap<Tid, Vec<u32>>>,
}

impl Profile {
    /// The locations of a stack, from the leaf to the root.
    pub fn walk(&self, stack: Id<Stack>) -> impl Iterator<Item = Id<Location>> + '_ {
        std::iter::successors(Some(stack), |&id| self.stacks[id].parent)
            .map(|id| self.stacks[id].location)
    }

    pub fn has_stack_forms(&self) -> bool {
        !self.stack_forms.is_empty()
    }

    #[inline]
    pub fn stack_in(&self, form: StackForm, stack: Id<Stack>) -> Id<Stack> {
        let forms = self.stack_forms.get(&stack);
        forms
            .and_then(|it| it.get(form.place()).copied())
            .unwrap_or(stack)
    }

    /// The samples that tell what threads worked on, with their indices.
    pub fn work(&self) -> impl Iterator<Item = (usize, Sample)> + '_ {
        let samples = self.samples.iter().enumerate();
        samples.filter(|it| self.events[it.1.event].is_work)
    }

    /// Whether the weights of [`Self::work`] are nanoseconds.
    pub fn work_is_time(&self) -> bool {
        self.events
            .iter()
            .all(|(_, it)| it.counts_time || !it.is_work)
    }

    /// The indices of each thread's samples of work, in time order.
    pub fn work_by_thread(&self) -> &FxHashMap<Tid, Vec<u32>> {
        self.derived.work_by_thread.get_or_init(|| {
            let mut by_thread: FxHashMap<Tid, Vec<u32>> = FxHashMap::default();
            for (index, sample) in self.work() {
                let tid = self.threads[sample.thread].tid;
                by_thread.entry(tid).or_default().push(index as u32);
            }
            by_thread
        })
    }

    /// Those of one thread in some time.
    pub fn work_of(&self, tid: Tid, time: Range<Time>) -> &[u32] {
        let all = self
            .work_by_thread()
            .get(&tid)
            .map_or(&[][..], Vec::as_slice);
        let time_of = |index: u32| self.samples.get(index as usize).time;
        let rest = &all[all.partition_point(|&it| time_of(it) < time.start)..];
        // Most times are short, and each step of a search waits for memory.
        let mut reach = 16;
        while rest.get(reach).is_some_and(|&it| time_of(it) < time.end) {
            reach *= 4;
        }
        let near = &rest[..reach.min(rest.len())];
        &near[..near.partition_point(|&it| time_of(it) < time.end)]
    }

    /// `None` if no switches were seen. Their stacks are in the default form.
    pub fn states(&self) -> Option<&States> {
        let states =
            || (self.schedule.has_switches()).then(|| self.sweep(self.schedule.changes.clone()));
        self.derived.states.get_or_init(states).as_ref()
    }

    /// Turns the schedule's changes into [`Self::states`] for good, which halves their memory.
    pub fn settle_states(&mut self) {
        let has_switches = self.schedule.has_switches();
        let changes = std::mem::take(&mut self.schedule.changes);
        self.derived.states = has_switches.then(|| self.sweep(changes)).into();
    }

    fn sweep(&self, changes: Vec<Change>) -> States {
        let sampled = || {
            let work = self.work().filter(|_| !self.schedule.is_traced);
            work.map(|(_, it)| Change {
                time: it.time,
                tid: self.threads[it.thread].tid,
                cpu: it.cpu,
                step: Step::In,
            })
        };
        let (ends, tidied) = (&self.schedule.ends, |stack| {
            self.stack_in(StackForm::default(), stack)
        });
        // simpleperf's samples are only roughly in order.
        match sampled().is_sorted_by_key(|it| it.time) {
            true => States::new(changes, sampled(), ends, tidied),
            false => States::new(changes, sampled().sorted_by_key(|it| it.time), ends, tidied),
        }
    }

    /// For each thread's row, the last row of that thread.
    pub fn last_names(&self) -> Vec<Id<Thread>> {
        let last: FxHashMap<_, _> = (self.threads.iter())
            .map(|(id, it)| ((it.pid, it.tid), id))
            .collect();
        self.threads.map(|it| last[&(it.pid, it.tid)])
    }

    /// From the first sample to just after the last. A wait that was asked for counts as one.
    /// Without any, as in dumps alone, it is the time of the frames and sections.
    pub fn sampled_span(&self) -> Range<Time> {
        let waits = self.waits.all.iter().filter(|_| self.waits.were_asked_for);
        let times = (self.samples.iter().map(|it| it.time)).chain(waits.map(|it| it.leaving.time));
        let times = times.map(|time| time..time + 1);
        let frames = self.timeline.frames.iter().map(|it| it.start..it.end + 1);
        let sections = self.timeline.sections.iter().map(|it| it.start..it.end + 1);
        let both = |a: Range<Time>, b: Range<Time>| a.start.min(b.start)..a.end.max(b.end);
        let span = (times.reduce(both)).or_else(|| frames.chain(sections).reduce(both));
        span.unwrap_or_default()
    }

    /// Has all cores work out the names of functions that are about to be shown.
    pub fn demangle_ahead(&self, functions: &[Id<Function>]) {
        let parts: Vec<_> = functions.chunks(NAMES_AT_A_TIME).collect();
        let demangle = |&id| _ = self.functions[id].name();
        parallel::map(&parts, || (), |(), part| part.iter().for_each(demangle));
    }

    pub fn function_at(&self, location: Id<Location>) -> &Function {
        &self.functions[self.locations[location].function]
    }

    /// Whose code it is: its library's, unless a JIT put the system's method there.
    pub fn origin_of(&self, function: &Function) -> Origin {
        match function.is_platforms {
            true => Origin::System,
            false => self.libraries[function.library].origin,
        }
    }

    pub fn empty_listing(&self, function: Id<Function>) -> Listing {
        let function = &self.functions[function];
        let library = &self.libraries[function.library];
        let name = function.raw_name().into();
        Listing {
            owner: (library.path.clone(), library.build_id.clone(), name),
            ..Listing::default()
        }
    }

    /// All that was loaded for some functions of one library.
    pub fn listing(&self, functions: &[Id<Function>]) -> Listing {
        let (mut all, mut is_loaded) = (Listing::default(), false);
        for &function in functions {
            let owner = self.empty_listing(function).owner;
            for part in self.listings.iter().filter(|it| it.owner == owner) {
                all.absorb(part.clone());
                is_loaded = true;
            }
        }
        if !is_loaded {
            // A mapping file renames methods after the listings are read.
            let gap = "no source lines or disassembly: this is a Java method without positions, \
                       or lay in no mapping";
            all.source_gaps.push(gap.to_owned());
            all.disassembly_gaps.push(gap.to_owned());
        }
        all
    }
}

/// What never reached the file.
#[derive(Debug, Default, Clone, Copy)]
pub struct Losses {
    pub samples: u64,
    /// Mappings, names and the like, whose loss can leave code unnamed.
    pub side_records: u64,
    pub shortened_stacks: u64,
    pub throttles: u64,
}
