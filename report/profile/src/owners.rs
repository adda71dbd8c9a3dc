//! Whose frame it is, where its source names no process or only a thread's role.

use frameperf_frames::{Frame, Who};
use rustc_hash::FxHashMap;

use crate::samples::Samples;
use crate::table::Table;
use crate::thread::Thread;

const RENDER_THREAD: &str = "RenderThread";

#[derive(Debug, Default)]
pub struct Owners {
    /// For frames that name none: the process that drew most, or else the one that worked most.
    usual_pid: Option<u32>,
    /// By pid, the tid of its busiest RenderThread.
    renderers: FxHashMap<u32, u32>,
}

impl Owners {
    pub fn new(threads: &Table<Thread>, samples: &Samples) -> Self {
        let mut counts = threads.map(|_| 0_usize);
        samples.iter().for_each(|it| counts[it.thread.index()] += 1);
        let mut by_pid: FxHashMap<u32, usize> = FxHashMap::default();
        let mut renderers = Vec::new();
        // Pid 0 is the CPUs' idle time.
        for ((_, thread), count) in threads.iter().zip(counts).filter(|it| it.0.1.pid != 0) {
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

    pub fn pid(&self, frame: &Frame) -> Option<u32> {
        Some(frame.pid).filter(|&pid| pid != 0).or(self.usual_pid)
    }

    /// The thread that did one of a frame's phases.
    pub fn tid(&self, frame: &Frame, who: Who) -> Option<u32> {
        match who {
            Who::Tid(tid) => Some(tid),
            Who::Main => self.pid(frame),
            Who::RenderThread => self.renderers.get(&self.pid(frame)?).copied(),
        }
    }
}
