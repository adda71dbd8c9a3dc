//! Times in milliseconds, as the profiler takes them.

/// Counts milliseconds from the recording's first sample, as `--time` counts seconds.
#[derive(Clone, Copy)]
pub struct Clock(pub u64);

impl Clock {
    pub fn at(self, time: u64) -> f64 {
        (i128::from(time) - i128::from(self.0)) as f64 / 1e6
    }
}

pub fn milliseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e6
}
