//! Gets records out of the kernel's ring buffers in time, and into time order.
//!
//! A dwarf sample takes 64 KB of a ring however shallow its stack, so a ring lasts milliseconds.
//! One thread therefore does nothing but copy the used bytes into batches. Where the kernel
//! does not sample waits, that thread also names blocked threads, whose stacks a second one copies.

mod batch;
mod blocked;
mod drain;
mod gaps;
mod order;
mod shedding;
mod snapshots;
mod windows_stacks;

pub use batch::{Batch, BreakpointHit, Entry};
pub use drain::Drain;
pub use order::Order;
pub use shedding::Shedder;
pub use snapshots::{Answer, Snapshot};
pub use windows_stacks::{WindowsStack, WineThreads};
