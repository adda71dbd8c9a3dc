//! How the browser starts.

use frameperf_analysis::aggregate::Direction;

use super::outline::Order;

#[derive(Debug, Clone, Copy)]
pub struct Options {
    pub direction: Direction,
    pub order: Order,
    /// Show the frame summary and the jank column, if the recording has frames.
    pub jank: bool,
    pub sample_count: bool,
}
