//! When the GPU worked on each buffer.
//!
//! As Android's `Surface` queues a buffer, it marks the buffer's fence with a number. A thread of
//! its own then waits for those fences one after another, each in a slice with that number.

use std::collections::BTreeMap;
use std::ops::Range;

use super::by_thread::ByThread;
use crate::capture::{Closed, Slice};
use crate::role::Role;
use crate::time::Time;

pub struct Fences<'a> {
    marks: ByThread<'a>,
    /// By number: from when the fence before it signalled to when it did.
    turns: BTreeMap<u64, Range<u64>>,
}

impl<'a> Fences<'a> {
    pub fn new(marks: ByThread<'a>, waits: &ByThread) -> Self {
        let mut turns = BTreeMap::new();
        for waits in waits.threads() {
            let mut previous = 0;
            for wait in waits.iter().filter(|it| it.closed() == Closed::ByEnd) {
                if let Some(Role::FenceWait(number)) = Role::of(&wait.name) {
                    turns.insert(number, previous..wait.end);
                }
                previous = wait.end;
            }
        }
        Self { marks, turns }
    }

    /// The GPU's work on all buffers that were queued during `slices`.
    pub fn gpu_work(&self, slices: &[&Slice]) -> Option<Range<Time>> {
        let of_buffer = |mark: &&Slice| match Role::of(&mark.name)? {
            Role::FencePending(number) => {
                let turn = self.turns.get(&number).filter(|it| it.end >= mark.start)?;
                Some(Time(turn.start.clamp(mark.start, turn.end))..Time(turn.end))
            }
            _ => Some(Time(mark.start)..Time(mark.start)),
        };
        let marks = slices.iter().flat_map(|it| self.marks.inside(it));
        let buffers: Vec<_> = marks.map(of_buffer).collect::<Option<_>>()?;
        // A buffer that was already finished must not lengthen another's time.
        let worked_on = buffers.iter().filter(|it| !it.is_empty()).cloned();
        worked_on
            .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
            .or(buffers.last().cloned())
    }
}
