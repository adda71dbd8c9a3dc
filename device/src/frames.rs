//! Collects an app's frame times beside its recording, and stores them in it.
//!
//! From Android 12 they come from a Perfetto trace, which waits on the device. Otherwise a thread
//! asks again and again, since Android keeps only the last second or two. What it hears goes
//! straight into a file on this machine, where `--resume` finds it after a pulled cable.

mod atrace;
mod collector;
mod gfxinfo;
mod pace;
mod perfetto;
mod poll;
mod request;
mod spool;
mod stored;

pub use self::collector::FrameCollector;
pub use self::request::{ColdStarts, FrameRequest, FrameSource};
pub use self::stored::{attach_frames, tidy_frames};
