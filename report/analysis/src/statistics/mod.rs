//! The tests and intervals that say what is more than chance.

mod evidence;
mod interval;
mod median;
mod tally;

pub(crate) use evidence::{MIN_SMOOTH_FRAMES, Sides, allowance, bar};
pub use interval::Interval;
pub(crate) use median::median;
pub(crate) use tally::Tally;
