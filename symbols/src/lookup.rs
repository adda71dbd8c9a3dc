//! Look-ups in tables too large for the CPU's cache, which wait for memory more than they compute.

mod pair_map;
mod prefetch;
mod search;

pub use pair_map::PairMap;
pub use prefetch::prefetch;
pub use search::partition_point;
