//! ART's own method traces, from `am profile`, `Debug.startMethodTracing` or Android Studio.
//!
//! The time between two records of a thread becomes one sample, weighted by its length. So every
//! view works on them, and their totals are the trace's own.

mod calls;
mod format;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use frameperf_frames::{Closed, Slice, TimedFunction};
use frameperf_perfdata::event_names;
use frameperf_profile::{
    Address, Completeness, Event, Function, Id, Library, Location, Origin, Pid, Profile, Sample,
    Thread, Tid, Time,
};
use frameperf_symbols::{printable, read_file};
use rustc_hash::{FxHashMap, FxHashSet};

use self::calls::{Call, Calls};
use self::format::{Clocks, Trace};
use crate::error::Error;
use crate::java;
use crate::options::LoadOptions;
use crate::stacks::StackTree;

pub use self::format::is_method_trace;

const LIBRARY: &str = "[method trace]";
const OUTSIDE: &str = "[outside traced methods]";
const MICROSECOND: u64 = 1000;
/// A call of so many microseconds is also a section, as with `--time-functions`.
const SHORTEST_SECTION: u64 = 100;
/// In microseconds. A later start is damage, and would overflow as nanoseconds.
const LATEST_START: u64 = 1 << 52;
const NOTE: &str = "a method trace does not say how it was made. If ART sampled, times are \
    estimates and calls are too few; if not, times include the tracing, which swells short calls";

/// Only a plain file can be looked into without using it up.
pub fn is_at(path: &Path) -> bool {
    let mut head = Vec::new();
    let read = |file: File| file.take(format::HEAD_LENGTH as u64).read_to_end(&mut head);
    path.is_file() && File::open(path).and_then(read).is_ok() && is_method_trace(&head)
}

pub fn read(path: &Path, options: &LoadOptions) -> Result<Profile, Error> {
    let failure = |reason| Error::MethodTrace {
        path: path.to_owned(),
        reason,
    };
    let bytes = read_file(path).map_err(|error| failure(error.to_string()))?;
    let trace = Trace::parse(&bytes).map_err(failure)?;
    drop(bytes);
    let mapping = java::Mapping::read(&options.mapping_files)?;
    to_profile(&trace, mapping.as_ref()).map_err(failure)
}

fn to_profile(trace: &Trace, mapping: Option<&java::Mapping>) -> Result<Profile, String> {
    let mut replay = Replay::new(trace);
    replay.follow_records();
    replay.add_samples()?;
    let mut profile = std::mem::take(&mut replay.profile);
    profile.stacks = std::mem::take(&mut replay.tree).finish();
    java::tidy(&mut profile, &FxHashSet::default(), mapping);
    // After the mapping, which may rename methods.
    replay.add_calls(&mut profile);
    profile.warnings.extend(replay.warnings());
    profile.lacks_records = trace.is_cut || trace.has_overflowed;
    (profile.lacks_cpus, profile.lacks_times) = (true, !replay.has_wall_clock());
    profile.notes.push(NOTE.to_owned());
    Ok(profile)
}

struct Replay<'a> {
    trace: &'a Trace,
    profile: Profile,
    library: Id<Library>,
    tree: StackTree,
    by_id: FxHashMap<u32, Id<Location>>,
    /// Overloads share a location, as they share a function in recordings.
    by_name: FxHashMap<String, Id<Location>>,
    threads: BTreeMap<u16, Calls>,
    /// By location, with times in nanoseconds.
    totals: Vec<TimedFunction>,
    long_calls: Vec<(u16, Call)>,
}

impl<'a> Replay<'a> {
    fn new(trace: &'a Trace) -> Self {
        let mut profile = Profile::default();
        // As in a JIT cache, the app's methods lie among the system's.
        let library = profile.libraries.push(Library {
            path: LIBRARY.to_owned(),
            build_id: None,
            origin: Origin::Jit,
            has_binary: false,
        });
        Replay {
            trace,
            profile,
            library,
            tree: StackTree::default(),
            by_id: FxHashMap::default(),
            by_name: FxHashMap::default(),
            threads: BTreeMap::new(),
            totals: Vec::new(),
            long_calls: Vec::new(),
        }
    }

    fn has_wall_clock(&self) -> bool {
        matches!(self.trace.clocks, Clocks::Both | Clocks::Wall)
    }

    fn time(&self, since_start: u64) -> u64 {
        let start = Some(self.trace.start).filter(|&it| it < LATEST_START);
        (start.unwrap_or(0) + since_start.min(LATEST_START)) * MICROSECOND
    }

    fn tid(&self, thread: u16) -> u32 {
        (self.trace.threads.get(&thread)).map_or(thread.into(), |it| it.0)
    }

    fn locate(&mut self, name: String, is_resolved: bool) -> Id<Location> {
        *self.by_name.entry(name).or_insert_with_key(|name| {
            let function = Function::new(self.library, name.as_bytes(), is_resolved);
            self.totals.push(TimedFunction::default());
            self.profile.locations.push(Location {
                function: self.profile.functions.push(function),
                address: Address(0),
                line: None,
                own_line: None,
                is_inlined: false,
            })
        })
    }

    fn method(&mut self, id: u32) -> Id<Location> {
        if let Some(&known) = self.by_id.get(&id) {
            return known;
        }
        let location = match self.trace.methods.get(&id) {
            Some(name) => self.locate(name.clone(), true),
            None => self.locate(format!("{LIBRARY}[+{id:x}]"), false),
        };
        self.by_id.insert(id, location);
        location
    }

    fn follow_records(&mut self) {
        let outside = self.locate(OUTSIDE.to_owned(), true);
        for record in &self.trace.records {
            let method = self.method(record.method);
            let calls = self.threads.entry(record.thread).or_default();
            // An exit that has no entry shows which method was running.
            let unseen = if record.is_entry { outside } else { method };
            calls.advance(record.times, || self.tree.child(None, unseen));
            let total = &mut self.totals[method.index()];
            if record.is_entry {
                calls.enter(method, &mut self.tree);
                total.calls += 1;
            } else if let Some(call) = calls.exit(method) {
                let nanoseconds = |time: u64| time.saturating_mul(MICROSECOND);
                total.returns += 1;
                total.elapsed = total.elapsed.saturating_add(nanoseconds(call.new_time));
                total.longest = total.longest.max(nanoseconds(call.length));
                if call.length >= SHORTEST_SECTION {
                    self.long_calls.push((record.thread, call));
                }
            }
        }
    }

    fn add_events(&mut self) -> Vec<Id<Event>> {
        let names: &[&str] = match self.trace.clocks {
            Clocks::Both => &["task-clock", "wall-clock"],
            Clocks::ThreadCpu => &["task-clock"],
            Clocks::Wall => &["wall-clock"],
            Clocks::Unknown => &["unknown-clock"],
        };
        let (kind, config) = event_names::lookup("task-clock").unwrap_or_default();
        let events = names.iter().map(|&name| Event {
            name: name.to_owned(),
            kind,
            config,
            counts_time: true,
            is_traced: true,
            is_work: name == names[0],
            ..Event::default()
        });
        events.map(|it| self.profile.events.push(it)).collect()
    }

    fn add_samples(&mut self) -> Result<(), String> {
        let (events, mut samples) = (self.add_events(), Vec::new());
        for (&id, calls) in &self.threads {
            let name = self.trace.threads.get(&id).map_or("unknown", |it| &it.1);
            let thread = Thread {
                pid: Pid(self.trace.pid),
                tid: Tid(self.tid(id)),
                name: printable(name.as_bytes()).into_owned(),
                process_name: "unknown".to_owned(),
            };
            let thread = self.profile.threads.push(thread);
            for (index, interval) in calls.intervals.iter().enumerate() {
                let clocks = events.iter().zip(interval.lengths).filter(|it| it.1 > 0);
                samples.extend(clocks.map(|(&event, length)| Sample {
                    time: Time(self.time(interval.start)),
                    weight: length * MICROSECOND,
                    stack: interval.stack,
                    thread,
                    event,
                    cpu: 0,
                    completeness: match index < calls.cut_intervals {
                        true => Completeness::Cut,
                        false => Completeness::Unknown,
                    },
                }));
            }
        }
        if samples.is_empty() {
            return Err("no time passes in it; trace for longer".to_owned());
        }
        (samples
            .iter()
            .try_fold(0, |sum: u64, it| sum.checked_add(it.weight)))
        .ok_or("its times add up to centuries, so it is damaged")?;
        samples.sort_by_key(|it| it.time);
        (samples.into_iter()).for_each(|it| self.profile.samples.push(it));
        Ok(())
    }

    /// Timed functions and sections hold elapsed times, so they need that clock.
    fn add_calls(&self, profile: &mut Profile) {
        if !self.has_wall_clock() {
            return;
        }
        let name = |method| profile.function_at(method).name();
        let called = (self.totals.iter().enumerate()).filter(|it| it.1.calls > 0);
        let totals = called.map(|(index, total)| TimedFunction {
            pid: self.trace.pid,
            since: self.time(0),
            name: name(Id::new(index)).into(),
            library: LIBRARY.to_owned(),
            counter: index as u64,
            ..total.clone()
        });
        let slices = self.long_calls.iter().map(|(thread, call)| Slice {
            pid: self.trace.pid,
            tid: self.tid(*thread),
            name: name(call.method).into(),
            start: self.time(call.start),
            end: self.time(call.start + call.length),
            closed: Closed::ByReturn.into(),
        });
        let mut read = frameperf_frames::Capture::default();
        (read.timed_functions, read.slices) = (totals.collect(), slices.collect());
        profile.capture.merge(read);
    }

    fn warnings(&self) -> impl Iterator<Item = String> {
        let misfits: u64 = self.threads.values().map(|it| it.misfits).sum();
        let misfit = format!(
            "{misfits} records of the trace do not fit those before them, so some stacks and times \
             are wrong"
        );
        let trace = self.trace;
        [
            (
                trace.has_overflowed,
                "ART's buffer filled up, so the trace lacks its end; record with --streaming",
            ),
            (
                trace.is_cut,
                "the trace is cut or damaged, and is read up to there; pull it again after \
                 `am profile stop`",
            ),
            (
                trace.elapsed > u32::MAX.into(),
                "the trace's clock wraps after 71 minutes, so threads that began later are placed \
                 too early",
            ),
            (
                trace.is_imprecise,
                "ART says that this trace is not precise, so calls may be missing",
            ),
            (misfits > 0, &misfit),
        ]
        .map(|(applies, text)| applies.then(|| text.to_owned()))
        .into_iter()
        .flatten()
    }
}
