//! What a recording saw of the scheduler. [`crate::states`] turns it into thread states.

use std::collections::BTreeMap;

use super::{Id, Sample, Stack, Thread};

#[derive(Debug, Default)]
pub struct Schedule {
    /// In time order.
    pub changes: Vec<Change>,
    /// When watching stopped, in order: the recording's end, and those of its kept stretches.
    pub ends: Vec<u64>,
    /// The on-CPU samples at their own weights, whichever kind of time the views show.
    pub work: Vec<Sample>,
    /// Whether the weights of `work` are nanoseconds.
    pub work_is_time: bool,
    pub samples_kernel: bool,
    /// By CPU.
    pub capacities: BTreeMap<u16, u32>,
    /// By CPU: when it changed to how many kHz.
    pub frequencies: BTreeMap<u16, Vec<(u64, u32)>>,
    /// What the recording could not see, in words for the user.
    pub missing: Vec<String>,
}

#[derive(Debug, Clone, Copy)]
pub struct Change {
    pub time: u64,
    pub tid: u32,
    pub cpu: u16,
    pub step: Step,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    In,
    Out {
        is_preempted: bool,
    },
    /// The stack at which the thread is about to leave its CPU.
    Leaving(Id<Stack>),
    Woken(Waker),
    Born,
    Exited,
    /// Changes of any thread may be missing before this time.
    Lost,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Waker {
    Thread(u32),
    /// A timer or a device. The thread that it interrupted had no part in it.
    Interrupt,
}

impl Schedule {
    /// Adds another recording's, whose ids are translated by the two tables.
    pub(super) fn absorb(&mut self, other: &Self, stacks: &[Id<Stack>], threads: &[Id<Thread>]) {
        if other.changes.is_empty() {
            return;
        }
        let is_first = self.changes.is_empty();
        self.work_is_time = other.work_is_time && (is_first || self.work_is_time);
        self.samples_kernel = other.samples_kernel && (is_first || self.samples_kernel);
        self.changes.extend(other.changes.iter().map(|&it| Change {
            step: match it.step {
                Step::Leaving(stack) => Step::Leaving(stacks[stack.index()]),
                step => step,
            },
            ..it
        }));
        self.changes.sort_by_key(|it| it.time);
        self.work.extend(other.work.iter().map(|&it| Sample {
            stack: stacks[it.stack.index()],
            thread: threads[it.thread.index()],
            ..it
        }));
        self.work.sort_by_key(|it| it.time);
        self.ends.extend(&other.ends);
        self.ends.sort_unstable();
        self.capacities.extend(&other.capacities);
        for (&cpu, changes) in &other.frequencies {
            let known = self.frequencies.entry(cpu).or_default();
            known.extend(changes);
            known.sort_unstable();
        }
        for note in &other.missing {
            if !self.missing.contains(note) {
                self.missing.push(note.clone());
            }
        }
    }
}
