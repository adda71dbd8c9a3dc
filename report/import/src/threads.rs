//! Follows the names of threads through forks and renames.

use frameperf_perfdata::{Stamp, Task};
use frameperf_profile::{Id, Numbering, Pid, Table, Thread, Tid};
use frameperf_symbols::printable;
use rustc_hash::FxHashMap;

/// Every child gets a copy. The kernel allows 15 bytes, and an Android package 255.
const LONGEST_NAME: usize = 512;

#[derive(Default)]
pub struct Threads {
    /// By thread id. Names outlast an exit, since the kernel samples a thread as it dies.
    names: FxHashMap<Tid, (Pid, String)>,
    /// The rows of (process, thread) pairs since the last change of any name.
    current: FxHashMap<(Pid, Tid), Id<Thread>>,
    rows: Numbering<Thread>,
}

impl Threads {
    pub fn rename(&mut self, pid: Pid, tid: Tid, name: &[u8]) {
        let name = &name[..name.len().min(LONGEST_NAME)];
        self.set_name(pid, tid, printable(name).into_owned());
    }

    pub fn fork(&mut self, task: &Task) {
        let name = self.name_of(Pid(task.parent_pid), Tid(task.parent_tid));
        self.set_name(Pid(task.pid), Tid(task.tid), name.to_owned());
    }

    /// The row of a thread under its present name.
    pub fn row(&mut self, stamp: Stamp) -> Id<Thread> {
        let (pid, tid) = (Pid(stamp.pid), Tid(stamp.tid));
        if let Some(&id) = self.current.get(&(pid, tid)) {
            return id;
        }
        let thread = Thread {
            pid,
            tid,
            name: self.name_of(pid, tid).to_owned(),
            process_name: self.name_of(pid, pid.main_thread()).to_owned(),
        };
        let id = Id::new(self.rows.insert_full(thread).0);
        self.current.insert((pid, tid), id);
        id
    }

    pub fn finish(self) -> Table<Thread> {
        self.rows.into_iter().collect()
    }

    fn set_name(&mut self, pid: Pid, tid: Tid, text: String) {
        self.names.insert(tid, (pid, text));
        self.current.clear();
    }

    /// A thread that was never announced goes by the name of its process.
    fn name_of(&self, pid: Pid, tid: Tid) -> &str {
        let known = |tid| self.names.get(&tid).filter(|(owner, _)| *owner == pid);
        match known(tid).or_else(|| known(pid.main_thread())) {
            Some((_, name)) => name,
            None if pid == Pid::NONE => "swapper",
            None => "unknown",
        }
    }
}
