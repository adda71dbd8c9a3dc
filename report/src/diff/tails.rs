//! The tails of the normal, Student and binomial distributions.

use std::f64::consts::SQRT_2;

use special::{Beta, Error};

/// The chance of a score at least this far from zero. With no degrees of freedom, the variance is
/// known and the distribution normal.
pub fn two_sided(score: f64, freedom: usize) -> f64 {
    if freedom == 0 {
        return (score.abs() / SQRT_2).compl_error();
    }
    let freedom = freedom as f64;
    beta(freedom / (freedom + score * score), freedom / 2.0, 0.5)
}

/// The score whose [`two_sided`] chance is `chance`.
pub fn critical(chance: f64, freedom: usize) -> f64 {
    let (mut low, mut high) = (0.01_f64, 1e12_f64);
    for _ in 0..26 {
        let middle = (low * high).sqrt();
        if two_sided(middle, freedom) > chance {
            low = middle;
        } else {
            high = middle;
        }
    }
    high
}

/// The chance of `hits` or more among `hits + misses` tries. The counts need not be whole.
pub fn binomial(hits: f64, misses: f64, chance_of_hit: f64) -> f64 {
    beta(chance_of_hit, hits, misses + 1.0)
}

/// The regularised incomplete beta function, whose series would never end outside this domain.
fn beta(x: f64, a: f64, b: f64) -> f64 {
    let is_shape = |it: f64| it > 0.0 && it.is_finite();
    if !(0.0..=1.0).contains(&x) || !is_shape(a) || !is_shape(b) {
        return 1.0;
    }
    x.inc_beta(a, b, a.ln_beta(b))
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
}
