//! What a tree or a table is made of: its groups, its depth and its direction.

use std::ops::Range;

use frameperf_profile::{Id, Thread};

use super::weight::Weight;

/// Which way a tree grows from its first frame.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// To the functions that it calls: `-g caller`.
    Callees,
    /// To the functions that call it: `-g callee`.
    Callers,
}

/// What keeps samples apart besides their stacks. With nothing set, all are one group.
#[derive(Debug, Default, Clone, Copy)]
pub struct Grouping {
    pub name: bool,
    pub pid: bool,
    pub tid: bool,
    pub cpu: bool,
}

/// How much of each stack goes into a tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    LeafOnly,
    Whole,
}

/// Samples that agree in all that a [`Grouping`] asks.
#[derive(Debug, Clone)]
pub struct Group {
    /// The thread and the CPU of one of them, which speak for all as far as the grouping goes.
    pub thread: Id<Thread>,
    pub cpu: u16,
    pub total: Weight,
    /// Its part of [`CallTree::nodes`].
    pub nodes: Range<usize>,
}
