//! The threads that a frame depended on, moment by moment.
//!
//! [`own`] lays out the frame's own threads. [`follow`] replaces each of their waits and spins by
//! what the awaited thread did meanwhile, and [`awaited`] finds that thread where no wake-up was
//! recorded.

mod awaited;
mod follow;
mod leg;
mod own;
mod spin;
mod usuals;

pub use self::awaited::{Follower, Votes};
pub use self::leg::{Hold, Leg, Link};
pub use self::own::{Paths, Piece, Scope};
pub use self::usuals::Usuals;
