//! Gets records out of the kernel's ring buffers in time, and into time order.
//!
//! A dwarf sample takes 64 KB of a ring however shallow its stack, so a ring lasts milliseconds.
//! One thread therefore does nothing but copy the used bytes into batches.

mod batch;
mod drain;
mod gaps;
mod order;

pub use batch::{Batch, BreakpointHit, Entry};
pub use drain::Drain;
pub use order::Order;
