//! Gathers the scheduler's events, and the names of the threads in them.

use rustc_hash::FxHashMap;

use super::names::text;
use super::order;
use crate::capture::{Capture, SchedEvent, SchedKind};
use crate::traced::UninterruptibleWait;

/// The state in which a thread leaves its CPU.
#[derive(Clone, Copy, PartialEq)]
pub enum Leaving {
    Runnable,
    Asleep,
    Uninterruptible,
}

#[derive(Default)]
pub struct Schedule {
    events: Vec<SchedEvent>,
    waits: Vec<UninterruptibleWait>,
    /// When the kernel said that a thread's latest wait was for I/O, and that thread.
    io_reasons: Vec<(u64, u32)>,
    /// Each thread's latest name, with its time.
    names: FxHashMap<u32, (u64, Vec<u8>)>,
}

impl Schedule {
    pub fn switch_out(&mut self, time: u64, cpu: u32, tid: u32, leaving: Leaving) {
        let kind = match leaving {
            Leaving::Runnable => SchedKind::Preempted,
            Leaving::Asleep | Leaving::Uninterruptible => SchedKind::Blocked,
        };
        self.add(time, cpu, tid, kind, 0);
        if leaving == Leaving::Uninterruptible && tid != 0 {
            self.waits.push(UninterruptibleWait {
                start: time,
                tid,
                is_io: false,
            });
        }
    }

    pub fn switch_in(&mut self, time: u64, cpu: u32, tid: u32) {
        self.add(time, cpu, tid, SchedKind::In, 0);
    }

    /// `waker` is 0 for an interrupt.
    pub fn wake(&mut self, time: u64, cpu: u32, tid: u32, waker: u32) {
        self.add(time, cpu, tid, SchedKind::Woken, waker);
    }

    pub fn waited_for_io(&mut self, time: u64, tid: u32) {
        self.io_reasons.push((time, tid));
    }

    pub fn name_thread(&mut self, time: u64, tid: u32, name: &[u8]) {
        if tid == 0 || name.is_empty() {
            return;
        }
        let (since, known) = self.names.entry(tid).or_default();
        if time >= *since {
            *since = time;
            name.clone_into(known);
        }
    }

    /// Tid 0 is an idle CPU, which is no thread.
    fn add(&mut self, time: u64, cpu: u32, tid: u32, kind: SchedKind, waker: u32) {
        if tid != 0 {
            self.events.push(SchedEvent {
                time,
                tid,
                cpu,
                kind: kind.into(),
                waker,
            });
        }
    }

    pub(super) fn times(&mut self) -> impl Iterator<Item = &mut u64> {
        (self.events.iter_mut().map(|it| &mut it.time))
            .chain(self.waits.iter_mut().map(|it| &mut it.start))
            .chain(self.io_reasons.iter_mut().map(|(time, _)| time))
    }

    pub(super) fn finish(mut self, capture: &mut Capture) {
        order::sort(&mut self.events, SchedEvent::order);
        self.waits.sort_unstable_by_key(|it| (it.tid, it.start));
        for (time, tid) in self.io_reasons {
            let after = (self.waits).partition_point(|it| (it.tid, it.start) <= (tid, time));
            if let Some(wait) = self.waits[..after].last_mut().filter(|it| it.tid == tid) {
                wait.is_io = true;
            }
        }
        self.waits.sort_unstable_by_key(|it| (it.start, it.tid));
        let names = self.names.into_iter();
        capture.thread_names = (names.map(|(tid, (_, name))| (tid, text(&name).into()))).collect();
        capture.sched = self.events;
        capture.uninterruptible_waits = self.waits;
    }
}
