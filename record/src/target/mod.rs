//! What is recorded: a command, running processes and threads, or the whole system.

mod app;
pub mod run_as;
mod workload;

use std::fmt;

use anyhow::{Result, bail};

pub use self::app::Latecomers;
pub use self::workload::Workload;
use crate::args::TargetArgs;
use crate::control::Control;
use crate::kernel::perf_event::Subject;
use crate::kernel::procfs;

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

pub struct Thread {
    pub subject: Subject,
    /// False for a thread that matters only for the code that it maps.
    pub is_sampled: bool,
}

impl Target {
    /// Waits for an app that does not run yet.
    pub fn new(args: &TargetArgs, control: &Control) -> Result<Target> {
        if args.system_wide {
            return Ok(Target::System);
        }
        if args.pids.is_empty() && args.tids.is_empty() && args.app.is_none() {
            return Ok(Target::Command);
        }
        let mut pids = Vec::new();
        for &id in &args.pids {
            match procfs::process_of(id).filter(|&pid| is_process_running(pid)) {
                Some(pid) => pids.push(pid),
                None => bail!("there is no running process {id}; find the right one with `ps`"),
            }
        }
        if let Some(tid) = args.tids.iter().find(|&&tid| !procfs::is_running(tid)) {
            bail!("there is no running thread {tid}; find the right one with `ps -T`");
        }
        if let Some(package) = &args.app {
            pids.extend(app::wait_for(package, args.user, control)?);
        }
        let tids = args.tids.clone();
        Ok(Target::Running { pids, tids })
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

/// A process lives on if only its main thread ends.
fn is_process_running(pid: u32) -> bool {
    procfs::is_running(pid) || procfs::threads(pid).into_iter().any(procfs::is_running)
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
