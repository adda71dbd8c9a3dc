//! What a flame graph shows.

use crate::threads::Threads;

#[derive(Debug, Clone)]
pub struct Options {
    pub threads: Threads,
    /// Start from the sampled functions, and hang their callers below.
    pub reverse: bool,
    pub title: Option<String>,
    /// Flames under this percentage of the total are left out. By default, as many as keep the
    /// file small.
    pub min_share: Option<f64>,
    /// Flames beyond this depth become one.
    pub max_depth: usize,
    /// Show frame times and colour by jank, if the recording has frames.
    pub jank: bool,
    /// Put 95% intervals in the tooltips.
    pub confidence: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            threads: Threads::default(),
            reverse: false,
            title: None,
            min_share: None,
            max_depth: 1024,
            jank: true,
            confidence: false,
        }
    }
}
