//! Whether janky frames hold more of a function than chance, or their mere length, explains.
//!
//! Time is treated as a count of clumps, each as large as a sample or as the function's bursts in
//! smooth frames. A likelihood-ratio test on such counts holds also for a function that smooth
//! frames never call, where a t-test has no variance to go by.

use frameperf_frames::Frame;

use super::tally::Tally;

/// Fewer say too little about what is normal.
pub const MIN_SMOOTH_FRAMES: usize = 5;

/// The chance that any of the functions tested is named by luck.
const FALSE_ALARMS: f64 = 0.01;

/// The score that the best of so many tests must reach, by Bonferroni's and Chernoff's bounds.
pub fn bar(tests: usize) -> f64 {
    2.0 * (tests.max(1) as f64 / FALSE_ALARMS).ln()
}

/// How many smooth frames' worth of time an innocent function may gather in a janky frame.
///
/// Code that simply keeps running gathers more in a long frame. Between presents, a pipeline that
/// catches up also fits extra rounds of its steady work in.
pub fn allowance(frame: &Frame) -> f64 {
    margin(frame) * (length(frame) / frame.budget.max(1) as f64).max(1.0)
}

fn margin(frame: &Frame) -> f64 {
    if frame.work.is_empty() { 1.5 } else { 1.25 }
}

fn length(frame: &Frame) -> f64 {
    (frame.end - frame.start) as f64
}

/// The two sides of a comparison.
#[derive(Clone, Copy)]
pub struct Sides {
    /// The janky frames' [`allowance`]s, added up.
    pub allowance: f64,
    pub smooth_frames: f64,
}

impl Sides {
    /// A chi-squared score, taking in how much the function varies between smooth frames.
    pub fn score(self, janky: &Tally, smooth: &Tally) -> f64 {
        let burst = smooth.variance(self.smooth_frames) * self.smooth_frames / smooth.sum.max(1.0);
        self.deviance(janky, smooth) / burst.max(sample_size(janky, smooth))
    }

    /// The same against sampling error alone.
    pub fn sampling_score(self, janky: &Tally, smooth: &Tally) -> f64 {
        self.deviance(janky, smooth) / sample_size(janky, smooth)
    }

    fn deviance(self, janky: &Tally, smooth: &Tally) -> f64 {
        let rate = (janky.sum + smooth.sum) / (self.allowance + self.smooth_frames);
        if janky.sum <= rate * self.allowance {
            return 0.0;
        }
        let term = |seen: f64, expected: f64| {
            if seen > 0.0 {
                seen * (seen / expected).ln()
            } else {
                0.0
            }
        };
        2.0 * (term(janky.sum, rate * self.allowance) + term(smooth.sum, rate * self.smooth_frames))
    }
}

fn sample_size(janky: &Tally, smooth: &Tally) -> f64 {
    ((janky.sample_squares + smooth.sample_squares) / (janky.sum + smooth.sum)).max(1.0)
}
