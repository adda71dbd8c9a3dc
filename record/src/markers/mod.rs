//! Collects the frames and sections that the recorded processes mark.
//!
//! A launched command sends us its buffers (`inbox`), so that even its first frame counts. Those of
//! other processes are found among their open files (`memory`).

mod inbox;
mod memory;
mod process;
mod timing;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::File;
use std::time::{Duration, Instant};

use frameperf_frames::Capture;
use frameperf_perfdata::{Attr, AttrFlag, Record};

use self::inbox::Inbox;
use self::process::Process;
pub use self::timing::{Timing, TimingArgs};
use crate::capture::Batch;
use crate::console;
use crate::kernel::sys;

const SEARCH_INTERVAL: Duration = Duration::from_millis(100);
/// Searching many processes takes at most one part in so many of our time.
const SEARCH_SHARE: u32 = 100;
/// Keeps what an app writes there from overflowing any sum.
const MOST_LOST: u64 = u32::MAX as u64;
/// More than the socket holds, yet a sender that never stops cannot keep us there.
const MOST_LETTERS: usize = 1024;

pub struct Markers {
    /// Lays out the side records.
    attr: Attr,
    inbox: Option<Inbox>,
    follows_children: bool,
    timing: Option<Timing>,
    processes: BTreeMap<u32, Process>,
    since: u64,
    until: u64,
    next_search: Instant,
    unreachable: BTreeSet<u32>,
    /// What the file lacks so far.
    capture: Capture,
    frames: usize,
    sections: usize,
    lost: u64,
}

impl Markers {
    pub fn new(attr: Attr, follows_children: bool, timing: Option<Timing>) -> Markers {
        Markers {
            attr,
            inbox: None,
            follows_children,
            timing,
            processes: BTreeMap::new(),
            since: sys::monotonic_time(),
            until: u64::MAX,
            next_search: Instant::now(),
            unreachable: BTreeSet::new(),
            capture: Capture::default(),
            frames: 0,
            sections: 0,
            lost: 0,
        }
    }

    /// The variable to set for a command that is about to be launched.
    pub fn invite(&mut self) -> Option<(OsString, OsString)> {
        let shortest_section = self.timing.as_ref().map(|it| it.shortest_section);
        self.inbox = Inbox::open(shortest_section)
            .ok()
            .filter(|_| self.shares_the_clock());
        self.inbox.as_ref().map(Inbox::invitation)
    }

    pub fn watch(&mut self, pid: u32) {
        if self.shares_the_clock() {
            self.processes.entry(pid).or_default();
        }
    }

    /// Reads all buffers, and pairs the events up to the batch's time.
    pub fn poll(&mut self, batch: &Batch) {
        let mut entries: Vec<_> = batch.entries.iter().filter(|it| !it.is_sample).collect();
        if self.timing.is_some() {
            // A child inherits what its parent mapped before, on whichever CPU.
            entries.sort_by_key(|entry| entry.time);
        }
        for entry in entries {
            let (pid, tid) = match Record::parse(&self.attr, batch.record(entry)) {
                Ok(Record::Fork(task)) if task.pid == task.tid && self.follows_children => {
                    self.watch(task.pid);
                    let code = self
                        .processes
                        .get(&task.parent_pid)
                        .map(|it| it.code.clone());
                    if let Some((child, code)) = self.processes.get_mut(&task.pid).zip(code) {
                        child.code.inherit(code);
                    }
                    continue;
                }
                Ok(Record::Mmap(mmap)) if self.timing.is_some() && !mmap.is_data => {
                    if let Some(process) = self.processes.get_mut(&mmap.pid) {
                        process.code.note_mapping(mmap, entry.time);
                    }
                    continue;
                }
                Ok(Record::Exit(task)) => (task.pid, Some(task.tid)),
                Ok(Record::Comm(comm)) if comm.is_exec => (comm.pid, None),
                _ => continue,
            };
            if let Some(process) = self.processes.get_mut(&pid) {
                process.note_end(tid, entry.time);
            }
        }
        if Instant::now() >= self.next_search {
            self.search();
        }
        self.read(batch.drained_at);
    }

    /// Later events have no samples, and are left out.
    pub fn stop(&mut self) {
        self.until = sys::monotonic_time();
    }

    /// Ends what is still open as unfinished.
    pub fn finish(&mut self) {
        self.until = self.until.min(sys::monotonic_time());
        (self.processes.values_mut()).for_each(|process| process.has_ended = true);
        self.read(self.until);
        (self.capture.warnings).extend(self.timing.iter().flat_map(Timing::warnings));
    }

    /// The attachment with all that came since the last one.
    pub fn take_attachment(&mut self) -> Option<Vec<u8>> {
        let mut capture = std::mem::take(&mut self.capture);
        capture.overflowed_markers = capture.overflowed_markers.min(MOST_LOST);
        self.frames += capture.marked_frames.len();
        self.sections += capture.slices.len();
        self.lost += capture.overflowed_markers;
        Some(capture.encode()).filter(|bytes| !bytes.is_empty())
    }

    /// Prints the warnings, and returns our part of the summary line.
    pub fn report(&self) -> String {
        for warning in self.timing.iter().flat_map(Timing::warnings) {
            console::warning(format_args!("{warning}"));
        }
        if self.lost > 0 {
            let remedy = match self.timing {
                Some(_) => "raise --min-duration, or mark fewer sections",
                None => "mark fewer sections",
            };
            console::warning(format_args!(
                "{} markers were lost, with their frames and sections; {remedy}",
                self.lost
            ));
        }
        if let Some(pid) = self.unreachable.first() {
            console::warning(format_args!(
                "the markers of process {pid} are out of reach; record as root, or on Android \
                 with `frameperf app --atrace`"
            ));
        }
        let counts = [(self.frames, "frames"), (self.sections, "sections")].into_iter();
        (counts.filter(|&(count, _)| count > 0))
            .map(|(count, what)| format!(", {count} {what}"))
            .collect()
    }

    fn shares_the_clock(&self) -> bool {
        self.attr.flag(AttrFlag::UseClockid)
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

    fn read(&mut self, up_to: u64) {
        for _ in 0..MOST_LETTERS {
            let Some(letter) = self.inbox.as_ref().and_then(Inbox::receive) else {
                break;
            };
            if let Some((pid, file)) = letter {
                self.receive(pid, &file);
            }
        }
        let up_to = up_to.min(self.until);
        self.processes.retain(|&pid, process| {
            process.read(pid, up_to, self.timing.as_mut(), &mut self.capture)
        });
    }
}
