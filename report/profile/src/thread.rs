//! The threads of a recording.

use frameperf_frames::{Pid, Tid};

/// A thread under one name: a renamed thread has a row for each.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Thread {
    pub pid: Pid,
    pub tid: Tid,
    pub name: String,
    /// The name of the process's main thread at the time.
    pub process_name: String,
}

impl Thread {
    pub fn is_main(&self) -> bool {
        self.tid == self.pid.main_thread()
    }
}
