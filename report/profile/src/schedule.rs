//! What a recording or a trace saw of the scheduler. [`crate::states`] turns it into thread states.

use std::collections::BTreeMap;

use frameperf_frames::{Tid, Time};

use crate::code::Stack;
use crate::table::Id;

#[derive(Debug, Default)]
pub struct Schedule {
    /// In time order. Empty once the import has made thread states of them.
    pub changes: Vec<Change>,
    /// When watching stopped, in order: the recording's end, and those of its kept stretches.
    pub ends: Vec<Time>,
    /// The last time at which the recording itself saw a thread.
    pub last_own_change: Time,
    /// Whether the changes are a trace's, which may not have watched while samples were taken.
    pub is_traced: bool,
    /// By CPU.
    pub capacities: BTreeMap<u16, u32>,
    /// By CPU: when it changed to how many kHz.
    pub frequencies: BTreeMap<u16, Vec<(Time, u32)>>,
    /// What the recording could not see, in words for the user.
    pub missing: Vec<String>,
}

#[derive(Debug, Clone, Copy)]
pub struct Change {
    pub time: Time,
    pub tid: Tid,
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
    Thread(Tid),
    /// A timer or a device. The thread that it interrupted had no part in it.
    Interrupt,
}

impl Schedule {
    /// During the import. Afterwards, ask the profile for its states.
    pub fn has_switches(&self) -> bool {
        self.is_traced
            || self
                .changes
                .iter()
                .any(|it| matches!(it.step, Step::Out { .. }))
    }

    /// Adds another recording's, whose stacks are translated by the table.
    pub fn absorb(&mut self, other: &Self, stacks: &[Id<Stack>]) {
        if other.changes.is_empty() {
            return;
        }
        self.last_own_change = self.last_own_change.max(other.last_own_change);
        self.changes.extend(other.changes.iter().map(|&it| Change {
            step: match it.step {
                Step::Leaving(stack) => Step::Leaving(stacks[stack.index()]),
                step => step,
            },
            ..it
        }));
        self.changes.sort_by_key(|it| it.time);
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
