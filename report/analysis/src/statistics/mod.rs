//! The tests and intervals that say what is more than chance.

mod evidence;
mod interval;
mod ramp;
mod tally;

pub(crate) use evidence::{MIN_SMOOTH_FRAMES, Sides, allowance, bar};
pub use interval::Interval;
pub(crate) use ramp::ramp;
pub(crate) use tally::Tally;
