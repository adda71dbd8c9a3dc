//! One frame in depth. Times are nanoseconds.

use std::ops::Range;

use frameperf_profile::{Function, Id, State, Tid, Time};

#[derive(Debug, Default)]
pub struct Story {
    /// The length of a typical frame nearby.
    pub typical: u64,
    /// Its path, in order.
    pub steps: Vec<Step>,
    /// The sections that took longer than in a typical frame, the most first.
    pub grown: Vec<Growth>,
}

/// A stretch in which the frame depended on one thread, which mostly did one thing.
#[derive(Debug, Clone)]
pub struct Step {
    pub time: Range<Time>,
    /// `None` once the app's threads are done.
    pub tid: Option<Tid>,
    pub thread: String,
    /// `None` where nothing shows it.
    pub state: Option<State>,
    /// The app's innermost function.
    pub function: Option<Id<Function>>,
    /// The innermost section that holds most of it.
    pub section: Option<String>,
    /// The frame's own thread and its name, if that waited for this one.
    pub waiter: Option<(Tid, String)>,
    pub is_inferred: bool,
    /// Whether its thread had been waiting, until the thread of the step before let it go on.
    pub is_woken: bool,
}

/// The sections of one name, whatever ids end it.
#[derive(Debug, Clone)]
pub struct Growth {
    pub name: String,
    pub thread: String,
    pub time: u64,
    pub typical: u64,
    /// Where they lie.
    pub sections: Vec<(Tid, Range<Time>)>,
}
