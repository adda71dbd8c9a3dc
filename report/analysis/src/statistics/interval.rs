//! 95% intervals.

use statrs::distribution::{ContinuousCDF, StudentsT};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    /// Welch's, around a positive sum of independent estimates. Each is given as its variance and
    /// its degrees of freedom.
    pub(crate) fn around(sum: f64, parts: &[(f64, f64)]) -> Self {
        let variance: f64 = parts.iter().map(|part| part.0).sum();
        let doubt: f64 = parts.iter().map(|(it, freedom)| it * it / freedom).sum();
        let freedom = (variance * variance / doubt.max(f64::MIN_POSITIVE)).clamp(1.0, 1e3);
        let student = StudentsT::new(0.0, 1.0, freedom).map_or(0.0, |it| it.inverse_cdf(0.975));
        let reach = student * variance.sqrt();
        Self {
            // On a logarithmic scale: the same for a narrow interval, while a wide one stays above
            // zero, which the test that named the function has ruled out.
            low: sum * (-reach / sum.max(f64::MIN_POSITIVE)).exp(),
            high: sum + reach,
        }
    }
}
