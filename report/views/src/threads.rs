//! How the views that put a thread under each stack tell threads apart, and name them.

use frameperf_analysis::aggregate::Grouping;
use frameperf_profile::Thread;

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum Threads {
    /// All in one, with no frame for the thread.
    Merged,
    /// `name`
    #[default]
    ByName,
    /// `name-PID`
    ByPid,
    /// `name-PID/TID`
    ByTid,
}

impl Threads {
    pub fn grouping(self) -> Grouping {
        Grouping {
            name: self != Self::Merged,
            pid: matches!(self, Self::ByPid | Self::ByTid),
            tid: self == Self::ByTid,
            cpu: false,
        }
    }

    pub fn name(self, thread: &Thread) -> Option<String> {
        let Thread { name, pid, tid, .. } = thread;
        match self {
            Self::Merged => None,
            Self::ByName => Some(name.clone()),
            Self::ByPid => Some(format!("{name}-{pid}")),
            Self::ByTid => Some(format!("{name}-{pid}/{tid}")),
        }
    }
}
