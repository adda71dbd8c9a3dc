//! The threads of a recording.

/// A thread under one name: a renamed thread has a row for each.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Thread {
    pub pid: u32,
    pub tid: u32,
    pub name: String,
    /// The name of the process's main thread at the time.
    pub process_name: String,
}
