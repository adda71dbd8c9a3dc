//! Collects the frames and sections that the recorded processes mark.
//!
//! A launched command sends us its buffers (`inbox`), so that even its first frame counts. Those of
//! other processes are found among their open files (`memory`).

mod collector;
mod inbox;
mod memory;
mod process;
mod timing;

pub use self::collector::Markers;
