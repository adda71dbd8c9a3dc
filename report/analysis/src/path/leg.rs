//! The parts of a frame's path.

use std::ops::Range;

use frameperf_profile::{Function, Id, Tid, Time};

use crate::activity::Place;

/// A stretch of one thread's time that the frame depended on.
#[derive(Debug, Clone)]
pub struct Leg {
    pub tid: Tid,
    pub time: Range<Time>,
    /// How the frame's own thread came to wait for this one.
    pub link: Option<Link>,
}

#[derive(Debug, Clone)]
pub struct Link {
    pub waiter: Tid,
    pub hold: Hold,
    /// Whether some hop rests on timing alone.
    pub is_inferred: bool,
}

/// What a thread did while it waited.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Hold {
    Wait(Place),
    /// A thread that only yields may have no sample to tell where.
    Spin(Option<Id<Function>>),
}
