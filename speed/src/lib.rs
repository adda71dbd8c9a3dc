//! What the loops over millions of frames share. They wait for memory more than they compute.

mod fetch;
mod pair_map;
pub mod parallel;
mod search;

pub use fetch::{prefetch, prefetch_all, scattered};
pub use pair_map::PairMap;
pub use search::partition_point;
