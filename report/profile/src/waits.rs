//! The times in which threads were off their CPUs, each with the place where it began.

use frameperf_frames::Time;

use crate::event::Event;
use crate::samples::Sample;

#[derive(Debug, Default)]
pub struct Waits {
    /// In the order of their starts.
    pub all: Vec<Wait>,
    /// What a view calls them if it shows them apart. `None` if they were not recorded.
    pub event: Option<Event>,
    /// Whether the user recorded them on purpose, so that views show them unless told otherwise.
    pub were_asked_for: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Wait {
    /// When and where the thread left. The event is that of its work, and the weight means nothing.
    pub leaving: Sample,
    /// When the thread was next seen, if it ever was.
    pub end: Option<Time>,
    /// Its place among the samples. Times do not tell, since simpleperf's are only roughly in order.
    pub samples_before: usize,
}
