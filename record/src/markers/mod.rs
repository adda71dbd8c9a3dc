//! Collects the frames and sections that the recorded processes mark.
//!
//! A launched command sends us its buffers (`inbox`), so that even its first frame counts. Those of
//! other processes are found among their open files (`memory`), and so are
//! all those of Java programs (`mirror`).

mod collector;
mod inbox;
mod memory;
mod mirror;
mod process;
mod timing;

pub use self::collector::Markers;
