//! The recorded processes as of the current record: their threads and mappings.

use std::sync::Arc;

use frameperf_perfdata::{Mmap, Task};
use frameperf_unwind::{AddressSpace, Mapping, Processes};
use rustc_hash::{FxHashMap, FxHashSet};

use super::image::Image;

/// Anonymous code has no image.
pub type Space = AddressSpace<Option<Arc<Image>>>;

#[derive(Default)]
pub struct System {
    spaces: Processes<Option<Arc<Image>>>,
    threads: FxHashMap<u32, FxHashSet<u32>>,
    /// Processes of which the kernel may have lost a mapping.
    doubted: FxHashSet<u32>,
    no_mappings: Space,
}

impl System {
    pub fn space(&self, pid: u32) -> &Space {
        self.spaces.get(pid).unwrap_or(&self.no_mappings)
    }

    /// Whether to read the process from `/proc`. Says so once.
    pub fn needs_announcing(&mut self, pid: u32) -> bool {
        !self.threads.contains_key(&pid) || (!self.doubted.is_empty() && self.doubted.remove(&pid))
    }

    pub fn doubt_everything(&mut self) {
        self.doubted = self.threads.keys().copied().collect();
    }

    pub fn has_process(&self, pid: u32) -> bool {
        self.threads.contains_key(&pid)
    }

    pub fn has_thread_anywhere(&self, tid: u32) -> bool {
        self.threads.values().any(|threads| threads.contains(&tid))
    }

    pub fn has_thread(&self, pid: u32, tid: u32) -> bool {
        self.threads
            .get(&pid)
            .is_some_and(|threads| threads.contains(&tid))
    }

    pub fn add_thread(&mut self, pid: u32, tid: u32) {
        self.threads.entry(pid).or_default().insert(tid);
    }

    pub fn map(&mut self, mmap: &Mmap, image: Option<Arc<Image>>) {
        let mapping = Mapping {
            start: mmap.start,
            end: mmap.start.saturating_add(mmap.len),
            file_offset: mmap.file_offset,
            value: image,
        };
        self.spaces.map(mmap.pid, mapping);
    }

    pub fn fork(&mut self, task: &Task) {
        // The child of an unknown process stays unknown, so that its first sample announces it.
        if !self.threads.contains_key(&task.parent_pid) {
            return;
        }
        if task.pid != task.parent_pid {
            self.spaces.fork(task.parent_pid, task.pid);
        }
        self.add_thread(task.pid, task.tid);
    }

    pub fn exec(&mut self, pid: u32) {
        self.spaces.exec(pid);
        self.add_thread(pid, pid);
    }

    /// Says whether the process has ended.
    pub fn exit(&mut self, pid: u32, tid: u32) -> bool {
        let Some(threads) = self.threads.get_mut(&pid) else {
            return true;
        };
        threads.remove(&tid);
        let has_ended = threads.is_empty();
        if has_ended {
            self.threads.remove(&pid);
            self.spaces.remove(pid);
        }
        has_ended
    }
}
