//! 95% intervals.

use super::tally::Tally;

const Z: f64 = 1.959964;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

/// Some frames, and a function's time in them.
#[derive(Default, Clone, Copy)]
pub(crate) struct Group {
    pub tally: Tally,
    pub frames: f64,
}

impl Interval {
    /// Of what was measured, and not sampled.
    pub(crate) fn exactly(value: f64) -> Self {
        Self {
            low: value,
            high: value,
        }
    }

    /// Around a positive excess. The frames that the function made late are a group of their own:
    /// that other frames were late for other reasons is no doubt about this one.
    pub(crate) fn of_excess(excess: f64, janky: [Group; 2], smooth: Group) -> Self {
        let spread = smooth.tally.variance(smooth.frames);
        let [late, others] = janky.map(|Group { tally, frames }| {
            // The spread between frames holds the sampling error, but takes a few frames to show.
            if frames >= 3.0 {
                let sample = tally.sample_squares / tally.sum.max(1.0);
                let rounding = sample * sample * tally.frames as f64 / 12.0;
                (
                    (tally.variance(frames) * frames).max(rounding),
                    frames - 1.0,
                )
            } else {
                (tally.sample_squares + spread * frames, f64::INFINITY)
            }
        });
        let frames = janky[0].frames + janky[1].frames;
        let baseline = (
            spread * frames * frames / smooth.frames,
            smooth.frames - 1.0,
        );
        let reach = welch([late, others, baseline]);
        Self {
            // On a logarithmic scale: the same for a narrow interval, while a wide one stays above
            // zero, which the test that named the function has ruled out.
            low: excess * (-reach / excess).exp(),
            high: excess + reach,
        }
    }
}

/// The reach around a sum of independent estimates, each given as its variance and degrees of freedom.
fn welch(parts: [(f64, f64); 3]) -> f64 {
    let variance: f64 = parts.iter().map(|part| part.0).sum();
    let doubt: f64 = parts.iter().map(|(it, freedom)| it * it / freedom).sum();
    student(variance * variance / doubt.max(f64::MIN_POSITIVE)) * variance.sqrt()
}

/// The 97.5th percentile of Student's t, by its Cornish-Fisher series: within 1% from 2 degrees.
fn student(freedom: f64) -> f64 {
    let terms = [Z, 2.372271, 2.822499, 2.555850, 1.589534];
    terms
        .iter()
        .rev()
        .fold(0.0, |sum, term| sum / freedom.max(1.0) + term)
}

#[cfg(test)]
mod tests {
    #[test]
    fn matches_the_tables_of_t() {
        for (freedom, expected) in [(2.0, 4.303), (5.0, 2.571), (30.0, 2.042), (1e9, 1.960)] {
            assert!((super::student(freedom) / expected - 1.0).abs() < 0.01);
        }
    }
}
