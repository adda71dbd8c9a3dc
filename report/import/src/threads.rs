//! Follows the names of threads through forks and renames.

use frameperf_perfdata::{Stamp, Task};
use frameperf_profile::{Id, Numbering, Pid, Table, Thread, Tid};
use frameperf_symbols::printable;
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// Every child gets a copy. The kernel allows 15 bytes, and an Android package 255.
const LONGEST_NAME: usize = 512;

/// ART gives this name to the thread that ends it, which did all its work under another.
const ART_SHUTDOWN: &[u8] = b"Shutdown thread";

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
        if name == ART_SHUTDOWN {
            return;
        }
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

    /// A thread that slept ever since it named itself gets a row under that name too.
    pub fn finish(mut self) -> Table<Thread> {
        let last = FxHashMap::from_iter(self.rows.iter().map(|it| (it.tid, it.clone())));
        let renamed = last.into_values().filter_map(|thread| {
            let (pid, name) = self.names.get(&thread.tid)?.clone();
            (pid == thread.pid && name != thread.name).then_some(Thread { name, ..thread })
        });
        self.rows.extend(renamed.sorted_by_key(|it| it.tid));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_threads_last_row_has_the_last_name_that_it_chose() {
        let mut threads = Threads::default();
        threads.rename(Pid(1), Tid(1), b"main");
        for (tid, name) in [(1, "Shutdown thread"), (2, "Signal Catcher")] {
            threads.row(Stamp {
                pid: 1,
                tid,
                ..Stamp::default()
            });
            threads.rename(Pid(1), Tid(tid), name.as_bytes());
        }
        let rows = threads.finish();
        let rows = Vec::from_iter(rows.iter().map(|(_, it)| (it.tid.0, it.name.as_str())));
        assert_eq!(rows, [(1, "main"), (2, "main"), (2, "Signal Catcher")]);
    }
}
