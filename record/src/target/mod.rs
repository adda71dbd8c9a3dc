//! What is recorded: a command, running processes and threads, or the whole system.

mod app;
mod family;
pub mod run_as;
mod workload;

use std::fmt;

use anyhow::{Result, bail};

pub use self::app::Latecomers;
pub use self::family::Family;
pub use self::workload::Workload;
use crate::control::Control;
use crate::kernel::counters::Thread;
use crate::kernel::perf_event::Subject;
use crate::kernel::procfs::{self, is_process_running};
use crate::plan::Scope;

pub enum Target {
    /// The events are opened on the thread that will start the command, disabled until an exec.
    /// The command inherits them, and so is recorded from its first instruction.
    Command,
    Running {
        pids: Vec<u32>,
        tids: Vec<u32>,
    },
    System,
}

impl Target {
    /// Waits for an app that does not run yet, and has `say` tell of a long wait.
    pub fn new(scope: &Scope, control: &Control, say: fn(String)) -> Result<Target> {
        if scope.is_whole_system {
            return Ok(Target::System);
        }
        if scope.watches_command() {
            return Ok(Target::Command);
        }
        let mut pids = Vec::new();
        for &id in &scope.pids {
            match procfs::process_of(id).filter(|&pid| is_process_running(pid)) {
                Some(pid) => pids.push(pid),
                None => bail!("there is no running process {id}; find the right one with `ps`"),
            }
        }
        if let Some(tid) = scope.tids.iter().find(|&&tid| !procfs::is_running(tid)) {
            bail!("there is no running thread {tid}; find the right one with `ps -T`");
        }
        if let Some(app) = &scope.app {
            pids.extend(app::wait_for(app, control, say)?);
        }
        let tids = scope.tids.clone();
        Ok(Target::Running { pids, tids })
    }

    pub fn of_processes(pids: Vec<u32>) -> Target {
        let tids = Vec::new();
        Target::Running { pids, tids }
    }

    /// The processes that run already, whose mappings and names must be read from `/proc`.
    pub fn processes(&self) -> Vec<u32> {
        match self {
            Target::Command => Vec::new(),
            Target::System => procfs::processes(),
            Target::Running { pids, tids } => {
                let of_threads = tids.iter().filter_map(|&tid| procfs::process_of(tid));
                let mut all: Vec<_> = pids.iter().copied().chain(of_threads).collect();
                all.sort_unstable();
                all.dedup();
                all
            }
        }
    }

    pub fn add_process(&mut self, pid: u32) {
        if let Target::Running { pids, .. } = self {
            pids.push(pid);
        }
    }

    /// Whom to open events on, as of now.
    pub fn threads(&self) -> Vec<Thread> {
        let thread = |subject, is_sampled| Thread {
            subject,
            is_sampled,
        };
        match self {
            Target::Command => vec![thread(Subject::CallingThread, true)],
            Target::System => vec![thread(Subject::Everyone, true)],
            Target::Running { pids, tids } => {
                let of_process = |pid| {
                    procfs::threads(pid).into_iter().map(move |tid| {
                        thread(
                            Subject::Thread(tid),
                            pids.contains(&pid) || tids.contains(&tid),
                        )
                    })
                };
                self.processes().into_iter().flat_map(of_process).collect()
            }
        }
    }

    /// Whether all that was attached to is gone. A command's end is its [`Workload`]'s to tell.
    pub fn has_ended(&self) -> bool {
        let Target::Running { pids, tids } = self else {
            return false;
        };
        !pids.iter().any(|&pid| is_process_running(pid))
            && !tids.iter().any(|&tid| procfs::is_running(tid))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Target::Command => f.write_str("the command"),
            Target::System => f.write_str("the system"),
            Target::Running { pids, tids } => {
                let ids: Vec<_> = pids.iter().chain(tids).map(u32::to_string).collect();
                write!(f, "process {}", ids.join(","))
            }
        }
    }
}
