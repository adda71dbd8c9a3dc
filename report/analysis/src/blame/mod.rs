//! Picks the functions that janky frames have more of than smooth ones.
//!
//! [`search`] finds them, [`calls`] tells tools from the code that uses them, and [`onset`]
//! withdraws a name where the work may be a neighbouring frame's.

mod calls;
mod onset;
mod search;

pub use search::{Blame, Hit, Standard};
