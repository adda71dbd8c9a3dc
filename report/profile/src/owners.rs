//! Whose frame it is, where its source names no process or only a thread's role.

use frameperf_frames::{Frame, Pid, Tid, Who};
use rustc_hash::FxHashMap;

use crate::samples::Samples;
use crate::table::Table;
use crate::thread::Thread;

const RENDER_THREAD: &str = "RenderThread";

#[derive(Debug, Default)]
pub struct Owners {
    /// For frames that name none: the process that drew most, or else the one that worked most.
    usual_pid: Option<Pid>,
    /// By pid, the tid of its busiest RenderThread.
    renderers: FxHashMap<Pid, Tid>,
}

impl Owners {
    pub fn new(threads: &Table<Thread>, samples: &Samples) -> Self {
        let mut counts = threads.map(|_| 0_usize);
        samples.iter().for_each(|it| counts[it.thread.index()] += 1);
        let mut by_pid: FxHashMap<Pid, usize> = FxHashMap::default();
        let mut renderers = Vec::new();
        // Pid 0 is the CPUs' idle time.
        for ((_, thread), count) in threads
            .iter()
            .zip(counts)
            .filter(|it| it.0.1.pid != Pid::NONE)
        {
            *by_pid.entry(thread.pid).or_default() += count;
            renderers
                .extend((thread.name == RENDER_THREAD).then_some((count, thread.pid, thread.tid)));
        }
        renderers.sort_unstable();
        let drawing = renderers.last().filter(|it| it.0 > 0).map(|it| it.1);
        let working = by_pid.into_iter().max_by_key(|&(pid, count)| (count, pid));
        Self {
            usual_pid: drawing.or(working.map(|it| it.0)),
            renderers: renderers
                .into_iter()
                .map(|(_, pid, tid)| (pid, tid))
                .collect(),
        }
    }

    pub fn pid(&self, frame: &Frame) -> Option<Pid> {
        frame.pid.or(self.usual_pid)
    }

    /// The thread that did one of a frame's phases.
    pub fn tid(&self, frame: &Frame, who: Who) -> Option<Tid> {
        match who {
            Who::Tid(tid) => Some(tid),
            Who::Main => self.pid(frame).map(Pid::main_thread),
            Who::RenderThread => self.renderers.get(&self.pid(frame)?).copied(),
        }
    }
}
