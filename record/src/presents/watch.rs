//! Follows the present calls of all recorded processes, and says why there were none.

use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitStatus;

use frameperf_frames::{Boundary, Capture, MarkedFrame};
use frameperf_markers::reader::{Event, Mark};
use frameperf_perfdata::{Mmap, Record};

use super::calls::{CallFinder, file_name};
use super::process::Breakpoints;
use super::sequence::{Ending, Present, Sequence, Stream};
use crate::capture::{Batch, BreakpointHit};
use crate::kernel::setup::Setup;
use crate::kernel::{breakpoint, procfs, settings};
use crate::libraries::symfs::Symfs;
use crate::plan::Plan;

/// Each call costs the program some microseconds, and takes room from the records of mappings.
const MOST_CALLS_A_SECOND: u64 = 50_000;

struct Process {
    breakpoints: Breakpoints,
    sequence: Sequence,
    /// When a thread last ended, once the main one has.
    ending_at: Option<u64>,
}

/// What happened at one moment.
enum Step<'a> {
    Change(&'a Record<'a>),
    Hit(&'a BreakpointHit),
    Layer(u32, &'a Event),
    LossUntil(u64),
}

pub struct Presents {
    /// `None` if no breakpoints are to be set.
    finder: Option<CallFinder>,
    function: Option<String>,
    follows_children: bool,
    processes: BTreeMap<u32, Process>,
    /// The process that the recorder started, and its status once it has ended.
    pub command: Option<(u32, Option<ExitStatus>)>,
    /// The second that is being counted, and the hits in it.
    hit_rate: (u64, u64),
    watched: BTreeSet<String>,
    /// By reason, the first call that could not be watched.
    failures: BTreeMap<String, String>,
    warnings: BTreeSet<String>,
    has_seen_vulkan: bool,
}

impl Presents {
    pub fn new(plan: &Plan) -> Presents {
        // Android tells its frames itself, and the whole system has no one sequence of them.
        let wants_presents =
            plan.scope.app.is_none() && !settings::is_android() && !plan.scope.is_whole_system;
        let function = plan.frame_function.clone();
        Presents {
            finder: (wants_presents || function.is_some())
                .then(|| CallFinder::new(function.clone(), plan.symfs.clone().map(Symfs::new))),
            function,
            follows_children: plan.scope.follows_children,
            processes: BTreeMap::new(),
            command: None,
            hit_rate: (0, 0),
            watched: BTreeSet::new(),
            failures: BTreeMap::new(),
            warnings: BTreeSet::new(),
            has_seen_vulkan: false,
        }
    }

    /// Looks at what a running process has mapped already.
    pub fn attach(&mut self, setup: &Setup, pid: u32) {
        if self.finder.is_some() {
            let maps = procfs::maps(pid, &procfs::threads(pid));
            procfs::code_mappings(pid, &maps).for_each(|mmap| self.map(&mmap, None));
            self.arm(setup);
        }
    }

    /// `changes` are the batch's, and `layer` has the Vulkan layer's events up to its time.
    pub fn follow(
        &mut self,
        batch: &Batch,
        changes: &[Record],
        layer: &[(u32, Event)],
        until: u64,
        capture: &mut Capture,
    ) {
        let mut steps = Vec::from_iter(changes.iter().map(|it| (it.time(), Step::Change(it))));
        steps.extend(batch.hits.iter().map(|it| (it.time, Step::Hit(it))));
        steps.extend(
            layer
                .iter()
                .map(|(pid, it)| (it.time, Step::Layer(*pid, it))),
        );
        let gaps = batch.gaps.iter().filter(|it| it.is_in_side_ring);
        steps.extend(gaps.map(|it| (it.time.start, Step::LossUntil(it.time.end))));
        steps.retain(|&(time, _)| time <= until);
        steps.sort_by_key(|&(time, _)| time);
        for (_, step) in steps {
            match step {
                Step::Change(change) => self.follow_change(change, capture),
                Step::Hit(hit) => self.follow_hit(hit, capture),
                Step::Layer(pid, event) => self.follow_layer(pid, event, capture),
                Step::LossUntil(time) => self.lose_calls(time),
            }
        }
        let ending = self
            .processes
            .iter()
            .filter_map(|(&pid, it)| Some((pid, it.ending_at?)));
        let ended = ending.filter(|&(pid, _)| match self.command {
            Some((command, status)) if command == pid => status.is_some(),
            _ => !procfs::is_process_running(pid),
        });
        for (pid, time) in ended.collect::<Vec<_>>() {
            self.end_program(pid, time, self.exit_of(pid), capture);
        }
    }

    /// Sets breakpoints in the libraries that have been mapped since the last call.
    pub fn arm(&mut self, setup: &Setup) {
        for (&pid, process) in &mut self.processes {
            for (call, outcome) in process.breakpoints.arm(setup, pid) {
                let description = call.description.clone();
                match outcome {
                    Ok(()) => drop(self.watched.insert(description)),
                    Err(error) => {
                        _ = self
                            .failures
                            .entry(breakpoint::explain(&error))
                            .or_insert(description)
                    }
                }
            }
            if let Some(name) = &self.function
                && process.breakpoints.has_more_calls_than_slots()
            {
                self.warnings.insert(format!(
                    "{name:?} fits more functions than the {} that can be watched; give a whole \
                     name, with its parameters",
                    breakpoint::SLOTS
                ));
            }
        }
    }

    /// A process that marks its frames needs no breakpoints, unless the user named a function.
    pub fn yield_to_markers(&mut self, pid: u32) {
        if self.function.is_none() {
            self.processes.remove(&pid);
        }
    }

    /// The running processes that have presented.
    pub fn presenting(&self) -> impl Iterator<Item = u32> {
        let begun = self
            .processes
            .iter()
            .filter(|(_, it)| it.sequence.has_begun());
        begun.map(|(&pid, _)| pid)
    }

    /// As they stand at `time`.
    pub fn open_frames(&self, time: u64) -> impl Iterator<Item = MarkedFrame> {
        (self.processes.values()).filter_map(move |it| it.sequence.open_frame(time))
    }

    /// Whether the user's function has yet to be found.
    pub fn awaits_function(&self) -> bool {
        self.function.is_some() && self.watched.is_empty() && self.failures.is_empty()
    }

    /// Removes the breakpoints, and ends the open frames as unfinished.
    pub fn finish(&mut self, time: u64, capture: &mut Capture) {
        for (pid, process) in std::mem::take(&mut self.processes) {
            match process.ending_at {
                Some(time) => process.sequence.end(time, self.exit_of(pid), capture),
                None => process.sequence.end(time, Ending::Recording, capture),
            }
        }
    }

    /// What kept calls from being seen. That matters only if `lacks_frames`.
    pub fn warnings(&self, lacks_frames: bool) -> Vec<String> {
        let failures = self.failures.iter().filter(|_| lacks_frames);
        let failures =
            failures.map(|(reason, call)| format!("cannot watch {call} for frames: {reason}"));
        failures.chain(self.warnings.iter().cloned()).collect()
    }

    /// What was tried without seeing a call, and what to do. `has_layer` is whether the program
    /// was given the Vulkan layer.
    pub fn explain_silence(&self, has_layer: bool) -> String {
        let watched = Vec::from_iter(self.watched.iter().map(String::as_str)).join(", ");
        let has_failed = !self.failures.is_empty();
        if let Some(name) = &self.function {
            return match (watched.is_empty(), has_failed) {
                (true, true) => format!("{name:?} could not be watched"),
                (true, false) => format!(
                    "the program has no function {name:?}; spell it as reports do, and give an \
                     unstripped copy of a stripped binary with --symfs"
                ),
                (false, _) => format!(
                    "{watched} was watched and never called; if it was inlined, name another, or \
                     build it with the attribute noinline"
                ),
            };
        }
        let calls = match (&self.finder, watched.is_empty(), has_failed) {
            (None, ..) => "present calls are not watched on Android or with -a".to_owned(),
            (_, true, true) => "its present calls could not be watched".to_owned(),
            (_, true, false) => "loaded no OpenGL, EGL or SDL library".to_owned(),
            (_, false, _) => format!("never called {watched}"),
        };
        let vulkan = match (self.has_seen_vulkan, has_layer) {
            (true, true) => "; it loaded Vulkan, but presented nothing through frameperf's layer",
            (true, false) => {
                "; it loaded Vulkan, whose frames are seen only if `frameperf run` starts the program"
            }
            (false, _) => "; it did not load Vulkan",
        };
        format!(
            "the program marked none, and {calls}{vulkan}. Name a function that runs once a frame \
             with --frame-function, or mark frames with frameperf.h"
        )
    }

    fn follow_change(&mut self, change: &Record, capture: &mut Capture) {
        match change {
            Record::Mmap(mmap) if !mmap.is_data => self.map(mmap, Some(change.time())),
            Record::Comm(comm) if comm.is_exec => {
                self.end_program(comm.pid, change.time(), Ending::Program, capture)
            }
            Record::Fork(task) if task.pid == task.tid && self.follows_children => {
                let parent = self.processes.get(&task.parent_pid);
                if let Some(inherited) = parent.map(|it| it.breakpoints.inherited(change.time())) {
                    self.process(task.pid).breakpoints = inherited;
                }
            }
            Record::Exit(task) => {
                if let Some(process) = self.processes.get_mut(&task.pid) {
                    process.breakpoints.forget_thread(task.tid);
                    if task.tid == task.pid || process.ending_at.is_some() {
                        process.ending_at = Some(change.time());
                    }
                }
            }
            _ => {}
        }
    }

    fn map(&mut self, mmap: &Mmap, mapped_at: Option<u64>) {
        self.has_seen_vulkan |= file_name(mmap.path).starts_with(b"libvulkan.so");
        let calls = self.finder.as_mut().map(|it| it.calls_in(mmap, mapped_at));
        let calls = calls.unwrap_or_default();
        if !calls.is_empty() || self.processes.contains_key(&mmap.pid) {
            let addresses = mmap.start..mmap.start.saturating_add(mmap.len);
            self.process(mmap.pid).breakpoints.map(addresses, calls);
        }
    }

    fn follow_hit(&mut self, hit: &BreakpointHit, capture: &mut Capture) {
        let Some(process) = self.processes.get_mut(&hit.pid) else {
            return;
        };
        if let Some(present) = process.breakpoints.present(hit) {
            process.sequence.add(present, capture);
        }
        let (second, hits) = (hit.time / 1_000_000_000, self.hit_rate.1);
        self.hit_rate = (
            second,
            if second == self.hit_rate.0 {
                hits + 1
            } else {
                1
            },
        );
        if hits > MOST_CALLS_A_SECOND {
            process.breakpoints = Breakpoints::default();
            process.sequence.lose(u64::MAX);
            self.warnings.insert(format!(
                "frames came at over {MOST_CALLS_A_SECOND} a second, so watching them stopped; \
                 name a function that runs once a frame with --frame-function"
            ));
        }
    }

    fn follow_layer(&mut self, pid: u32, event: &Event, capture: &mut Capture) {
        match event.mark {
            _ if self.function.is_some() => {}
            Mark::Present { surface } => {
                let present = Present {
                    time: event.time,
                    tid: event.tid,
                    stream: Stream {
                        function: 0,
                        window: surface,
                    },
                };
                self.process(pid).sequence.add(present, capture);
            }
            _ => (self.processes.get_mut(&pid).into_iter())
                .for_each(|it| it.sequence.lose(event.time)),
        }
    }

    fn lose_calls(&mut self, until: u64) {
        (self.processes.values_mut()).for_each(|it| it.sequence.lose(until));
    }

    fn end_program(&mut self, pid: u32, time: u64, ending: Ending, capture: &mut Capture) {
        if let Some(process) = self.processes.remove(&pid) {
            process.sequence.end(time, ending, capture);
        }
    }

    /// Only a parent learns how a process ended.
    fn exit_of(&self, pid: u32) -> Ending {
        match self.command {
            Some((command, Some(status))) if command == pid && status.success() => Ending::Success,
            _ => Ending::Program,
        }
    }

    fn process(&mut self, pid: u32) -> &mut Process {
        let boundary = match self.function {
            Some(_) => Boundary::Function,
            None => Boundary::Present,
        };
        self.processes.entry(pid).or_insert_with(|| Process {
            breakpoints: Breakpoints::default(),
            sequence: Sequence::new(pid, boundary),
            ending_at: None,
        })
    }
}
