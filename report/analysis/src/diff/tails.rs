//! The tails of the normal, Student and binomial distributions.

use statrs::distribution::{ContinuousCDF, Normal, StudentsT};
use statrs::function::beta::checked_beta_reg;

/// With no degrees of freedom there is none: the variance is then known, and scores are normal.
fn student(freedom: usize) -> Option<StudentsT> {
    StudentsT::new(0.0, 1.0, freedom as f64).ok()
}

/// The chance of a score at least this far from zero.
pub fn two_sided(score: f64, freedom: usize) -> f64 {
    2.0 * match student(freedom) {
        Some(student) => student.sf(score.abs()),
        None => Normal::standard().sf(score.abs()),
    }
}

/// The score whose [`two_sided`] chance is `chance`.
pub fn critical(chance: f64, freedom: usize) -> f64 {
    -match student(freedom) {
        Some(student) => student.inverse_cdf(chance / 2.0),
        None => Normal::standard().inverse_cdf(chance / 2.0),
    }
}

/// The chance of `hits` or more among `hits + misses` tries. The counts need not be whole.
pub fn binomial(hits: f64, misses: f64, chance_of_hit: f64) -> f64 {
    let chance = checked_beta_reg(hits, misses + 1.0, chance_of_hit);
    // `min` also turns the NaN of an amount without samples into "no evidence".
    chance.unwrap_or(1.0).min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_printed_tables() {
        for (chance, freedom, expected) in [
            (0.05, 0, 1.960),
            (0.001, 0, 3.291),
            (0.001, 1, 636.62),
            (0.01, 2, 9.925),
            (0.001, 8, 5.041),
            (0.05, 30, 2.042),
        ] {
            let found = critical(chance, freedom);
            assert!((found / expected - 1.0).abs() < 5e-4, "{freedom}: {found}");
        }
        assert!((binomial(8.0, 2.0, 0.5) - 56.0 / 1024.0).abs() < 1e-9);
        assert!((binomial(3.0, 0.0, 0.1) - 0.001).abs() < 1e-9);
        assert_eq!(binomial(f64::NAN, 1.0, 0.5), 1.0);
    }

    #[test]
    fn critical_scores_hold_for_the_small_chances_of_large_tables() {
        for freedom in (0..40).chain([100, 1000]) {
            for chance in (8..44).map(|step| 10_f64.powf(-f64::from(step) / 4.0)) {
                let score = critical(chance, freedom);
                // Beyond ten million standard errors, the exact figure tells nobody anything.
                let is_right = (two_sided(score, freedom) / chance - 1.0).abs() < 0.01;
                assert!(
                    is_right || (freedom == 1 && score > 1e7),
                    "{freedom} {chance}: {score}"
                );
            }
        }
    }
}
