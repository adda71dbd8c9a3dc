//! 95% intervals.

const Z: f64 = 1.959964;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    /// Around a sum of independent estimates, each given as its variance and degrees of freedom.
    pub(super) fn welch(centre: f64, parts: [(f64, f64); 2]) -> Self {
        let variance: f64 = parts.iter().map(|part| part.0).sum();
        let doubt: f64 = parts.iter().map(|(it, freedom)| it * it / freedom).sum();
        let reach = student(variance * variance / doubt.max(f64::MIN_POSITIVE)) * variance.sqrt();
        Self {
            low: centre - reach,
            high: centre + reach,
        }
    }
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
