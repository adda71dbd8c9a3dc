//! The threads of a recording, for formats in which a thread has one name.

use frameperf_frames::{Frame, Who};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Selected;
use crate::profile::{Id, Thread};

/// A profile's threads, followed by those that only marked frames or sections.
pub struct Roster {
    threads: Vec<Thread>,
    /// Each thread's last row, by its process and its id.
    by_task: FxHashMap<(u32, u32), Id<Thread>>,
    by_tid: FxHashMap<u32, Id<Thread>>,
    /// The process with the most samples, which is taken to have drawn frames that name none.
    busiest: u32,
    /// The processes that have samples or markers.
    profiled: FxHashSet<u32>,
}

impl Roster {
    pub fn of(selected: &Selected) -> Self {
        let profile = selected.profile;
        let mut samples: FxHashMap<u32, usize> = FxHashMap::default();
        for sample in profile.samples.iter() {
            *samples
                .entry(profile.threads[sample.thread].pid)
                .or_default() += 1;
        }
        let busiest = samples.iter().max_by_key(|&(pid, count)| (count, pid));
        let mut roster = Self {
            threads: Vec::new(),
            by_task: FxHashMap::default(),
            by_tid: FxHashMap::default(),
            busiest: busiest.map_or(0, |(&pid, _)| pid),
            profiled: samples.keys().copied().collect(),
        };
        for (_, thread) in profile.threads.iter() {
            roster.add(thread.clone());
        }
        for section in &profile.timeline.sections {
            roster.add_unless_known(section.pid, section.tid);
        }
        for frame in &profile.timeline.frames {
            let (pid, tid) = roster.task_of(frame);
            roster.add_unless_known(pid, tid);
        }
        roster
    }

    pub fn get(&self, thread: Id<Thread>) -> &Thread {
        &self.threads[thread.index()]
    }

    /// The row with the last name of the same thread.
    pub fn latest(&self, thread: Id<Thread>) -> Id<Thread> {
        let Thread { pid, tid, .. } = *self.get(thread);
        self.by_task[&(pid, tid)]
    }

    pub fn with_tid(&self, tid: u32) -> Option<Id<Thread>> {
        self.by_tid.get(&tid).copied()
    }

    /// One row for each thread of the profiled processes. A recording by root also sees the switches
    /// of all others, which have no place in a file about these.
    pub fn distinct(&self) -> Vec<Id<Thread>> {
        let mut threads: Vec<_> = self.by_tid.values().copied().collect();
        threads.retain(|&thread| self.profiled.contains(&self.get(thread).pid));
        threads.sort_unstable();
        threads
    }

    /// The thread of a section of the profile. A trace may not name its process.
    pub fn of_task(&self, pid: u32, tid: u32) -> Id<Thread> {
        let exact = self.by_task.get(&(pid, tid)).copied();
        exact.unwrap_or_else(|| self.by_tid[&tid])
    }

    /// The thread that began a frame of the profile, or else its process's main thread.
    pub fn of_frame(&self, frame: &Frame) -> Id<Thread> {
        let (pid, tid) = self.task_of(frame);
        self.of_task(pid, tid)
    }

    fn task_of(&self, frame: &Frame) -> (u32, u32) {
        let pid = match frame.pid {
            0 => self.busiest,
            pid => pid,
        };
        match frame.work.first().map(|work| work.thread) {
            Some(Who::Tid(tid)) => (pid, tid),
            _ => (pid, pid),
        }
    }

    fn add_unless_known(&mut self, pid: u32, tid: u32) {
        if let Some(known) = self.with_tid(tid) {
            self.profiled.insert(self.get(known).pid);
            return;
        }
        self.profiled.insert(pid);
        let sibling = self.threads.iter().rfind(|thread| thread.pid == pid);
        let process_name = sibling.map_or("unknown", |thread| &thread.process_name);
        let name = if pid == tid { process_name } else { "unknown" };
        self.add(Thread {
            pid,
            tid,
            name: name.to_owned(),
            process_name: process_name.to_owned(),
        });
    }

    fn add(&mut self, thread: Thread) {
        let id = Id::new(self.threads.len());
        self.by_task.insert((thread.pid, thread.tid), id);
        self.by_tid.insert(thread.tid, id);
        self.threads.push(thread);
    }
}
