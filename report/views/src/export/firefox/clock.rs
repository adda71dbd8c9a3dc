//! Times in milliseconds, as the profiler takes them.

use frameperf_profile::Time;

/// Counts milliseconds from the recording's first sample, as `--time` counts seconds.
#[derive(Clone, Copy)]
pub struct Clock(pub Time);

impl Clock {
    pub fn at(self, time: Time) -> f64 {
        time.relative_to(self.0) / 1e6
    }
}
