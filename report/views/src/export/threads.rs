//! The threads of a recording, for formats in which a thread has one name.

use frameperf_analysis::Selected;
use frameperf_frames::Frame;
use frameperf_profile::{Id, Owners, Pid, Thread, Tid};
use rustc_hash::{FxHashMap, FxHashSet};

/// A profile's threads, followed by those that only marked frames or sections.
pub struct Roster<'a> {
    threads: Vec<Thread>,
    /// Each thread's last row, by its process and its id.
    by_task: FxHashMap<(Pid, Tid), Id<Thread>>,
    by_tid: FxHashMap<Tid, Id<Thread>>,
    owners: &'a Owners,
    /// The processes that have samples or markers.
    profiled: FxHashSet<Pid>,
}

impl<'a> Roster<'a> {
    pub fn of(selected: &Selected<'a>) -> Self {
        let profile = selected.profile;
        let sampled = selected
            .rows()
            .iter()
            .map(|it| profile.threads[it.thread].pid);
        let mut roster = Self {
            threads: Vec::new(),
            by_task: FxHashMap::default(),
            by_tid: FxHashMap::default(),
            owners: &profile.owners,
            profiled: sampled.collect(),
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

    pub fn with_tid(&self, tid: Tid) -> Option<Id<Thread>> {
        self.by_tid.get(&tid).copied()
    }

    /// One row for each thread of the profiled processes. A recording by root also holds the
    /// switches of other processes, which are left out.
    pub fn distinct(&self) -> Vec<Id<Thread>> {
        let mut threads: Vec<_> = self.by_tid.values().copied().collect();
        threads.retain(|&thread| self.profiled.contains(&self.get(thread).pid));
        threads.sort_unstable();
        threads
    }

    /// The thread of a section of the profile. A trace may not name its process.
    pub fn of_task(&self, pid: Pid, tid: Tid) -> Id<Thread> {
        let exact = self.by_task.get(&(pid, tid)).copied();
        exact.unwrap_or_else(|| self.by_tid[&tid])
    }

    /// The thread that began a frame of the profile, or else its process's main thread.
    pub fn of_frame(&self, frame: &Frame) -> Id<Thread> {
        let (pid, tid) = self.task_of(frame);
        self.of_task(pid, tid)
    }

    fn task_of(&self, frame: &Frame) -> (Pid, Tid) {
        let pid = self.owners.pid(frame).unwrap_or(Pid::NONE);
        let first = frame
            .work
            .first()
            .and_then(|it| self.owners.tid(frame, it.thread));
        (pid, first.unwrap_or(pid.main_thread()))
    }

    fn add_unless_known(&mut self, pid: Pid, tid: Tid) {
        if let Some(known) = self.with_tid(tid) {
            self.profiled.insert(self.get(known).pid);
            return;
        }
        self.profiled.insert(pid);
        let sibling = self.threads.iter().rfind(|thread| thread.pid == pid);
        let process_name = sibling.map_or("unknown", |thread| &thread.process_name);
        let name = if tid == pid.main_thread() {
            process_name
        } else {
            "unknown"
        };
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
