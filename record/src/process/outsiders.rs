//! The scheduler's records also tell of threads that are not recorded: those that wake a recorded
//! one, and those that had its CPU.

use frameperf_perfdata::Sample;
use rustc_hash::{FxHashMap, FxHashSet};

use super::system::System;
use crate::kernel::scheduling::WakeUps;
use crate::kernel::sources::{Source, Sources};

/// Both reports of a wake-up are written in one go.
const REPEAT_WITHIN_NS: u64 = 200_000;
/// Ids are reused, and nothing tells us of an outsider's end.
const MOST_NAMED: usize = 1 << 16;

#[derive(Default)]
pub struct Outsiders {
    pub wake_ups: Option<WakeUps>,
    sources: Sources,
    /// By CPU: when, by whom, and the raw data.
    last_wake_up: FxHashMap<u32, (u64, u32, Vec<u8>)>,
    named: FxHashSet<u32>,
}

impl Outsiders {
    pub fn new(sources: Sources) -> Outsiders {
        Outsiders {
            sources,
            ..Outsiders::default()
        }
    }

    pub fn is_wake_up(&self, event: usize) -> bool {
        self.wake_ups.as_ref().is_some_and(|it| it.event == event)
    }

    /// Whether a wake-up is of no recorded thread's concern, or another event reports it too.
    pub fn is_needless(&mut self, sample: &Sample, system: &System) -> bool {
        let source = self.sources.get(sample.stamp.id);
        let is_news = || {
            let offset = self.wake_ups.as_ref()?.woken_offset;
            let woken = u32::from_ne_bytes(*sample.raw.get(offset..)?.first_chunk()?);
            Some(system.has_thread_anywhere(woken) && !system.has_process(sample.stamp.pid))
        };
        matches!(source, Some(Source::WholeCpuWakeUps(_))) && is_news() != Some(true)
            || self.is_repeat(sample)
    }

    /// Some kernels report a wake-up to the woken thread's event too.
    fn is_repeat(&mut self, sample: &Sample) -> bool {
        let stamp = sample.stamp;
        let (time, tid, raw) = self.last_wake_up.entry(stamp.cpu).or_default();
        if *tid == stamp.tid && raw == sample.raw && stamp.time - *time < REPEAT_WITHIN_NS {
            raw.clear();
            return true;
        }
        (*time, *tid) = (stamp.time, stamp.tid);
        sample.raw.clone_into(raw);
        false
    }

    /// Says so once.
    pub fn needs_name(&mut self, tid: u32) -> bool {
        if self.named.len() >= MOST_NAMED {
            self.named.clear();
        }
        self.named.insert(tid)
    }
}
