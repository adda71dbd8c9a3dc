//! What a recording counted.

#[derive(Debug, Default, Clone)]
pub struct Event {
    /// With its `:u` or `:k`.
    pub name: String,
    pub kind: u32,
    pub config: u64,
    /// Whether this event's weights are nanoseconds.
    pub counts_time: bool,
    /// Whether its samples tell what threads worked on. Each recording has one such event: its
    /// first clock, or else its first event.
    pub is_work: bool,
    /// From a method trace: a weight is the time between two records, and no fixed period.
    pub is_traced: bool,
    pub excludes_kernel: bool,
    /// From simpleperf's `--add-counter`: it was read with each of another event's samples.
    pub is_added_counter: bool,
    /// Whether a view counts waits among its weights. No event of a profile does.
    pub includes_off_cpu: bool,
}
