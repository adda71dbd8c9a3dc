//! The processes that the recorded ones have started. A launcher returns long before its game ends.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use frameperf_perfdata::Record;
use frameperf_symbols::printable;

use crate::kernel::{procfs, sys};

/// Soon enough that an id is not yet given to a stranger.
const FORGET_INTERVAL: Duration = Duration::from_secs(1);
/// A process that has left our session and rests for so long is a daemon, which may never end.
const DAEMON_REST: Duration = Duration::from_secs(1);

pub struct Family {
    /// Each with its CPU time in ticks, and since when it has that, once we have asked.
    members: BTreeMap<u32, Option<(u64, Instant)>>,
    forgot_at: Instant,
}

impl Family {
    pub fn new() -> Family {
        Family {
            members: BTreeMap::new(),
            forgot_at: Instant::now(),
        }
    }

    pub fn add(&mut self, pid: u32) {
        self.members.insert(pid, None);
    }

    pub fn follow(&mut self, changes: &[Record]) {
        for change in changes {
            if let Record::Fork(task) = change
                && task.pid == task.tid
                && self.members.contains_key(&task.parent_pid)
            {
                self.add(task.pid);
            }
        }
        // Only after the forks, whose parent may be gone by now.
        if self.forgot_at.elapsed() >= FORGET_INTERVAL {
            self.forgot_at = Instant::now();
            self.members.retain(|&pid, _| !sys::is_gone(pid));
        }
    }

    pub fn running(&self) -> Vec<u32> {
        // A build starts thousands a second, so the cheap question comes first.
        let is_running = |&pid: &u32| !sys::is_gone(pid) && procfs::is_process_running(pid);
        self.members.keys().copied().filter(is_running).collect()
    }

    /// A running member that the recording should wait for: any but a daemon without frames.
    pub fn awaited(&mut self, shows_frames: impl Fn(u32) -> bool) -> Option<u32> {
        let own_session = procfs::session_of(std::process::id());
        self.running().into_iter().find(|&pid| {
            shows_frames(pid) || procfs::session_of(pid) == own_session || self.has_run_lately(pid)
        })
    }

    fn has_run_lately(&mut self, pid: u32) -> bool {
        let ticks = procfs::cpu_ticks(pid).unwrap_or(0);
        let seen = self.members.entry(pid).or_default();
        seen.take_if(|(earlier, _)| *earlier != ticks);
        seen.get_or_insert((ticks, Instant::now())).1.elapsed() < DAEMON_REST
    }

    /// Such as `game (4242)`.
    pub fn describe(pid: u32) -> String {
        let name = procfs::thread_name(pid, pid).unwrap_or_default();
        format!("{} ({pid})", printable(&name))
    }
}
