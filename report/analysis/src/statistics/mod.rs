//! The tests and intervals that say what is more than chance.

mod evidence;
mod interval;
mod tally;

pub(crate) use evidence::{
    MIN_SMOOTH_FRAMES, Sides, allowance, bar, least_blamable, own_allowance, price_of_picking,
};
pub(crate) use interval::Group;
pub use interval::Interval;
pub(crate) use tally::Tally;
