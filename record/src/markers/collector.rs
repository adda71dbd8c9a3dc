//! Reads the marker buffers of all recorded processes.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::File;
use std::time::{Duration, Instant};

use frameperf_frames::Capture;
use frameperf_markers::java;
use frameperf_markers::pairing::Span;
use frameperf_markers::reader::Event;
use frameperf_perfdata::Record;

use super::inbox::Inbox;
use super::process::Process;
use super::timing::Timing;
use crate::plan::Plan;

const SEARCH_INTERVAL: Duration = Duration::from_millis(100);
/// Searching many processes takes at most one part in so many of our time.
const SEARCH_SHARE: u32 = 100;
/// More than the socket holds, yet a sender that never stops cannot keep us there.
const MOST_LETTERS: usize = 1024;

pub struct Markers {
    inbox: Option<Inbox>,
    follows_children: bool,
    timing: Option<Timing>,
    processes: BTreeMap<u32, Process>,
    since: u64,
    next_search: Instant,
    unreachable: BTreeSet<u32>,
}

impl Markers {
    /// Earlier markers than `since` are left out.
    pub fn new(plan: &Plan, since: u64) -> Markers {
        let timed = plan.timed_functions.as_ref();
        Markers {
            inbox: None,
            follows_children: plan.scope.follows_children,
            timing: timed.map(|it| Timing::new(it, plan.symfs.clone())),
            processes: BTreeMap::new(),
            since,
            next_search: Instant::now(),
            unreachable: BTreeSet::new(),
        }
    }

    /// The variables to set for a command that is about to be launched.
    pub fn invite(&mut self) -> [Option<(OsString, OsString)>; 2] {
        let shortest_section = self.timing.as_ref().map(|it| it.shortest_section);
        self.inbox = Inbox::open(shortest_section).ok();
        let choice = |it: &Timing| (java::FIRST_CHOICE.into(), (&it.joined_patterns).into());
        [
            self.inbox.as_ref().map(Inbox::invitation),
            self.timing.as_ref().map(choice),
        ]
    }

    pub fn watch(&mut self, pid: u32) {
        self.processes.entry(pid).or_default();
    }

    /// Takes mappings, names, forks and exits in time order.
    pub fn follow(&mut self, change: &Record) {
        let (pid, tid) = match change {
            Record::Fork(task) if task.pid == task.tid && self.follows_children => {
                let code = (self.processes.get(&task.parent_pid)).map(|it| it.code.clone());
                let child = self.processes.entry(task.pid).or_default();
                return child.code.inherit(code.unwrap_or_default());
            }
            Record::Mmap(mmap) if self.timing.is_some() && !mmap.is_data => {
                if let Some(process) = self.processes.get_mut(&mmap.pid) {
                    process.code.note_mapping(mmap.clone(), change.time());
                }
                return;
            }
            Record::Exit(task) => (task.pid, Some(task.tid)),
            Record::Comm(comm) if comm.is_exec => (comm.pid, None),
            _ => return,
        };
        if let Some(process) = self.processes.get_mut(&pid) {
            process.note_end(tid, change.time());
        }
    }

    /// Adds what ended by the time `up_to` to `capture`. Returns the Vulkan layer's events, each
    /// with its process.
    pub fn read(&mut self, up_to: u64, capture: &mut Capture) -> Vec<(u32, Event)> {
        if Instant::now() >= self.next_search {
            self.search();
        }
        for _ in 0..MOST_LETTERS {
            let Some(letter) = self.inbox.as_ref().and_then(Inbox::receive) else {
                break;
            };
            if let Some((pid, file)) = letter {
                self.receive(pid, &file);
            }
        }
        let mut presents = Vec::new();
        self.processes.retain(|&pid, process| {
            let events = process.read(pid, up_to, self.timing.as_mut(), capture);
            presents.extend(events.into_iter().map(|event| (pid, event)));
            !process.is_over(up_to)
        });
        presents
    }

    /// The running processes that mark frames.
    pub fn marking_frames(&self) -> impl Iterator<Item = u32> {
        let marking = self.processes.iter().filter(|(_, it)| it.marks_frames());
        marking.map(|(&pid, _)| pid)
    }

    /// Adds the open frames and sections that `is_due` chooses, as unfinished at `time`.
    pub fn add_open(&self, time: u64, is_due: impl Fn(&Span) -> bool, capture: &mut Capture) {
        for (&pid, process) in &self.processes {
            process.add_open(pid, time, &is_due, capture);
        }
    }

    /// Makes the next read end what is still open as unfinished.
    pub fn end_all(&mut self) {
        (self.processes.values_mut()).for_each(|process| process.has_ended = true);
    }

    /// What was not timed, once the recording is over.
    pub fn timing_warnings(&self) -> Vec<String> {
        self.timing.iter().flat_map(Timing::warnings).collect()
    }

    /// `lost` is how many markers were.
    pub fn warnings(&self, lost: u64) -> Vec<String> {
        let mut warnings = self.timing_warnings();
        if lost > 0 {
            let remedy = match self.timing {
                Some(_) => "raise --min-duration, or mark fewer sections",
                None => "mark fewer sections",
            };
            warnings.push(format!(
                "{lost} markers were lost, with their frames and sections; {remedy}"
            ));
        }
        warnings.extend(self.unreachable.first().map(|pid| {
            format!(
                "the markers of process {pid} are out of reach; record as root, or on Android \
                 with `frameperf app --atrace`"
            )
        }));
        warnings
    }

    fn search(&mut self) {
        let started = Instant::now();
        for (&pid, process) in &mut self.processes {
            if !process.search(pid, self.since, self.inbox.is_some()) {
                self.unreachable.insert(pid);
            }
        }
        self.next_search = started + SEARCH_INTERVAL.max(started.elapsed() * SEARCH_SHARE);
    }

    fn receive(&mut self, pid: u32, file: &File) {
        if self.follows_children {
            self.processes.entry(pid).or_default();
        }
        if let Some(process) = self.processes.get_mut(&pid) {
            process.add(file, pid, self.since);
        }
    }
}
